"""The training data of LDS."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from graphopt.graph_data.graph import Features
from graphopt.graph_data.io.feature_columns import Column
from graphopt.graph_data.splits.labels import LabelSplit
from graphopt.lds.geometry import Geometry, Points
from graphopt.lds.metric import Views
from graphopt.lds.settings import LDSSettings


@dataclass(frozen=True, eq=False)
class Problem:
    """The features, the labels that training may use, and any edges to start from."""

    features: Features
    """Shape (rows, columns), as returned by `tidy_features`."""
    labels: LabelSplit
    edges: np.ndarray
    """Shape (edges, 2), as returned by `simple_edges`. It may be empty."""
    columns: Sequence[Column] = ()
    """The table's columns, from which the features came. A matrix has none."""
    geometries: dict[tuple[object, ...], Geometry] = field(default_factory=dict, repr=False)
    """A cache of the neighbour searches on these features."""

    @property
    def n(self) -> int:
        return int(self.features.shape[0])

    def geometry(self, settings: LDSSettings) -> Geometry:
        """Return the scaled rows and their neighbours under the initial metric, with caching."""
        key = Geometry.key(settings)
        if key not in self.geometries:
            points = Points.fit(self.features, self.columns, settings)
            if settings.edge_model == "metric":
                points = points.weighted(Views.of(points, self.columns).initial_weights())
            self.geometries[key] = Geometry.search(points, settings)
        return self.geometries[key]

    def given_edges(self, settings: LDSSettings) -> np.ndarray:
        """Return the given edges, or none if `use_graph` is off."""
        return self.edges if settings.use_graph else self.edges[:0]

    def fingerprint(self) -> str:
        """Return a hash of the training data, which a resumed run must match."""
        matrix, labels = self.features, self.labels
        arrays = (
            [matrix]
            if isinstance(matrix, np.ndarray)
            else [matrix.data, matrix.indices, matrix.indptr]
        )
        digest = hashlib.sha256()
        for array in (*arrays, self.edges, labels.targets, labels.train, labels.outer):
            digest.update(np.ascontiguousarray(array).tobytes())
        return digest.hexdigest()
