"""The learned metric: how much each column counts in the distance between two rows.

A view is a column of a table, or all of a wide matrix. Its weight multiplies its coordinates, which
decide the neighbours, and its features, which the GCN reads. The principal components of a wide
block have a further weight for each band, which affects the neighbours alone.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from sklearn.utils.extmath import row_norms
from torch import Tensor

from graphopt.graph_data.io.feature_columns import Column
from graphopt.lds.geometry import Block, Points, Weights, block_columns

BANDS = (4, 16, 64)
"""The principal components at which a new band begins."""
COLUMNS_PER_TEXT = 4
"""At the start, a text counts as much as this many columns, or as all the plain ones together."""
MATRIX = "all features"


@dataclass(frozen=True, eq=False)
class Views:
    """Maps the metric's parameters, which are logarithms and start at zero, to its weights."""

    names: list[str]
    sizes: np.ndarray
    """Each view's mean squared length in a row."""
    start: np.ndarray
    """Each view's initial weight."""
    of_input: np.ndarray
    """The view of each scaled feature. It is -1 for a constant feature, whose weight stays one."""
    of_coordinate: np.ndarray
    band: np.ndarray
    """The band of each coordinate, or -1 in a block that is not projected."""

    @classmethod
    def of(cls, points: Points, columns: Sequence[Column]) -> Views:
        """Find the views of the points, whose table has `columns`."""
        names: list[str] = []
        band: list[np.ndarray] = []
        sizes, shares, of_input, of_coordinate = [], [], [], []
        for block, part, group in zip(
            points.blocks, points.parts, block_columns(columns), strict=True
        ):
            own_names, views = _views_of(block, group)
            is_wide = group and group[0].kind in ("text", "embedding")
            share = 1 if is_wide or not group else min(1, len(group) / COLUMNS_PER_TEXT)
            squares = row_norms(part.T, squared=True)[views >= 0] / points.n
            sizes += [*np.bincount(views[views >= 0], squares, len(own_names))]
            shares += [share] * len(own_names)
            of_input.append(np.where(views < 0, -1, views + len(names)))
            if block.projection:
                places = np.arange(len(block.projection.centre))
                first = 1 + max((int(earlier.max()) for earlier in band), default=-1)
                of_coordinate.append(np.full(len(places), len(names)))
                band.append(first + np.searchsorted(BANDS, places, side="right"))
            else:
                of_coordinate.append(of_input[-1])
                band.append(np.full(len(views), -1))
            names += own_names
        indices = map(np.concatenate, (of_input, of_coordinate, band))
        return cls(names, np.array(sizes, np.float32), np.sqrt(shares, dtype=np.float32), *indices)

    @property
    def bands(self) -> int:
        """The number of bands in all blocks."""
        return int(self.band.max()) + 1

    def factors(self, views: Tensor, bands: Tensor) -> tuple[Tensor, Tensor]:
        """Return the weight of each scaled feature and of each coordinate, differentiably."""
        weights = views.new_tensor(self.start) * views.exp()
        if self.sizes.any():
            # Rows keep a mean squared length of one, so the views only compete with each other.
            weights = weights * (views.new_tensor(self.sizes) @ weights.square()).rsqrt()
        weights, bands = (torch.cat([one, one.new_ones(1)]) for one in (weights, bands.exp()))
        return weights[self.of_input], weights[self.of_coordinate] * bands[self.band]

    def weights(self, views: Tensor, bands: Tensor) -> Weights:
        """Return the metric that has these parameters."""
        return Weights(*(factors.cpu().numpy() for factors in self.factors(views, bands)))

    def initial_weights(self) -> Weights:
        """Return the metric before any learning."""
        return self.weights(torch.zeros(len(self.names)), torch.zeros(self.bands))

    def contributions(self, of_inputs: Tensor) -> Tensor:
        """Sum a value for each scaled feature over each view."""
        views = torch.tensor(self.of_input + 1, device=of_inputs.device)
        return of_inputs.new_zeros(len(self.names) + 1).index_add(0, views, of_inputs)[1:]

    def shares(self, weights: Weights) -> dict[str, float]:
        """Return each view's share of the squared distance between two rows, largest first."""
        factors = np.zeros(len(self.names) + 1)
        factors[self.of_input] = weights.inputs
        squares = self.sizes * factors[:-1] ** 2
        order = np.argsort(-squares, kind="stable")
        return {self.names[at]: float(squares[at] / (squares.sum() or 1)) for at in order}


def _views_of(block: Block, columns: Sequence[Column]) -> tuple[list[str], np.ndarray]:
    """Return the names of a block's views, and the view of each of its scaled features."""
    scaler = block.scaler
    if block.projection:
        names = [columns[0].name if len(columns) == 1 else MATRIX]
        views = np.zeros(scaler.width, np.int64)
    else:
        names = [c.name for c in columns] or [f"feature {at}" for at in range(scaler.width)]
        views = np.repeat(np.arange(len(names)), [c.width for c in columns] or 1)
    if scaler.means is None:
        return names, views
    # A missing-value indicator belongs to its column, and the constant feature comes last.
    return names, np.r_[views, views[:0] if scaler.gaps is None else views[scaler.gaps], -1]
