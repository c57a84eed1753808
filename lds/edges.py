"""Distributions over graphs, in which each candidate pair is an independent Bernoulli edge."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import Tensor

from graphopt.lds.candidates import Candidates
from graphopt.lds.gcn import Propagation
from graphopt.lds.noise import Noise
from graphopt.lds.sparse import SparseMatrix, Tape

State = dict[str, Tensor]


@dataclass(eq=False)
class EdgeDistribution:
    """Fixed edge probabilities, and the weight of every node's link to itself."""

    candidates: Candidates
    probabilities: Tensor
    self_loop: Tensor

    def sample(self, noise: Noise, tape: Tape | None = None) -> Propagation:
        """Draw a graph. The tape treats it as if it were its probabilities: straight-through."""
        drawn = noise.bernoulli(self.probabilities)
        return self._propagation(self.candidates.adjacency(drawn, tape))

    def mean(self, tape: Tape | None = None) -> Propagation:
        """The graph in which each pair weighs its probability."""
        return self._propagation(self.candidates.weighted(self.probabilities, tape))

    def _propagation(self, adjacency: SparseMatrix) -> Propagation:
        self_loop = self.self_loop + adjacency.tape.anchor if adjacency.tape else self.self_loop
        return Propagation(adjacency, self.candidates.n, self_loop)

    def samples(self, count: int, noise: Noise) -> Iterator[Propagation]:
        return (self.sample(noise) for _ in range(count))


class FreeEdges(EdgeDistribution):
    """The paper's model: one free probability for each pair, and self-loops of weight one."""

    def __init__(self, candidates: Candidates, start: Tensor) -> None:
        super().__init__(candidates, start.float(), torch.ones((), device=start.device))

    def step(self, edge_gradient: Tensor, loop_gradient: Tensor, rate: float) -> None:
        """Go down the gradient with respect to the probabilities."""
        self.probabilities = (self.probabilities - rate * edge_gradient).clamp(0, 1)

    def state(self) -> State:
        """All that `restore` needs to come back to this point."""
        return {"probabilities": self.probabilities}

    def restore(self, state: State) -> None:
        self.probabilities = state["probabilities"]
