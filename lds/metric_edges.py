"""Edge probabilities from a learned metric, which is a departure from the paper.

One free probability per pair memorises the outer labels. Here a pair's probability follows from its
rank among the neighbours under the metric, so what the labels teach applies to every row.
"""

from __future__ import annotations

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from graphopt.lds.adam import Adam
from graphopt.lds.candidates import Candidates
from graphopt.lds.edges import EdgeDistribution, Hypergradient, State
from graphopt.lds.geometry import Geometry
from graphopt.lds.metric import Views
from graphopt.lds.pair_features import PairFeatures
from graphopt.lds.pairs import Pairs
from graphopt.lds.plausibility import Plausibility
from graphopt.lds.settings import LDSSettings


@dataclass(frozen=True)
class Start:
    """The initial weights of the pair features."""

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
# Each parameter's learning rate, relative to `outer_rate`. The labels say little about some, and
# Adam would move them just as fast on noise, so they are slow.
PAIR_RATES = [1.0, 1.0, 0.2, 2.0, 1.0]
LOOP_RATE, BAND_RATE = 0.2, 0.1
SAMPLED_ROWS = 500
# These bound one step in the logarithm of a view's weight.
MAX_VIEW_RATE, MAX_SLOPE = 0.3, 3.0


class MetricEdges(EdgeDistribution):
    """Probabilities sigmoid(pair features . weights), on the neighbours under a learned metric.

    Adam updates the logarithm of the self-loop weight, the weights of the pair features and those
    of the bands. Gradient descent updates the views' weights. `search` then moves the neighbours.
    """

    def __init__(
        self,
        geometry: Geometry,
        views: Views,
        given: np.ndarray,
        settings: LDSSettings,
        device: torch.device,
    ) -> None:
        self.views, self.settings, self._given, self._device = views, settings, given, device
        self._coordinates = torch.tensor(geometry.points.plain_coordinates, device=device)
        unit = geometry.points.unweighted_coordinates()
        self.pair_features = PairFeatures(Plausibility.fit(given, unit) if len(given) else None)
        self._link(geometry)
        count = self.features.shape[1]
        self._sizes = [1, count, views.bands]
        self._rates = self.features.new_tensor(
            [LOOP_RATE, *PAIR_RATES[:count], *[BAND_RATE] * views.bands]
        )
        self._columns = self.features.new_zeros(len(views.names))
        self.begin("soft")

    def begin(self, name: str) -> None:
        """Reset the parameters to `STARTS[name]`, before any search."""
        start, features = STARTS[name], self.features
        weights = features.new_tensor(
            [start.near, start.given, start.slope, PLAUSIBILITY_WEIGHT, 0]
        )
        weights = weights[: features.shape[1]]
        neighbours = 2 * (features @ weights).sigmoid() @ features[:, 0] / self.candidates.n
        loop = self.settings.self_loop * start.loop * neighbours.clamp(min=1)
        bands = weights.new_zeros(self.views.bands)
        self._set_state(Adam.start([torch.cat([loop.log()[None], weights, bands])]), self._columns)

    @property
    def weights(self) -> Tensor:
        """The weight of each pair feature."""
        return self._adam.weights[0].detach().split(self._sizes)[1]

    @property
    def _bands(self) -> Tensor:
        return self._adam.weights[0].detach().split(self._sizes)[2]

    def step(self, gradients: Sequence[Hypergradient], rate: float) -> None:
        """Backpropagate the hypergradients to the parameters, and update them."""
        gradient, columns = gradients[0], self._columns
        parts = (
            (gradient.self_loop * self.self_loop)[None],
            self._of_logits(gradient) @ self.features,
            self._metric_gradient(gradient)[1] if self.views.bands else self._bands,
        )
        before, adam = self._adam.weights[0], self._adam.step([torch.cat(parts)], rate)
        adam = replace(adam, weights=[before.lerp(adam.weights[0], self._rates)]).detached()
        for margin in gradients[1:]:
            assert self.input_weights is not None and margin.inputs is not None
            # Adam would move every weight equally fast, however weak its evidence. This step is in
            # units of a column's mean contribution to the margin.
            unit = self.views.contributions(self.input_weights * margin.inputs).abs().mean()
            slope = (self._metric_gradient(margin)[0] / (unit + 1e-12)).clamp(-MAX_SLOPE, MAX_SLOPE)
            rate = min(rate, MAX_VIEW_RATE)
            columns = (columns - rate * slope.detach()) / (1 + rate * self.settings.metric_decay)
        self._set_state(adam, columns)

    def _of_logits(self, gradient: Hypergradient) -> Tensor:
        return gradient.edges * self.probabilities * (1 - self.probabilities)

    def _metric_gradient(self, gradient: Hypergradient) -> tuple[Tensor, ...]:
        """Return the gradients of the views and of the bands, through the inputs and the ranks.

        A rank has no derivative. It is differentiated as the pair's similarity, less the mean
        similarity of the candidates at its two ends, in units of its standard deviation.
        """
        metric = [one.clone().requires_grad_() for one in (self._columns, self._bands)]
        inputs, coordinates = self.views.factors(*metric)
        unit = normalize(self._coordinates * coordinates)
        of_ranks = self._of_logits(gradient) * self.features[:, 0] * self.weights[2]
        of_similarities = self._centre(of_ranks) / self._spread
        # This has the gradient of the sum over pairs of gradient times similarity.
        linear = (unit * (self.candidates.weighted(of_similarities) @ unit.detach())).sum()
        if gradient.inputs is not None:
            linear = linear + inputs @ gradient.inputs
        return torch.autograd.grad(linear, metric)

    def _centre(self, values: Tensor) -> Tensor:
        """Subtract from each near pair's value the mean value of the near pairs at its ends."""
        near, ones = self.features[:, 0], values.new_ones(self.candidates.n, 1)
        sums, counts = (self.candidates.weighted(one) @ ones for one in (values, near))
        return near * (values - (sums / counts.clamp(min=1))[:, 0][self._ends].mean(1))

    def search(self) -> None:
        """Search for the neighbours again under the current metric."""
        points = self.geometry.points.weighted(self.views.weights(self._columns, self._bands))
        self._link(Geometry.search(points, self.settings))
        self._set_state(self._adam, self._columns)

    def without_columns(self, initial: Geometry) -> MetricEdges:
        """Return a copy that has forgotten the columns' weights, with the `initial` neighbours."""
        edges = copy(self)
        edges._link(initial)
        edges._set_state(self._adam, torch.zeros_like(self._columns))
        return edges

    def state(self) -> State:
        """Return the tensors that `restore` needs."""
        adam = self._adam
        return {
            "adam": torch.stack([adam.weights[0].detach(), adam.means[0], adam.squares[0]]),
            "steps": torch.tensor(adam.steps),
            "columns": self._columns,
            "neighbours": torch.from_numpy(self.geometry.neighbours),
        }

    def restore(self, state: State) -> None:
        """Return to a `state` that was saved at the start or after a search."""
        weights, means, squares = state["adam"].clone()
        columns, bands = state["columns"], weights.split(self._sizes)[2]
        if not (torch.equal(columns, self._columns) and torch.equal(bands, self._bands)):
            points = self.geometry.points.weighted(self.views.weights(columns, bands))
            self._link(Geometry(points, state["neighbours"].cpu().numpy()))
        self._set_state(Adam([weights], [means], [squares], int(state["steps"])), columns)

    def _link(self, geometry: Geometry) -> None:
        """Make the neighbours in `geometry`, and the given edges, the candidate pairs."""
        self.geometry, coordinates = geometry, geometry.points.coordinates
        self.pairs = pairs = Pairs.among(geometry.neighbours, self._given)
        self.candidates = Candidates(pairs.ends, len(coordinates), self._device)
        unit = geometry.points.unweighted_coordinates()
        features = self.pair_features(pairs, unit, self.settings.k)
        self.features = torch.tensor(features, device=self._device)
        self._ends = torch.tensor(pairs.ends, device=self._device)
        rows = np.arange(0, len(coordinates), len(coordinates) // SAMPLED_ROWS + 1)
        similarities = np.vecdot(coordinates[geometry.neighbours[rows]], coordinates[rows, None])
        self._spread = float(similarities.std(axis=1).mean()) + 1e-4

    def _set_state(self, adam: Adam, columns: Tensor) -> None:
        self._adam, self._columns = adam, columns
        self.probabilities = (self.features @ self.weights).sigmoid()
        self.self_loop = adam.weights[0].detach()[0].exp()
        if len(columns) > 1:  # One view has nothing to be weighed against.
            self.input_weights = self.views.factors(columns, self._bands)[0]
