"""Scaled rows and their nearest neighbours. They need no label or seed, so runs can share them."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.sparse as sp
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd, row_norms

from graphopt.graph_data.graph import Features
from graphopt.lds.neighbours import nearest
from graphopt.lds.scaling import Scaler
from graphopt.lds.settings import LDSSettings, Metric

COMPONENTS = 300
PROJECTION_ROWS = 50_000


@dataclass(frozen=True, eq=False)
class Projection:
    """Principal components of the scaled features, found without centring a sparse matrix."""

    axes: np.ndarray
    centre: np.ndarray

    @classmethod
    def fit(cls, inputs: Features) -> Projection:
        """Find the components from a sample of at most `PROJECTION_ROWS` rows."""
        n, width = inputs.shape
        rows = inputs[np.random.default_rng(0).permutation(n)[:PROJECTION_ROWS]]
        if isinstance(rows, np.ndarray) and width <= COMPONENTS:
            basis = np.eye(width, dtype=np.float32)
        else:
            size = min(COMPONENTS, *rows.shape)
            basis = randomized_svd(rows, size, n_iter=4, random_state=0)[2].T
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

    def __call__(self, inputs: Features) -> np.ndarray:
        """Return coordinates of unit length, with the leading component first."""
        return np.asarray(normalize(inputs @ self.axes - self.centre, copy=False))


@dataclass(frozen=True, eq=False)
class Points:
    """The scaled rows that the GCN reads, and how to measure distances between them."""

    inputs: Features
    scaler: Scaler
    metric: Metric
    projection: Projection | None

    @cached_property
    def coordinates(self) -> np.ndarray:
        """The rows in principal components."""
        assert self.projection is not None
        return self.projection(self.scaler.for_comparing(self.inputs))

    def search_vectors(self) -> Features:
        """Return vectors whose Euclidean distances rank the rows as the metric does."""
        if self.metric == "spectral":
            return self.coordinates
        rows = self.scaler.for_comparing(self.inputs)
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
    def build(cls, features: Features, settings: LDSSettings) -> Geometry:
        """Scale the features, and search for neighbours."""
        scaler = Scaler.fit(features, settings.weighting)
        inputs = scaler(features)
        projected = settings.metric == "spectral" or settings.edge_model == "metric"
        projection = Projection.fit(scaler.for_comparing(inputs)) if projected else None
        points = Points(inputs, scaler, settings.metric, projection)
        return cls(points, nearest(points.search_vectors(), max(settings.candidates, settings.k)))
