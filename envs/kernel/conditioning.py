"""What the process given degrees is told: a few numbers for each node, and coarse groups."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components, dijkstra, shortest_path

from graphopt.graph_data.graph import Graph
from graphopt.graph_data.metrics.communities import louvain
from graphopt.graph_data.metrics.counting import triangles_per_node
from graphopt.graph_data.metrics.generators import configuration_model
from graphopt.graph_data.metrics.statistics import component_sizes, local_clustering

SMALLEST_COMMUNITY = 20
MOST_COMMUNITIES, MOST_GROUPS = 80, 1024
PERIODS, EXCHANGING_NODES = 8, 16
NEXT_GROUP = 1e-4
"""With closed groups, each further hop between two groups multiplies an edge's prior by this."""
HIGH_CLUSTERING = 0.8
MODULARITY_MARGIN = 0.03


@dataclass(frozen=True, eq=False)
class Conditioning:
    """The facts about a graph on which samples are conditioned. They include no edge."""

    degree: np.ndarray  # Each node's degree budget, which is the degree that it should reach.
    clustering: np.ndarray  # Each node's local clustering. Only a value of 1 forces edges.
    target_size: np.ndarray  # The size that each node's component should reach.
    group: np.ndarray  # Each node's group, from 0: a community, or a pool of small ones.
    links: np.ndarray  # Stubs between groups, (groups, groups). The diagonal counts edges twice.
    keeps_components: bool = False  # Whether `target_size` is a constraint, or only a feature.
    is_closed: bool = False  # Whether edges stay between nearby groups, which act in order.
    first_side: int = 0  # As in `Graph`. No group has nodes of both sides.
    colour: np.ndarray | None = None  # Each node's side, 0 or 1, if bipartite but not declared so.
    periods: np.ndarray | None = None  # If temporal, each node's stubs by period, (n, PERIODS).
    encoded_attributes: np.ndarray | None = None  # Those that affect partner choice, (n, any).
    categories: int = 0  # How many of those attributes are categorical. They come first.
    node_types: np.ndarray | None = None  # Types of node that are finer than the sides.

    @classmethod
    def of(cls, graph: Graph, rng: np.random.Generator) -> "Conditioning":
        """Measure a graph's conditioning, without attributes. `rng` seeds community detection."""
        adjacency = graph.adjacency()
        target_size = component_sizes(adjacency)
        colour = None if graph.is_bipartite else _two_colours(graph)
        cells = 2 * _groups(graph, target_size, rng) + (graph.side if colour is None else colour)
        group = np.unique(cells, return_inverse=True)[1]
        triangles = triangles_per_node(adjacency.indptr, adjacency.indices)
        return cls(
            graph.degrees,
            local_clustering(graph.degrees, triangles),
            target_size,
            group,
            _links(graph, group),
            first_side=graph.first_side,
            colour=colour,
            periods=_periods(graph) if graph.is_timed else None,
        )

    def with_groups(self, graph: Graph, group: np.ndarray) -> "Conditioning":
        """Return a copy with each node in a new `group`, and the links counted in `graph`."""
        return replace(self, group=group, links=_links(graph, group))

    @property
    def attributes(self) -> np.ndarray:
        """The encoded attributes, with no columns if there are none."""
        values = self.encoded_attributes
        return np.zeros((self.n, 0), np.float32) if values is None else values

    @property
    def side(self) -> np.ndarray | None:
        """Each node's side as 0 or 1, or None unless edges must run between two sides."""
        return 1 * (np.arange(self.n) >= self.first_side) if self.first_side else self.colour

    @property
    def types(self) -> np.ndarray:
        """Each node's type. Revision keeps how many neighbours of each type a node has."""
        types = self.side if self.node_types is None else self.node_types
        return np.zeros(self.n, np.int64) if types is None else types

    @property
    def n(self) -> int:
        """The number of nodes."""
        return len(self.degree)

    @cached_property
    def m(self) -> int:
        """The number of edges."""
        return int(self.degree.sum() // 2)

    @cached_property
    def log_degree(self) -> np.ndarray:
        """Each node's log degree, standardised over the stubs."""
        logs = np.log(np.maximum(self.degree, 1))
        centred = logs - np.average(logs, weights=self.degree)
        return centred / (np.sqrt(np.average(centred**2, weights=self.degree)) + 0.01)

    @cached_property
    def floor(self) -> np.ndarray:
        """A small prior for each pair of groups, which remains when their quota is used up."""
        if self.is_closed:
            return NEXT_GROUP ** shortest_path(sp.csr_array(self.links > 0)).clip(1, 8)
        stubs = np.bincount(self.group, self.degree, len(self.links))
        usual = self.links / np.maximum(self.links.sum(axis=1, keepdims=True), 1)
        return 0.2 * usual + 0.002 * stubs / stubs.sum()

    def with_scaled_clustering(self, factor: float, rng: np.random.Generator) -> "Conditioning":
        """Return a copy whose clustering is scaled by `factor`.

        A clustering of 1 forces a clique, so it is kept or set to 0 at random, and no other node is
        raised to 1.
        """
        kept = (self.clustering == 1) & (rng.random(self.n) < factor)
        others = np.where(self.clustering == 1, 0, np.minimum(factor * self.clustering, 0.99))
        return replace(self, clustering=np.where(kept, 1.0, others))

    def with_exchanged_periods(self, rng: np.random.Generator) -> "Conditioning":
        """Give each node the periods of a node of similar degree, so they cannot identify it."""
        ranked = self.by_degree(rng)
        ranked = ranked[self.degree[ranked] > 0]
        periods = np.array(self.periods)
        for side in (ranked[ranked < self.first_side], ranked[ranked >= self.first_side]):
            block = (
                np.arange(len(side)) * max(1, len(side) // EXCHANGING_NODES) // max(len(side), 1)
            )
            donors = side[np.lexsort((rng.random(len(side)), block))]
            so_far = periods[donors].cumsum(axis=1) * self.degree[side, None]
            offset = rng.integers(self.degree[donors])[:, None]
            periods[side] = np.diff((so_far + offset) // self.degree[donors, None], prepend=0)
        return replace(self, periods=periods)

    def turns(self, rng: np.random.Generator) -> np.ndarray:
        """Return the order in which nodes act: the most clustered first, and otherwise by degree.

        A clique is thus built while its members still have stubs. Closed groups act one after
        another, so that a leftover stub finds a partner nearby.
        """
        ranked = self.by_degree(rng)
        tier = np.digitize(self.clustering[ranked], [HIGH_CLUSTERING, 1])
        return ranked[np.lexsort((self.group[ranked] * self.is_closed, -tier))]

    def due(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Return each stub's node, shuffled within its period, and the index where periods end."""
        by_period = () if self.periods is None else self.periods.T
        owners = [rng.permutation(np.arange(self.n).repeat(counts)) for counts in by_period]
        ends = np.cumsum([*map(len, owners)], dtype=np.int64)
        return np.concatenate([ends[:0], *owners]), ends

    def by_degree(self, rng: np.random.Generator) -> np.ndarray:
        """Return the nodes by falling degree, with ties broken at random."""
        shuffled = rng.permutation(self.n)
        return shuffled[np.argsort(-self.degree[shuffled], kind="stable")]


def communities(graph: Graph, rng: np.random.Generator) -> tuple[np.ndarray, bool]:
    """Return the Louvain communities, and whether their modularity is clearly above chance."""
    community, modularity = louvain(graph.adjacency(), rng)
    by_chance = louvain(configuration_model(graph, rng).adjacency(), rng)[1]
    return community, modularity > by_chance + MODULARITY_MARGIN


def _groups(graph: Graph, target_size: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Make each large community a group, and pool the small ones, which samples would copy.

    There is one pool for each range of component sizes.
    """
    community, are_real = communities(graph, rng)
    sizes = np.bincount(community)
    kept = np.argsort(-sizes, kind="stable")[:MOST_COMMUNITIES]
    kept = kept[(sizes[kept] >= SMALLEST_COMMUNITY) & are_real]
    pool = -1 - np.ceil(2 * np.log2(target_size)).astype(np.int64)
    return np.where(np.isin(community, kept), community, pool)


def _two_colours(graph: Graph) -> np.ndarray | None:
    """Return a 2-colouring of the nodes, or None if the graph has an odd cycle or is a forest.

    A forest's samples stay forests without colours, which would only raise their edge overlap.
    """
    adjacency = graph.adjacency()
    count, component = connected_components(adjacency, connection="strong")
    if graph.m == graph.n - count:
        return None
    by_degree = np.argsort(-graph.degrees, stable=True)
    roots = by_degree[np.unique(component[by_degree], return_index=True)[1]]
    side = dijkstra(adjacency, indices=roots, unweighted=True, min_only=True).astype(np.int64) % 2
    return None if np.equal(*side[graph.edges].T).any() else side


def _links(graph: Graph, group: np.ndarray) -> np.ndarray:
    links = np.zeros((group.max() + 1,) * 2)
    np.add.at(links, tuple(group[graph.edges].T), 1)
    return links + links.T


def _periods(graph: Graph) -> np.ndarray:
    """Count each node's stubs in each period. All periods have the same number of edges."""
    period = (np.arange(graph.m) * PERIODS // graph.m).repeat(2)
    cells = graph.edges_in_order().ravel() * PERIODS + period
    return np.bincount(cells, minlength=graph.n * PERIODS).reshape(graph.n, PERIODS)
