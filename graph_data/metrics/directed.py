"""Statistics of directed graphs: reciprocity, the triad census and epidemic outbreak size."""

from functools import cache
from itertools import combinations, product

import networkx as nx
import numpy as np
import scipy.sparse as sp

from graphopt.graph_data.graph import Graph
from graphopt.graph_data.metrics.counting import list_triangles, triangles_per_node

UP, DOWN, MUTUAL = range(3)
"""An edge's direction: from its smaller node to its larger, the reverse, or both."""
REVERSED = np.array([DOWN, UP, MUTUAL])
OPEN_TRIADS = {
    (UP, UP): "021D",
    (DOWN, DOWN): "021U",
    (UP, DOWN): "021C",
    (DOWN, MUTUAL): "111D",
    (UP, MUTUAL): "111U",
    (MUTUAL, MUTUAL): "201",
}
"""Triad types by the directions of two edges, seen from their shared node (`UP` is outwards)."""
CLOSED_TRIADS = ("030T", "030C", "120D", "120U", "120C", "210", "300")
MOST_TRIANGLES = 2_000_000
SEEDED_SHARE, REPRODUCTION = 0.01, 2.0
OUTBREAK_EDGES, FEWEST_OUTBREAKS, MOST_OUTBREAKS = 4_000_000, 3, 200


def directions(graph: Graph) -> np.ndarray:
    """Return `UP`, `DOWN` or `MUTUAL` for each of `graph.edges`."""
    pairs = graph.links.pairs
    ways = np.bincount(graph.edge_numbers(pairs), 1 + (pairs[:, 0] > pairs[:, 1]), graph.m)
    return ways.astype(np.int64) - 1


def degrees_by_direction(graph: Graph, way: np.ndarray) -> np.ndarray:
    """Count each node's out-only, in-only and mutual edges, shape (n, 3), by directions `way`."""
    cells = 3 * graph.edges + np.stack([way, REVERSED[way]], axis=1)
    return np.bincount(cells.ravel(), minlength=3 * graph.n).reshape(graph.n, 3)


def reciprocity(graph: Graph) -> float:
    """Return the share of directed edges whose reverse is also an edge."""
    return 2 - 2 * graph.m / len(graph.links)


@cache
def closed_types() -> np.ndarray:
    """Return the CLOSED_TRIADS index of nodes a < b < c, by the directions of ab, ac and bc."""
    types = np.zeros((3, 3, 3), np.int64)
    for ways in product(range(3), repeat=3):
        triad = nx.DiGraph()
        for (u, v), way in zip(combinations("abc", 2), ways, strict=True):
            triad.add_edges_from([(u, v)] * (way != DOWN) + [(v, u)] * (way != UP))
        types[ways] = CLOSED_TRIADS.index(nx.triad_type(triad))
    return types


def sample_triangles(graph: Graph) -> tuple[np.ndarray, int]:
    """Sample triangles. Return the indices of their edges ab, ac and bc, and the stride."""
    adjacency = graph.adjacency()
    count = triangles_per_node(adjacency.indptr, adjacency.indices).sum() // 3
    stride = int(count // MOST_TRIANGLES + 1)
    corners = np.sort(list_triangles(adjacency.indptr, adjacency.indices, count, stride), axis=1)
    sides = [graph.edge_numbers(corners[:, ends]) for ends in ([0, 1], [0, 2], [1, 2])]
    return np.stack(sides, axis=1).astype(np.int32), stride


def closed_census(triangles: np.ndarray, way: np.ndarray) -> np.ndarray:
    """Count the `triangles` of each type in CLOSED_TRIADS, given the edge directions `way`."""
    return np.bincount(closed_types()[tuple(way[triangles].T)], minlength=len(CLOSED_TRIADS))


def triad_census(graph: Graph) -> dict[str, float]:
    """Count the connected triads of each type. Above two million triangles, this is an estimate."""
    way, (triangles, stride) = directions(graph), sample_triangles(graph)
    degrees = degrees_by_direction(graph, way).astype(float)
    wedges = degrees.T @ degrees - np.diag(degrees.sum(axis=0))
    ab, ac, bc = way[triangles].T
    for first, second in ((ab, ac), (REVERSED[ab], bc), (REVERSED[ac], REVERSED[bc])):
        closed = stride * np.bincount(3 * first + second, minlength=9).reshape(3, 3)
        wedges -= closed + closed.T
    census = {name: wedges[a, b] / (1 + (a == b)) for (a, b), name in OPEN_TRIADS.items()}
    return census | dict(zip(CLOSED_TRIADS, stride * closed_census(triangles, way), strict=True))


def infection_probability(graph: Graph) -> float:
    """Return the infection probability per edge at which an early case causes about two more."""
    out, into = (np.bincount(end, minlength=graph.n) for end in graph.links.pairs.T)
    return float(min(REPRODUCTION * len(graph.links) / max(int(out @ into), 1), 1))


def outbreak_size(graph: Graph, chance: float) -> float:
    """Return the mean size of an SIR outbreak that starts at 1% of nodes and follows directions."""
    rng, pairs, n = np.random.default_rng(0), graph.links.pairs, graph.n
    sizes = []
    for _ in range(int(np.clip(OUTBREAK_EDGES // len(pairs), FEWEST_OUTBREAKS, MOST_OUTBREAKS))):
        live = pairs[rng.random(len(pairs)) < chance].astype(np.int32)
        spread = sp.csr_array((np.ones(len(live)), tuple(live.T)), (n, n))
        seeds = rng.choice(n, int(np.ceil(SEEDED_SHARE * n)), replace=False)
        hops = sp.csgraph.dijkstra(spread, indices=seeds, unweighted=True, min_only=True)
        sizes.append(np.isfinite(hops).sum())
    return float(np.mean(sizes))
