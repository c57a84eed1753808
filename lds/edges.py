"""Distributions over graphs, in which each candidate pair is an independent Bernoulli edge."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from graphopt.lds.candidates import Candidates
from graphopt.lds.gcn import Propagation
from graphopt.lds.geometry import Geometry
from graphopt.lds.noise import RandomStream
from graphopt.lds.pairs import Pairs
from graphopt.lds.sparse import SparseMatrix, Tape

State = dict[str, Tensor]


@dataclass(frozen=True)
class Hypergradient:
    """An outer loss, and its gradient for each part of an `EdgeDistribution`."""

    edges: Tensor
    self_loop: Tensor
    inputs: Tensor | None
    loss: float


@dataclass(eq=False)
class EdgeDistribution:
    """Fixed edge probabilities, and the weight of every node's self-loop."""

    candidates: Candidates
    probabilities: Tensor
    self_loop: Tensor
    input_weights: Tensor | None = None
    """The factor of each of the GCN's input features, if a metric sets them."""

    def sample(self, noise: RandomStream, tape: Tape | None = None) -> Propagation:
        """Draw a graph. A `tape` records straight-through gradients for the probabilities."""
        drawn = noise.bernoulli(self.probabilities)
        return self._propagation(self.candidates.adjacency(drawn, tape))

    def mean(self, tape: Tape | None = None) -> Propagation:
        """Return the expected graph, in which each pair is weighted by its probability."""
        return self._propagation(self.candidates.weighted(self.probabilities, tape))

    def _propagation(self, adjacency: SparseMatrix) -> Propagation:
        self_loop = self.self_loop + adjacency.tape.anchor if adjacency.tape else self.self_loop
        return Propagation(adjacency, self.candidates.n, self_loop)

    def samples(self, count: int, noise: RandomStream) -> Iterator[Propagation]:
        """Draw `count` graphs lazily."""
        return (self.sample(noise) for _ in range(count))


class FreeEdges(EdgeDistribution):
    """The paper's model: one free probability for each pair, and self-loops of weight one."""

    def __init__(self, geometry: Geometry, given: np.ndarray, k: int, device: torch.device) -> None:
        self.geometry, self.pairs = geometry, Pairs.among(geometry.neighbours, given)
        start = self.pairs.given if len(given) else self.pairs.rank <= k
        super().__init__(
            Candidates(self.pairs.ends, geometry.points.n, device),
            torch.tensor(start, device=device).float(),
            torch.ones((), device=device),
        )

    def step(self, gradients: Sequence[Hypergradient], rate: float) -> None:
        """Take a gradient descent step, and clip the probabilities to [0, 1]."""
        self.probabilities = (self.probabilities - rate * gradients[0].edges).clamp(0, 1)

    def state(self) -> State:
        """Return the tensors that `restore` needs."""
        return {"probabilities": self.probabilities}

    def restore(self, state: State) -> None:
        """Return to a saved `state`."""
        self.probabilities = state["probabilities"]
