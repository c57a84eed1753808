"""The statistics by which a graph is compared with the graphs of a model."""

from functools import cached_property

import numpy as np
import scipy.sparse as sp

from graphopt.graph_data.graph import Graph
from graphopt.graph_data.metrics import counting
from graphopt.graph_data.metrics.communities import louvain
from graphopt.graph_data.metrics.statistics import component_sizes, local_clustering

SOURCE_GROUPS, SOURCES_EACH = 8, 32


class Profile:
    """A graph's statistics, computed on demand. Isolated nodes are left out, as in most files.

    A statistic's property holds its value, or an array of terms whose mean is its value.
    """

    def __init__(self, graph: Graph, rng: np.random.Generator) -> None:
        linked = graph.degrees > 0
        self.graph = Graph.numbered(int(linked.sum()), (linked.cumsum() - 1)[graph.edges])
        self.degrees, self._rng = self.graph.degrees, rng.spawn(1)[0]

    def value(self, name: str) -> float:
        """Return the statistic `name`."""
        return float(np.mean(getattr(self, name)))

    @cached_property
    def adjacency(self) -> sp.csr_array:
        return self.graph.adjacency()

    @cached_property
    def community(self) -> np.ndarray:
        return louvain(self.adjacency, self._rng)[0]

    @property
    def degree_spread(self) -> float:
        return float(np.log(self.degrees).std())

    @property
    def degree_dispersion(self) -> np.ndarray:
        """The variance of the degrees divided by their mean."""
        return np.square(self.degrees - self.degrees.mean()) / self.degrees.mean()

    @property
    def log_max_degree(self) -> float:
        return float(np.log(self.degrees.max()))

    @property
    def assortativity(self) -> np.ndarray:
        """The degree assortativity, which is 0 if all degrees are equal."""
        ends = self.degrees[self.graph.edges].astype(float)
        ends -= ends.mean()
        return ends.prod(axis=1) / max(np.mean(ends**2), 1e-9)

    @cached_property
    def clustering(self) -> np.ndarray:
        triangles = counting.triangles_per_node(self.adjacency.indptr, self.adjacency.indices)
        return local_clustering(self.degrees, triangles)

    @cached_property
    def largest_component(self) -> float:
        return float(component_sizes(self.adjacency).max() / self.graph.n)

    @cached_property
    def mean_core(self) -> np.ndarray:
        return counting.core_numbers(self.adjacency.indptr, self.adjacency.indices)

    @cached_property
    def modularity(self) -> np.ndarray:
        share = np.bincount(self.community, self.degrees) / self.degrees.sum()
        first, second = self.community[self.graph.edges].T
        return (first == second) - share @ share

    @cached_property
    def path_length(self) -> np.ndarray:
        """The mean distance from each of a few random groups of source nodes."""
        indptr, indices = self.adjacency.indptr, self.adjacency.indices
        sources = self._rng.permutation(self.graph.n)[: SOURCE_GROUPS * SOURCES_EACH]
        groups = np.array_split(sources, min(SOURCE_GROUPS, len(sources)))
        lists = indptr[:-1], np.diff(indptr), indices
        return np.array([counting.mean_distance(*lists, group) for group in groups])

    @cached_property
    def four_cycles_per_edge(self) -> float:
        return counting.four_cycles(self.adjacency.indptr, self.adjacency.indices) / self.graph.m
