"""Edge probabilities from a learned metric, which is a departure from the paper.

One free probability per pair memorises the outer labels. Here all pairs share about a dozen
weights, so what is learned from the labels also applies to edges far from any label.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from graphopt.lds.adam import Adam
from graphopt.lds.candidates import Candidates
from graphopt.lds.edges import EdgeDistribution, State
from graphopt.lds.pairs import BANDS, Pairs
from graphopt.lds.plausibility import Plausibility
from graphopt.lds.settings import LDSSettings


@dataclass(frozen=True)
class Start:
    """The initial weights of the metric."""

    near: float
    """The log-odds of an edge to a row's k-th neighbour."""
    given: float
    """The log-odds of a given edge."""
    slope: float
    """How fast the log-odds fall with the logarithm of a neighbour's rank."""
    loop: float
    """The self-loop weight per expected neighbour, as a multiple of the `self_loop` setting."""


STARTS = {
    # The given edges, and a neighbour or two.
    "given": Start(near=-4.5, given=3.0, slope=1.5, loop=0.6),
    # About 2k neighbours, whose total weight is less than that of the self-loop.
    "soft": Start(near=0.0, given=-3.0, slope=1.5, loop=1.0),
}
# This initial weight is large enough to rank the given edges, but too small to drop any.
PLAUSIBILITY_WEIGHT = 0.1
MAX_PLAUSIBILITY = 3.0
# Each weight's learning rate, relative to `outer_rate`. The labels say little about the weights
# that apply only to near pairs, and Adam would move them just as fast on noise, so they are slow.
SLOW = 0.2
RATES = [1.0, 1.0, SLOW, *[SLOW] * 2 * (len(BANDS) - 1), 2.0, 1.0]
GIVEN_PLAUSIBILITY = len(RATES) - 2


@dataclass(frozen=True, eq=False)
class PairFeatures:
    """Computes the metric's input features, standardised as they were in training."""

    means: np.ndarray
    """The mean similarity in each band: row 0 for near neighbours, and row 1 for given edges."""
    deviations: np.ndarray
    plausibility: Plausibility | None = None
    """None unless a graph was given."""

    @classmethod
    def fit(cls, pairs: Pairs, coordinates: np.ndarray) -> PairFeatures:
        """Measure the similarities' means and deviations, and fit the plausibility model."""
        similarities, given = pairs.similarities(coordinates), pairs.ends[pairs.given]
        kinds = [similarities[rows] if rows.any() else similarities for rows in _kinds(pairs)]
        deviations = np.stack([kind.std(axis=0) for kind in kinds])
        means = np.stack([kind.mean(axis=0) for kind in kinds])
        plausibility = Plausibility.fit(given, coordinates) if len(given) else None
        return cls(means, np.where(deviations > 1e-6, deviations, np.inf), plausibility)

    def __call__(
        self, pairs: Pairs, coordinates: np.ndarray, k: int, links: np.ndarray | None = None
    ) -> np.ndarray:
        """Return one row of features per pair. `links` are the given edges of new rows.

        The columns are: is near, is given, log(k / rank), the band similarities of near pairs and
        of given pairs, and (if a graph was given) the plausibility of given and of near pairs.
        """
        (near, given), similarities = _kinds(pairs), pairs.similarities(coordinates)
        columns = [near, given, np.where(near, np.log(k) - np.log(pairs.rank), 0)]
        for rows, mean, deviation in zip((near, given), self.means, self.deviations, strict=True):
            columns += [*(rows[:, None] * (similarities - mean) / deviation).T]
        if self.plausibility:
            odds = self.plausibility(pairs.ends, coordinates, links)
            bounded = MAX_PLAUSIBILITY * np.tanh(odds / MAX_PLAUSIBILITY)
            columns += [given * bounded, near * (bounded - MAX_PLAUSIBILITY / 2)]
        return np.stack(columns, axis=1, dtype=np.float32)


def _kinds(pairs: Pairs) -> tuple[np.ndarray, np.ndarray]:
    return ~pairs.given, pairs.given


class MetricEdges(EdgeDistribution):
    """Probabilities sigmoid(pair features . weights), and a self-loop weight, learned by Adam."""

    def __init__(self, candidates: Candidates, features: Tensor, settings: LDSSettings) -> None:
        self.candidates, self.features, self.settings = candidates, features, settings
        self._rates = features.new_tensor([*RATES[: features.shape[1]], SLOW])
        self.begin("soft")

    def begin(self, name: str) -> None:
        """Reset the weights to `STARTS[name]`."""
        start, features = STARTS[name], self.features
        weights = features.new_zeros(features.shape[1])
        weights[:3] = features.new_tensor([start.near, start.given, start.slope])
        weights[GIVEN_PLAUSIBILITY : GIVEN_PLAUSIBILITY + 1] = PLAUSIBILITY_WEIGHT
        neighbours = 2 * (features @ weights).sigmoid() @ features[:, 0] / self.candidates.n
        loop = self.settings.self_loop * start.loop * neighbours.clamp(min=1)
        self._set_state(Adam.start([torch.cat([weights, loop.log()[None]])]))

    @property
    def weights(self) -> Tensor:
        """The weight of each pair feature."""
        return self._adam.weights[0].detach()[:-1]

    def step(self, edge_gradient: Tensor, loop_gradient: Tensor, rate: float) -> None:
        """Backpropagate the hypergradient to the weights, and take one Adam step."""
        slopes = self.probabilities * (1 - self.probabilities)
        parts = (edge_gradient * slopes) @ self.features, (loop_gradient * self.self_loop)[None]
        before, adam = self._adam.weights[0], self._adam.step([torch.cat(parts)], rate)
        self._set_state(
            replace(adam, weights=[before.lerp(adam.weights[0], self._rates)]).detached()
        )

    def state(self) -> State:
        """Return the tensors that `restore` needs."""
        adam = self._adam
        vectors = torch.stack([adam.weights[0].detach(), adam.means[0], adam.squares[0]])
        return {"adam": vectors, "steps": torch.tensor(adam.steps)}

    def restore(self, state: State) -> None:
        """Return to a saved `state`."""
        weights, means, squares = state["adam"].clone()
        self._set_state(Adam([weights], [means], [squares], int(state["steps"])))

    def _set_state(self, adam: Adam) -> None:
        self._adam = adam
        self.probabilities = (self.features @ self.weights).sigmoid()
        self.self_loop = adam.weights[0].detach()[-1].exp()
