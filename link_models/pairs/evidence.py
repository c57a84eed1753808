"""The ranker's input features ("evidence"): the structure and node features around a pair."""

from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np
from scipy.sparse.csgraph import connected_components

from graphopt.graph_data.graph import Graph
from graphopt.graph_data.metrics.counting import triangles_per_node
from graphopt.graph_data.metrics.statistics import local_clustering
from graphopt.link_models.pairs import diffusion, paths
from graphopt.link_models.pairs.diffusion import lengths, pair_products
from graphopt.link_models.pairs.flag_evidence import FlagEvidence
from graphopt.link_models.pairs.history import Columns

SPECTRAL_RANKS = (4, 16, 48)
PATH_FLOOR = 1e-3  # Added to a weighted count of paths before its logarithm is taken.


class MoreEvidence(Protocol):
    """A source of additional named pair features."""

    def columns(self, pairs: np.ndarray) -> Columns: ...


Formation = Callable[[Graph], MoreEvidence]
"""Builds additional features for any graph, such as the fitted formation model's scores."""


class Evidence:
    """Computes pair features from one graph's edges and its node features."""

    def __init__(
        self,
        graph: Graph,
        embedded_features: np.ndarray,
        rng: np.random.Generator,
        sources: Sequence[Formation] = (),
    ) -> None:
        """`embedded_features` has shape (nodes, features), and may have zero columns."""
        adjacency = self.adjacency = graph.adjacency()
        self.degrees = graph.degrees
        signs = rng.integers(2, size=(graph.n, diffusion.SKETCH_WIDTH), dtype=np.int8)
        noise = signs * np.float32(2) - 1
        _, self.component = connected_components(adjacency, directed=False)
        self.sketches = diffusion.walk_sketches(adjacency, noise)
        self.sketch_lengths = [lengths(sketch) for sketch in self.sketches]
        self.embedded_features = (
            diffusion.smoothed_features(adjacency, embedded_features)
            if embedded_features.size
            else []
        )
        self.feature_lengths = [lengths(layer) for layer in self.embedded_features]
        values, vectors = diffusion.spectrum(
            adjacency, noise[:, : min(SPECTRAL_RANKS[-1], graph.n)]
        )
        self.spectra = [
            (vectors[:, :rank] * values[:rank], vectors[:, :rank].copy()) for rank in SPECTRAL_RANKS
        ]
        self.nodes = self._node_columns()
        self.flags = FlagEvidence(graph)
        self.sources: list[MoreEvidence] = [self.flags, *(source(graph) for source in sources)]
        # In an unordered pair, the node of lower degree comes first, so scores are symmetric.
        self.is_ordered = graph.is_ordered or graph.is_timed
        self.degree_rank = np.argsort(np.lexsort((self.nodes["reach"], self.degrees)))

    def columns(self, pairs: np.ndarray) -> Columns:
        """Return named features with one value per pair, mostly on a logarithmic scale."""
        rank = self.degree_rank
        swap = (rank[pairs[:, 0]] > rank[pairs[:, 1]]) & (not self.is_ordered)
        lesser = np.where(swap, pairs[:, 1], pairs[:, 0])
        greater = np.where(swap, pairs[:, 0], pairs[:, 1])
        columns = self._path_columns(lesser, greater) | self._vector_columns(lesser, greater)
        for name, values in self.nodes.items():
            columns[f"node_{name}_lesser"] = values[lesser]
            columns[f"node_{name}_greater"] = values[greater]
        for source in self.sources:
            columns |= source.columns(np.stack([lesser, greater], axis=1))
        return columns

    def _node_columns(self) -> Columns:
        adjacency, degrees = self.adjacency, self.degrees
        divisor = np.maximum(degrees, 1)
        triangles = triangles_per_node(adjacency.indptr, adjacency.indices)
        clustering = local_clustering(degrees, triangles)
        columns = {
            "degree": np.log1p(degrees),
            "isolated": degrees == 0,
            "leaf": degrees == 1,
            "triangles": np.log1p(triangles),
            "clustering": clustering,
            "reach": np.log1p(adjacency @ degrees / divisor),
            "neighbour_degree": adjacency @ np.log1p(degrees) / divisor,
            "neighbour_clustering": adjacency @ clustering / divisor,
            "inverse_neighbour_degree": np.log(adjacency @ (1 / divisor) + 0.01),
            "component": np.bincount(self.component)[self.component] ** -0.5,
        }
        for hop, length in zip(diffusion.SKETCH_HOPS, self.sketch_lengths, strict=True):
            if hop in (2, 8, 32):
                columns[f"return_{hop}"] = np.log(length**2 / divisor + 1e-6)
        if self.embedded_features:
            own = self.embedded_features[0]
            nearby = self.embedded_features[1] - own
            columns["agreement"] = np.einsum("ij,ij->i", own, nearby) / lengths(nearby)
            columns["typical"] = own @ own.mean(axis=0)
            columns["focus"] = lengths(nearby) / np.sqrt(divisor)
        return {name: values.astype(np.float32) for name, values in columns.items()}

    def _path_columns(self, lesser: np.ndarray, greater: np.ndarray) -> Columns:
        indptr, indices = self.adjacency.indptr, self.adjacency.indices
        sources, targets = np.concatenate([greater, lesser]), np.concatenate([lesser, greater])
        down, up = np.split(paths.path_counts(indptr, indices, sources, targets), 2)
        counts = dict(zip(paths.COLUMNS, down.T, strict=True))
        columns = {name: np.log(counts[name] + PATH_FLOOR) for name in paths.SHARED_COLUMNS}
        for side, table, target in (("down", down, lesser), ("up", up, greater)):
            degree = np.maximum(self.degrees[target], 1).astype(np.float32)
            for name, values in zip(paths.COLUMNS, table.T, strict=True):
                if name in paths.DIRECTED_COLUMNS:
                    columns[f"side_{name}_{side}"] = np.log(values + 0.01)
                if name in ("common", "similarity", "reached"):
                    columns[f"share_{name}_{side}"] = np.sqrt(values / degree)
        columns["many_common"] = np.log1p(counts["common"])

        joined = self.component[lesser] == self.component[greater]
        adjacent = counts["common"] > 0
        distance = np.where(adjacent, 2, 3).astype(np.float32)
        probability = np.where(adjacent, counts["allocation"], counts["three_walk"])
        far = joined & (probability == 0)
        far_pairs = np.stack([lesser[far], greater[far]], axis=1)
        distance[far], probability[far] = paths.shortest_paths(indptr, indices, far_pairs).T
        columns["far_joined"] = joined.astype(np.float32)
        columns["far_nearness"] = joined / distance
        columns["far_distance"] = joined * np.log(distance)
        columns["far_probability"] = np.log(probability + 1e-7)
        return columns

    def _vector_columns(self, lesser: np.ndarray, greater: np.ndarray) -> Columns:
        def cosine(layers: list[np.ndarray], sizes: list[np.ndarray], i: int, j: int) -> np.ndarray:
            products = pair_products(layers[i], layers[j], lesser, greater)
            return products / (sizes[i][lesser] * sizes[j][greater])

        columns = {}
        for i, hop in enumerate(diffusion.SKETCH_HOPS):
            columns[f"walk_{hop}"] = cosine(self.sketches, self.sketch_lengths, i, i)
        for rank, (scaled, vectors) in zip(SPECTRAL_RANKS, self.spectra, strict=True):
            products = pair_products(scaled, vectors, lesser, greater)
            columns[f"spectral_{rank}"] = np.arcsinh(products * len(vectors))
        if self.embedded_features:
            for i, j in ((0, 0), (1, 1), (2, 2), (3, 3), (0, 1), (1, 0), (0, 3), (3, 0)):
                columns[f"features_{i}_{j}"] = cosine(
                    self.embedded_features, self.feature_lengths, i, j
                )
        return columns
