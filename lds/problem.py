"""What LDS is given."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, field

import numpy as np

from graphopt.graph_data.graph import Features
from graphopt.graph_data.splits.labels import LabelSplit
from graphopt.lds.geometry import Geometry
from graphopt.lds.settings import LDSSettings


@dataclass(frozen=True, eq=False)
class Problem:
    """Features, the labels that may be learned from, and any edges to start from."""

    features: Features
    """As `tidy_features` returns them."""
    labels: LabelSplit
    edges: np.ndarray
    """As `simple_edges` returns them; there may be none."""
    geometries: dict[tuple[object, ...], Geometry] = field(default_factory=dict, repr=False)
    """Neighbour searches already done on these features."""

    @property
    def n(self) -> int:
        return int(self.features.shape[0])

    def geometry(self, settings: LDSSettings) -> Geometry:
        key = Geometry.key(settings)
        if key not in self.geometries:
            self.geometries[key] = Geometry.build(self.features, settings)
        return self.geometries[key]

    def given_edges(self, settings: LDSSettings) -> np.ndarray:
        return self.edges if settings.use_graph else self.edges[:0]

    def fingerprint(self) -> str:
        """A digest of everything that training depends on, to recognise it on resuming."""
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
