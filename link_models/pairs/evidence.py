"""The ranker's input features ("evidence"): the structure and node features around a pair."""

from collections.abc import Callable, Sequence
from copy import copy
from functools import cached_property
from typing import Protocol, cast

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from graphopt.graph_data.graph import Graph
from graphopt.graph_data.metrics.counting import triangles_per_node
from graphopt.graph_data.metrics.statistics import local_clustering
from graphopt.link_models.pairs import paths
from graphopt.link_models.pairs.flag_evidence import FlagEvidence, SignEvidence
from graphopt.link_models.pairs.history import Columns
from graphopt.link_models.pairs.newcomer import Newcomer, with_node
from graphopt.link_models.pairs.node_vectors import NodeVectors

PATH_FLOOR = 1e-3  # Added to a weighted count of paths before its logarithm is taken.


class MoreEvidence(Protocol):
    """A source of additional named pair features."""

    def columns(self, pairs: np.ndarray) -> Columns: ...


Formation = Callable[[Graph], MoreEvidence]
"""Builds additional features for any graph, such as those of its negative rows."""


class Evidence:
    """Computes pair features from one graph's edges and its node features."""

    def __init__(
        self,
        graph: Graph,
        embedded_features: np.ndarray,
        rng: np.random.Generator,
        sources: Sequence[Formation] = (),
        regresses: bool = True,
    ) -> None:
        """`embedded_features` has shape (nodes, features), and may have zero columns.

        `regresses` is false for the rankers of formats 1 to 3, which lack those features.
        """
        adjacency = self.adjacency = graph.adjacency()
        self.degrees = graph.degrees
        _, self.component = connected_components(adjacency, directed=False)
        self.vectors = NodeVectors(graph, adjacency, embedded_features, rng, regresses)
        triangles = triangles_per_node(adjacency.indptr, adjacency.indices)
        self.clustering = local_clustering(self.degrees, triangles)
        sizes = np.bincount(self.component)[self.component]
        columns = self._node_columns(adjacency, triangles, sizes, self.degrees, self.clustering)
        self.names, self.nodes = list(columns), np.array([*columns.values()], np.float32)
        self.flags = FlagEvidence(graph)
        self.sources = [source(graph) for source in sources]
        self.is_ordered = graph.is_ordered or graph.is_timed

    @cached_property
    def _bounds(self) -> tuple[np.ndarray, np.ndarray]:
        """The range of each node feature among the sources that have edges."""
        linked = self.nodes[
            :, np.flatnonzero(self.degrees[: self.vectors.graph.first_side or None])
        ]
        return linked.min(axis=1, keepdims=True), linked.max(axis=1, keepdims=True)

    def with_newcomer(self, newcomer: Newcomer) -> "Evidence":
        """Return a copy that includes a new node.

        Its paths are exact. Its vectors are estimated from its partners', and theirs do not change.
        """
        evidence, partners = copy(self), newcomer.partners
        evidence.adjacency = with_node(self.adjacency, partners)
        evidence.degrees = np.diff(evidence.adjacency.indptr)
        is_joined = np.zeros(len(self.component), bool)
        is_joined[self.component[partners]] = True
        is_joined = np.append(is_joined[self.component], True)
        evidence.component = np.where(is_joined, -1, np.append(self.component, -1))
        evidence.vectors = self.vectors.with_newcomer(partners)
        own = evidence._node_columns(
            sp.csr_array(np.ones((1, len(partners)))),
            np.isin(self.adjacency[partners].indices, partners).sum(keepdims=True) // 2,
            is_joined.sum(keepdims=True),
            evidence.degrees[partners],
            self.clustering[partners],
        )
        # The network has seen no node outside these bounds, so it would extrapolate wildly.
        values = np.array([*own.values()], np.float32)
        values = values.clip(*self._bounds) if len(partners) else values
        evidence.nodes = np.hstack([self.nodes, values])
        evidence.flags = self.flags.with_newcomer(newcomer)
        evidence.sources = [cast(SignEvidence, one).with_newcomer(newcomer) for one in self.sources]
        return evidence

    def columns(self, pairs: np.ndarray) -> Columns:
        """Return named features with one value per pair, mostly on a logarithmic scale."""
        swap = np.zeros(len(pairs), bool)
        if not self.is_ordered:
            # The node of lower degree comes first, so scores are symmetric.
            for key in (
                pairs.T,
                self.nodes[self.names.index("reach")][pairs.T],
                self.degrees[pairs.T],
            ):
                swap = np.where(key[0] == key[1], swap, key[0] > key[1])
        lesser, greater = np.ascontiguousarray(np.where(swap, pairs.T[::-1], pairs.T))
        tables = paths.path_counts(self.adjacency.indptr, self.adjacency.indices, pairs)
        up, down = np.where(swap[:, None], tables[::-1], tables)
        columns = self._path_columns(down, up, lesser, greater)
        columns |= self.vectors.columns(lesser, greater)
        ends = self.nodes[:, lesser], self.nodes[:, greater]
        for name, of_lesser, of_greater in zip(self.names, *ends, strict=True):
            columns[f"node_{name}_lesser"], columns[f"node_{name}_greater"] = of_lesser, of_greater
        for source in (self.flags, *self.sources):
            columns |= source.columns(np.stack([lesser, greater], axis=1))
        return columns

    def _node_columns(
        self,
        adjacency: sp.csr_array,
        triangles: np.ndarray,
        component_sizes: np.ndarray,
        their_degrees: np.ndarray,
        their_clustering: np.ndarray,
    ) -> Columns:
        """Describe the nodes that are the rows of `adjacency`. "Their" refers to its columns."""
        degrees = np.diff(adjacency.indptr).astype(np.int64)
        divisor = np.maximum(degrees, 1)
        return {
            "degree": np.log1p(degrees),
            "isolated": degrees == 0,
            "leaf": degrees == 1,
            "triangles": np.log1p(triangles),
            "clustering": local_clustering(degrees, triangles),
            "reach": np.log1p(adjacency @ their_degrees / divisor),
            "neighbour_degree": adjacency @ np.log1p(their_degrees) / divisor,
            "neighbour_clustering": adjacency @ their_clustering / divisor,
            "inverse_neighbour_degree": np.log(adjacency @ (1 / their_degrees.clip(1)) + 0.01),
            "component": component_sizes**-0.5,
        } | self.vectors.node_columns(degrees)

    def _path_columns(
        self, down: np.ndarray, up: np.ndarray, lesser: np.ndarray, greater: np.ndarray
    ) -> Columns:
        """`down` has the path counts from the greater end, and `up` those from the lesser."""
        indptr, indices = self.adjacency.indptr, self.adjacency.indices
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
