"""The inner problem: fit a GCN's weights on graphs drawn from the distribution."""

import math
from itertools import cycle

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from graphopt.common.errors import GraphOptError
from graphopt.graph_data.splits.labels import LabelSplit
from graphopt.lds.adam import Adam
from graphopt.lds.edges import EdgeDistribution
from graphopt.lds.gcn import GCN, Propagation, by_class
from graphopt.lds.noise import Noise

# The consistency loss starts at the first of these steps, and has its full weight at the second.
RAMP = (20, 60)
GUESS_EVERY = 10
SHARPNESS = 2.0
LEAST_PROGRESS = 1e-3
BEGUN = 0.9
SOLVING_SAMPLES = 16
# Guesses that a teacher backs count for more.
TAUGHT_WEIGHT = 3.0


class Diverged(GraphOptError):
    """A loss or a gradient is no longer a number."""

    def __init__(self) -> None:
        super().__init__("Training diverged to NaN. Lower inner_rate or outer_rate.")


class InnerProblem:
    """A fresh GCN, trained step by step on some of the labelled rows.

    Beyond the paper, a consistency loss asks every row, under dropout, for the class that the
    network gives it without, weighed together with any log-probabilities that it is `taught`.
    """

    def __init__(
        self,
        gcn: GCN,
        edges: EdgeDistribution,
        labels: LabelSplit,
        rows: np.ndarray,
        noise: Noise,
        taught: Tensor | None = None,
    ) -> None:
        self.gcn, self.edges, self.noise, self.settings = gcn, edges, noise, gcn.settings
        self.rows = torch.tensor(rows, device=noise.device)
        self.targets = torch.tensor(labels.targets[rows], device=noise.device)
        self.adam = Adam.start(gcn.new_weights(len(labels.classes), noise))
        self.guesses: Tensor | None = None
        """The network's own sharpened class probabilities, shape (classes, nodes)."""
        self._taught = None if taught is None else by_class(taught)
        self._guessing_loss = math.log(len(labels.classes)) * (1 + self.settings.consistency)
        self._losses: list[float] = []

    def step(self, graph: Propagation, unroll: bool = False) -> None:
        """One Adam step on this graph. With `unroll`, the new weights remember how they came."""
        settings, weights, steps = self.settings, self.adam.weights, self.adam.steps
        if settings.consistency and steps >= RAMP[0] and steps % GUESS_EVERY == 0:
            self._guess(self.edges.sample(self.noise))
        logits = self.gcn.logits(weights, graph, self.noise)
        loss = cross_entropy(logits.index_select(0, self.rows), self.targets)
        if self.guesses is not None:
            weight = settings.consistency * (1 if self._taught is None else TAUGHT_WEIGHT)
            disagreement = -(self.guesses * by_class(logits).log_softmax(0)).sum() / len(logits)
            loss = loss + weight * min(1, steps / RAMP[1]) * disagreement
        gradients = torch.autograd.grad(loss, weights, create_graph=unroll)
        decays = settings.weight_decay, settings.output_decay
        with torch.set_grad_enabled(unroll):
            decayed = [
                g.add(w, alpha=d) for g, w, d in zip(gradients, weights, decays, strict=True)
            ]
            self.adam = self.adam.step(decayed, settings.inner_rate)
        if not unroll:
            self.adam = self.adam.detached()
        self._losses.append(loss.item())
        if not math.isfinite(self._losses[-1]):
            raise Diverged

    def finished(self) -> bool:
        """Inner early stopping: the loss, averaged over `inner_patience` steps, no longer falls."""
        window, losses = self.settings.inner_patience, self._losses
        if len(losses) >= self.settings.inner_steps:
            return True
        settled = RAMP[1] if self.settings.consistency else 0
        if len(losses) < settled + 2 * window or len(losses) % window:
            return False
        recent, before = np.mean(losses[-window:]), np.mean(losses[-2 * window : -window])
        # With small features the loss is flat at first too, before learning has begun.
        return bool((1 - LEAST_PROGRESS) * before < recent < BEGUN * self._guessing_loss)

    def solve(self) -> list[Tensor]:
        """Train to the end on the distribution as it stands, and return the weights."""
        # Drawing a graph costs as much as a step on it, so a few draws take turns.
        graphs = cycle(self.edges.samples(SOLVING_SAMPLES, self.noise))
        while not self.finished():
            self.step(next(graphs))
        return self.weights

    @property
    def weights(self) -> list[Tensor]:
        return [weight.detach() for weight in self.adam.weights]

    def _guess(self, graph: Propagation) -> None:
        chances = by_class(self.gcn.probabilities([self.weights], [graph]))
        own = (chances + 1e-9).log()
        self.guesses = (SHARPNESS * own if self._taught is None else own + self._taught).softmax(0)
