"""Scaled rows, the distance between them, and their nearest neighbours.

A row consists of blocks, each with its own scaling. A matrix is one block. In a table, the numbers
and categories form one, and each column of text, lists or codes forms another.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np
import scipy.sparse as sp
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd, row_norms

from graphopt.graph_data.graph import Features
from graphopt.graph_data.io.feature_columns import Column
from graphopt.lds.neighbours import nearest
from graphopt.lds.scaling import Scaler, tidy_features
from graphopt.lds.settings import LDSSettings, Metric

COMPONENTS = 300
"""The most coordinates of a matrix, or of a table's texts together."""
FEWEST_COMPONENTS = 48
"""The coordinates of a column of lists or codes, and the least of a column of text."""
PROJECTION_ROWS = 50_000


@dataclass(frozen=True, eq=False)
class Projection:
    """A linear map from a wide block to a few coordinates."""

    axes: np.ndarray
    centre: np.ndarray

    @classmethod
    def fit(cls, inputs: Features, size: int) -> Projection:
        """Find `size` principal components from a sample of rows, without centring the matrix."""
        rows = inputs[np.random.default_rng(0).permutation(inputs.shape[0])[:PROJECTION_ROWS]]
        basis = randomized_svd(rows, min(size, *rows.shape), n_iter=4, random_state=0)[2].T
        projected = rows @ basis
        variances, rotation = np.linalg.eigh(np.atleast_2d(np.cov(projected.T, bias=True)))
        rotation = rotation[:, ::-1]
        if sp.issparse(inputs):
            # In word counts, the leading components are topics and the rest are mostly noise, so
            # each is weighted by its standard deviation.
            strength = np.sqrt(np.maximum(variances[::-1], 0))
            rotation = rotation * strength / (strength[0] or 1)
        centre = (
            projected.mean(axis=0) @ rotation if sp.issparse(inputs) else np.zeros(len(rotation))
        )
        return cls((basis @ rotation).astype(np.float32), centre.astype(np.float32))

    @classmethod
    def random(cls, width: int) -> Projection:
        """Give each code a random direction. Principal components would keep only the commonest."""
        axes = np.random.default_rng(0).standard_normal((width, FEWEST_COMPONENTS), np.float32)
        return cls(axes, np.zeros(FEWEST_COMPONENTS, np.float32))

    def __call__(self, inputs: Features) -> np.ndarray:
        """Return coordinates of unit length, with the leading component first."""
        return np.asarray(normalize(inputs @ self.axes - self.centre, copy=False))


@dataclass(frozen=True, eq=False)
class Block:
    """Consecutive features that are scaled together."""

    scaler: Scaler
    projection: Projection | None
    """None if the scaled features are themselves the coordinates."""

    @classmethod
    def fit(
        cls, features: Features, columns: Sequence[Column], texts: int, settings: LDSSettings
    ) -> Block:
        """Fit to the features of `columns` (none for a matrix), in a table with `texts` texts."""
        kind = columns[0].kind if columns else "plain"
        scaler = Scaler.fit(features, settings.weighting)
        is_narrow = not sp.issparse(features) and (len(columns) or features.shape[1]) <= COMPONENTS
        needs_coordinates = settings.metric == "spectral" or settings.edge_model == "metric"
        if kind == "plain" and (is_narrow or not needs_coordinates):
            return cls(scaler, None)
        if kind == "codes":
            return cls(scaler, Projection.random(features.shape[1]))
        size = 0 if kind == "list" else COMPONENTS // max(texts, 1)
        inputs = scaler.for_comparing(scaler(features))
        return cls(scaler, Projection.fit(inputs, max(size, FEWEST_COMPONENTS)))

    def coordinates(self, inputs: Features) -> Features:
        """Return the coordinates of the block's scaled features."""
        return self.projection(self.scaler.for_comparing(inputs)) if self.projection else inputs


@dataclass(frozen=True, eq=False)
class Weights:
    """A metric, as the factor by which each scaled feature and each coordinate is multiplied."""

    inputs: np.ndarray
    coordinates: np.ndarray


@dataclass(frozen=True, eq=False)
class Points:
    """The scaled rows that the GCN reads, and how to measure distances between them."""

    parts: list[Features]
    """The scaled features of each block."""
    blocks: list[Block]
    metric: Metric
    weights: Weights | None = None
    """None if the metric is not learned, or the run is of formats 1 to 3."""

    @classmethod
    def fit(cls, features: Features, columns: Sequence[Column], settings: LDSSettings) -> Points:
        """Fit the scaling and the projection of each block. This uses no labels."""
        groups = block_columns(columns)
        if any(column.kind != "plain" for group in groups for column in group):
            widths = [sum(column.width for column in group) for group in groups]
            counts = [group[0].kind not in ("plain", "embedding") for group in groups]
            raw = [*map(tidy_features, _split(features, widths), counts)]
        else:
            raw = [features]
        texts = sum(column.kind in ("text", "embedding") for column in columns)
        blocks = [Block.fit(*block, texts, settings) for block in zip(raw, groups, strict=True)]
        return cls([], blocks, settings.metric).of(features)

    @classmethod
    def from_inputs(
        cls, inputs: Features, blocks: list[Block], metric: Metric, weights: Weights | None
    ) -> Points:
        """Rebuild stored points from their `inputs`."""
        pieces = _split(inputs, [block.scaler.scaled_width for block in blocks])
        parts = [
            part if len(blocks) == 1 or block.scaler.means is None else sp.csr_array(part).toarray()
            for part, block in zip(pieces, blocks, strict=True)
        ]
        return cls(parts, blocks, metric, weights)

    def of(self, features: Features) -> Points:
        """Return other rows, scaled and measured in the same way."""
        raw = _split(features, [block.scaler.width for block in self.blocks])
        return replace(self, parts=[b.scaler(one) for b, one in zip(self.blocks, raw, strict=True)])

    def take(self, rows: np.ndarray | slice) -> Points:
        """Return some of the rows."""
        return replace(self, parts=[part[rows] for part in self.parts])

    def weighted(self, weights: Weights) -> Points:
        """Return the same rows under another metric, without projecting them again."""
        points = replace(self, weights=weights)
        vars(points)["plain_coordinates"] = self.plain_coordinates
        return points

    @property
    def n(self) -> int:
        return int(self.parts[0].shape[0])

    @property
    def width(self) -> int:
        """The number of features before scaling."""
        return sum(block.scaler.width for block in self.blocks)

    @property
    def inputs(self) -> Features:
        """The scaled features of all blocks."""
        return _join(self.parts)

    @cached_property
    def plain_coordinates(self) -> np.ndarray:
        """The coordinates of all blocks, before the metric's weights."""
        return _join([b.coordinates(part) for b, part in zip(self.blocks, self.parts, strict=True)])

    @cached_property
    def coordinates(self) -> np.ndarray:
        """The coordinates under the metric, with unit length."""
        plain = self.plain_coordinates
        return np.asarray(normalize(plain * self.weights.coordinates if self.weights else plain))

    def unweighted_coordinates(self) -> np.ndarray:
        """Return unit coordinates without the metric, which suits the labels and not the edges."""
        return np.asarray(normalize(self.plain_coordinates))

    def for_comparing(self) -> Features:
        """Return the scaled features under the metric, with more weight on rare words."""
        pairs = zip(self.blocks, self.parts, strict=True)
        rows = _join([block.scaler.for_comparing(part) for block, part in pairs])
        if self.weights is None:
            return rows
        return rows @ sp.diags_array(self.weights.inputs)

    def search_vectors(self) -> Features:
        """Return vectors whose Euclidean distances rank the rows as the metric does."""
        if self.metric == "spectral":
            return self.coordinates
        rows = self.for_comparing()
        if sp.issparse(rows):
            # An empty row would lie at the origin and be every row's nearest neighbour, so an extra
            # column moves it away.
            empty = sp.csr_array((row_norms(rows) == 0)[:, None], dtype=np.float32)
            rows = sp.hstack([rows, empty], format="csr")
        return normalize(rows) if self.metric == "cosine" else rows


@dataclass(frozen=True, eq=False)
class Geometry:
    """The rows of a problem, with the indices of each row's nearest neighbours."""

    points: Points
    neighbours: np.ndarray

    @staticmethod
    def key(settings: LDSSettings) -> tuple[object, ...]:
        """Return the settings that a geometry depends on, as a cache key."""
        count = max(settings.candidates, settings.k)
        return settings.weighting, settings.metric, settings.edge_model, count

    @classmethod
    def search(cls, points: Points, settings: LDSSettings) -> Geometry:
        """Find each row's candidate neighbours under the metric of `points`."""
        return cls(points, nearest(points.search_vectors(), max(settings.candidates, settings.k)))


def block_columns(columns: Sequence[Column]) -> list[list[Column]]:
    """Return the columns of each block. A matrix has one block, with no columns."""
    used = [column for column in columns if column.width]
    plain = [column for column in used if column.kind == "plain"]
    others = [[column] for column in used if column.kind != "plain"]
    return [plain, *others] if plain or not others else others


def _split(features: Features, widths: Sequence[int]) -> Iterator[Features]:
    if len(widths) == 1:
        return iter([features])
    return (features[:, low:high] for low, high in pairwise(np.cumsum([0, *widths])))


def _join(parts: Sequence[Features]) -> Features:
    if len(parts) == 1:
        return parts[0]
    if any(map(sp.issparse, parts)):
        return sp.hstack([*map(sp.csr_array, parts)], format="csr")
    return np.hstack(parts)
