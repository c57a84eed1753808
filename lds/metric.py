"""Edge probabilities from a learned metric.

Free probabilities memorise the outer labels. Here a dozen weights are shared by all pairs, so
what the labels teach also reaches the edges far from them.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from lds.adam import Adam
from lds.candidates import Candidates
from lds.edges import LearnedEdges, State
from lds.pairs import Pairs
from lds.settings import LDSSettings

# Log-odds at the start: of a given edge, of a k-th neighbour beside a given graph, and their fall
# with the logarithm of a neighbour's rank.
GIVEN_START = 3.0
NEAR_START_WITH_GRAPH = -3.5
RANK_SLOPE = 1.5
LOOP_START_WITH_GRAPH = 1.5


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
        self.begin(trust_graph=bool(features[:, 1].any()))

    def begin(self, trust_graph: bool) -> None:
        """Start at the given edges with a few neighbours, or else at a soft kNN graph."""
        weights = self.features.new_zeros(self.features.shape[1])
        weights[2] = RANK_SLOPE
        weights[0] = NEAR_START_WITH_GRAPH if trust_graph else 0.0
        weights[1] = GIVEN_START if trust_graph else -GIVEN_START
        near_degree = (
            2 * (self.features @ weights).sigmoid() @ self.features[:, 0] / self.candidates.n
        )
        loop = (self.settings.self_loop * near_degree).clamp(min=1e-3)
        if trust_graph:
            loop = torch.full_like(loop, LOOP_START_WITH_GRAPH)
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
