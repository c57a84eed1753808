"""Edge probabilities from a learned metric.

Free probabilities memorise the outer labels. Here a dozen weights are shared by all pairs, so
what the labels teach also reaches the edges far from them.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from graphopt.lds.adam import Adam
from graphopt.lds.candidates import Candidates
from graphopt.lds.edges import LearnedEdges, State
from graphopt.lds.pairs import Pairs
from graphopt.lds.settings import LDSSettings


@dataclass(frozen=True)
class Start:
    """The metric before any learning."""

    near: float
    """The log-odds of an edge to a row's k-th neighbour."""
    given: float
    """The log-odds of a given edge."""
    slope: float
    """How fast the log-odds fall with the logarithm of a neighbour's rank."""
    loop: float
    """The self-loop weight over the expected number of neighbours, as a share of `self_loop`."""


STARTS = {
    # The given edges, and a neighbour or two.
    "given": Start(near=-4.5, given=3.0, slope=1.5, loop=0.6),
    # About 2k neighbours, which together count for less than the row itself.
    "soft": Start(near=0.0, given=-3.0, slope=1.5, loop=1.0),
    # The nearest few, which count for more: for classes that follow the neighbours closely.
    "tight": Start(near=-3.5, given=-5.0, slope=3.0, loop=0.1),
}


@dataclass(frozen=True, eq=False)
class PairFeatures:
    """Describes pairs to the metric, with similarities standardised as they were in training."""

    means: np.ndarray
    """Of each band's similarity: one row for near neighbours, one for given edges."""
    deviations: np.ndarray

    @classmethod
    def fit(cls, pairs: Pairs, similarities: np.ndarray) -> PairFeatures:
        kinds = [similarities[rows] if rows.any() else similarities for rows in _kinds(pairs)]
        deviations = np.stack([kind.std(axis=0) for kind in kinds])
        means = np.stack([kind.mean(axis=0) for kind in kinds])
        return cls(means, np.where(deviations > 1e-6, deviations, np.inf))

    def __call__(self, pairs: Pairs, similarities: np.ndarray, k: int) -> np.ndarray:
        """Columns: near, given, closeness in rank, then the bands for near and for given pairs."""
        near, given = _kinds(pairs)
        closeness = np.where(near, np.log(k) - np.log(pairs.rank), 0)
        bands = [
            rows[:, None] * (similarities - mean) / deviation
            for rows, mean, deviation in zip(
                (near, given), self.means, self.deviations, strict=True
            )
        ]
        return np.hstack(
            [near[:, None], given[:, None], closeness[:, None], *bands], dtype=np.float32
        )


def _kinds(pairs: Pairs) -> tuple[np.ndarray, np.ndarray]:
    return ~pairs.given, pairs.given


class MetricEdges(LearnedEdges):
    """Probabilities sigmoid(pair features . weights), and a self-loop weight, learned by Adam."""

    def __init__(self, candidates: Candidates, features: Tensor, settings: LDSSettings) -> None:
        self.candidates, self.features, self.settings = candidates, features, settings
        self.begin("soft")

    def begin(self, name: str) -> None:
        """Forget what was learned, and go to one of `STARTS`."""
        start, features = STARTS[name], self.features
        weights = features.new_zeros(features.shape[1])
        weights[:3] = features.new_tensor([start.near, start.given, start.slope])
        neighbours = 2 * (features @ weights).sigmoid() @ features[:, 0] / self.candidates.n
        loop = self.settings.self_loop * start.loop * neighbours.clamp(min=1)
        self._use(Adam.start([torch.cat([weights, loop.log()[None]])]))

    @property
    def weights(self) -> Tensor:
        """One for each pair feature."""
        return self._adam.weights[0].detach()[:-1]

    def step(self, edge_gradient: Tensor, loop_gradient: Tensor, rate: float) -> None:
        slopes = self.probabilities * (1 - self.probabilities)
        parts = (edge_gradient * slopes) @ self.features, (loop_gradient * self.self_loop)[None]
        self._use(self._adam.step([torch.cat(parts)], rate).detached())

    def state(self) -> State:
        adam = self._adam
        vectors = torch.stack([adam.weights[0].detach(), adam.means[0], adam.squares[0]])
        return {"adam": vectors, "steps": torch.tensor(adam.steps)}

    def restore(self, state: State) -> None:
        weights, means, squares = state["adam"]
        self._use(Adam([weights], [means], [squares], int(state["steps"])))

    def _use(self, adam: Adam) -> None:
        self._adam = adam
        self.probabilities = (self.features @ self.weights).sigmoid()
        self.self_loop = adam.weights[0].detach()[-1].exp()
