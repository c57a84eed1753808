"""What the formation is given: a few numbers for each node, and coarse groups."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from graphopt.graph_data.graph import Graph
from graphopt.graph_data.metrics.communities import louvain
from graphopt.graph_data.metrics.counting import triangles_per_node
from graphopt.graph_data.metrics.generators import configuration_model
from graphopt.graph_data.metrics.statistics import component_sizes, local_clustering

SMALLEST_COMMUNITY = 20
MOST_COMMUNITIES = 80
EAGER_CLUSTERING = 0.8
MODULARITY_MARGIN = 0.03


@dataclass(frozen=True, eq=False)
class Conditioning:
    """The given facts about a graph. It holds no edge."""

    degree: np.ndarray
    """Each node's degree budget."""
    clustering: np.ndarray
    """Each node's local clustering. It is a feature, and only a value of 1 forces edges."""
    target_size: np.ndarray
    """Each node's target component size."""
    group: np.ndarray
    """Each node's group, from 0."""
    links: np.ndarray
    """Stubs between groups, shape (groups, groups). The diagonal counts an edge twice."""

    @classmethod
    def of(cls, graph: Graph, rng: np.random.Generator) -> "Conditioning":
        adjacency = graph.adjacency()
        target_size = component_sizes(adjacency)
        group = _groups(graph, target_size, rng)
        links = np.zeros((group.max() + 1,) * 2)
        np.add.at(links, tuple(group[graph.edges].T), 1)
        triangles = triangles_per_node(adjacency.indptr, adjacency.indices)
        return cls(
            graph.degrees,
            local_clustering(graph.degrees, triangles),
            target_size,
            group,
            links + links.T,
        )

    @property
    def n(self) -> int:
        return len(self.degree)

    @cached_property
    def m(self) -> int:
        return int(self.degree.sum() // 2)

    @cached_property
    def log_degree(self) -> np.ndarray:
        """Log degree, standardised over stubs."""
        logs = np.log(np.maximum(self.degree, 1))
        centred = logs - np.average(logs, weights=self.degree)
        return centred / (np.sqrt(np.average(centred**2, weights=self.degree)) + 0.01)

    def scaled_clustering(self, factor: float, rng: np.random.Generator) -> "Conditioning":
        """A clustering of 1 forces triangles, so it is kept or lost whole, and none is added."""
        kept = (self.clustering == 1) & (rng.random(self.n) < factor)
        others = np.where(self.clustering == 1, 0, np.minimum(factor * self.clustering, 0.99))
        return replace(self, clustering=np.where(kept, 1.0, others))

    def turns(self, rng: np.random.Generator) -> np.ndarray:
        """An order for the nodes to act in: the most clustered first, and otherwise by degree.

        A clique is thus built while its members still have their stubs to spend.
        """
        ranked = self.by_degree(rng)
        wave = np.digitize(self.clustering[ranked], [EAGER_CLUSTERING, 1])
        return ranked[np.argsort(-wave, kind="stable")]

    def by_degree(self, rng: np.random.Generator) -> np.ndarray:
        """The nodes from the largest degree down, with ties at random."""
        shuffled = rng.permutation(self.n)
        return shuffled[np.argsort(-self.degree[shuffled], kind="stable")]


def communities(graph: Graph, rng: np.random.Generator) -> tuple[np.ndarray, bool]:
    """Louvain's, and whether they count: chance alone gives a sparse graph some modularity."""
    community, modularity = louvain(graph.adjacency(), rng)
    by_chance = louvain(configuration_model(graph, rng).adjacency(), rng)[1]
    return community, modularity > by_chance + MODULARITY_MARGIN


def _groups(graph: Graph, target_size: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Large communities are groups. Small ones would be copied, so they are pooled.

    There is one pool for each range of component sizes.
    """
    community, are_real = communities(graph, rng)
    sizes = np.bincount(community)
    kept = np.argsort(-sizes, kind="stable")[:MOST_COMMUNITIES]
    kept = kept[(sizes[kept] >= SMALLEST_COMMUNITY) & are_real]
    pool = -1 - np.ceil(2 * np.log2(target_size)).astype(np.int64)
    return np.unique(np.where(np.isin(community, kept), community, pool), return_inverse=True)[1]
