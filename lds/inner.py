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
from graphopt.lds.noise import RandomStream

# The consistency loss starts at the first of these steps, and reaches full weight at the second.
RAMP = (20, 60)
PSEUDO_LABEL_INTERVAL = 10
SHARPNESS = 2.0
MIN_IMPROVEMENT = 1e-3
MAX_LOSS_FRACTION = (
    0.9  # Training can stop only below this fraction of the loss of a uniform guess.
)
SOLVING_SAMPLES = 16
# The consistency loss is multiplied by this when there is a teacher.
TEACHER_WEIGHT = 3.0


class Diverged(GraphOptError):
    """A loss or a gradient has become NaN or infinite."""

    def __init__(self) -> None:
        super().__init__("Training diverged to NaN. Lower inner_rate or outer_rate.")


class InnerProblem:
    """A new GCN, trained step by step on the labels of `rows`.

    There are two departures from the paper. Early stopping uses the loss averaged over a window of
    steps. An optional consistency loss trains every row, under dropout, towards a pseudo-label. The
    pseudo-label is the network's prediction without dropout, either sharpened or multiplied by a
    teacher's probabilities, whose logarithms are `log_teacher`.
    """

    def __init__(
        self,
        gcn: GCN,
        edges: EdgeDistribution,
        labels: LabelSplit,
        rows: np.ndarray,
        noise: RandomStream,
        log_teacher: Tensor | None = None,
    ) -> None:
        self.gcn, self.edges, self.noise, self.settings = gcn, edges, noise, gcn.settings
        self.rows = torch.tensor(rows, device=noise.device)
        self.targets = torch.tensor(labels.targets[rows], device=noise.device)
        self.adam = Adam.start(gcn.new_weights(len(labels.classes), noise))
        self.pseudo_labels: Tensor | None = None
        """The targets of the consistency loss, shape (classes, nodes)."""
        self._log_teacher = None if log_teacher is None else by_class(log_teacher)
        self._uniform_loss = math.log(len(labels.classes)) * (1 + self.settings.consistency)
        self._losses: list[float] = []

    def step(self, graph: Propagation, unroll: bool = False) -> None:
        """Take one Adam step on `graph`. With `unroll`, the step stays differentiable."""
        settings, weights, steps = self.settings, self.adam.weights, self.adam.steps
        if settings.consistency and steps >= RAMP[0] and steps % PSEUDO_LABEL_INTERVAL == 0:
            self._update_pseudo_labels(self.edges.sample(self.noise))
        logits = self.gcn.logits(self.layers(), graph, self.noise)
        loss = cross_entropy(logits.index_select(0, self.rows), self.targets)
        if self.pseudo_labels is not None:
            weight = settings.consistency * (1 if self._log_teacher is None else TEACHER_WEIGHT)
            disagreement = -(self.pseudo_labels * by_class(logits).log_softmax(0)).sum() / len(
                logits
            )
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
        """Return whether the step limit is reached, or the windowed loss has stopped falling."""
        window, losses = self.settings.inner_patience, self._losses
        if len(losses) >= self.settings.inner_steps:
            return True
        warm_up = RAMP[1] if self.settings.consistency else 0
        if len(losses) < warm_up + 2 * window or len(losses) % window:
            return False
        recent, before = np.mean(losses[-window:]), np.mean(losses[-2 * window : -window])
        # With small feature values, the loss is also flat before learning has begun.
        return bool(
            (1 - MIN_IMPROVEMENT) * before < recent < MAX_LOSS_FRACTION * self._uniform_loss
        )

    def solve(self) -> list[Tensor]:
        """Train until finished on the current edge distribution, and return the weights."""
        # Sampling a graph costs as much as a training step, so a few samples are reused in turn.
        graphs = cycle(self.edges.samples(SOLVING_SAMPLES, self.noise))
        while not self.finished():
            self.step(next(graphs))
        return self.weights

    @property
    def weights(self) -> list[Tensor]:
        """The current `layers`, detached from autograd."""
        return [layer.detach() for layer in self.layers()]

    def layers(self) -> list[Tensor]:
        """Return the GCN's two matrices. The first includes the metric's weights of the inputs."""
        (first, second), factors = self.adam.weights, self.edges.input_weights
        return [first if factors is None else factors[:, None] * first, second]

    def _update_pseudo_labels(self, graph: Propagation) -> None:
        probabilities = by_class(self.gcn.probabilities([self.weights], [graph]))
        own = (probabilities + 1e-9).log()
        self.pseudo_labels = (
            SHARPNESS * own if self._log_teacher is None else own + self._log_teacher
        ).softmax(0)
