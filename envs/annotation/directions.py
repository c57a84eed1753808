"""Point a sample's edges, by Gibbs sampling.

Each node is pulled ever harder to its numbers of outgoing, incoming and mutual edges. A weight for
each direction and each closed triad type is adjusted, after each sweep, against its miss.
"""

import numpy as np
from numba import njit

from graphopt.common.arrays import Arrays
from graphopt.graph_data.edge_rows import EdgeRows
from graphopt.graph_data.graph import Graph
from graphopt.graph_data.metrics.directed import (
    DOWN,
    MUTUAL,
    TURNED,
    UP,
    closed_census,
    closed_types,
    degrees_by_direction,
    directions,
    some_triangles,
)

PULLS = np.geomspace(0.1, 4, 40)
TRIAD_RATE, MOST_TRIAD_WEIGHT = 0.4, 4.0


def fit_directions(graph: Graph) -> Arrays:
    way = directions(graph)
    census = closed_census(some_triangles(graph)[0], way) + 0.1
    return {"mutual": np.mean(way == MUTUAL, keepdims=True), "triads": census / census.sum()}


def oriented(
    graph: Graph, model: Arrays, mutual: np.ndarray, outgoing: np.ndarray, rng: np.random.Generator
) -> EdgeRows:
    """`mutual` and `outgoing` are the nodes' traits."""
    share, edges = float(model["mutual"][0]), graph.edges
    mutual = _rescaled(mutual, graph.degrees, share)
    outgoing = _rescaled(outgoing, graph.degrees * (1 - mutual), 0.5)
    shares = np.stack([(1 - mutual) * outgoing, (1 - mutual) * (1 - outgoing), mutual], axis=1)
    usual = np.array([1 - share, 1 - share, 2 * share]) / 2
    leaning = np.log(shares + 0.01 * usual + 1e-12)
    prior = leaning[edges[:, 0]] + leaning[edges[:, 1]][:, TURNED] - np.log(usual + 1e-12)
    way = np.argmax(prior + rng.gumbel(size=prior.shape), axis=1)

    triangles = some_triangles(graph)[0]
    by_edge = triangles.ravel().argsort(stable=True)
    starts = np.searchsorted(triangles.ravel()[by_edge], np.arange(graph.m + 1))
    around = triangles[by_edge // 3]
    excess = degrees_by_direction(graph, way) - shares * graph.degrees[:, None]
    triad_weights = np.zeros(len(model["triads"]))
    for pull in PULLS:
        stiffness = pull / np.sqrt(1 + shares * graph.degrees[:, None])
        logits, table = prior + rng.gumbel(size=prior.shape), triad_weights[closed_types()]
        _sweep(
            edges, way, rng.permutation(graph.m), logits, excess, stiffness, around, starts, table
        )
        misses = (model["triads"] * len(triangles) + 1) / (closed_census(triangles, way) + 1)
        triad_weights += TRIAD_RATE * np.log(misses).clip(-1, 1)
        triad_weights = triad_weights.clip(-MOST_TRIAD_WEIGHT, MOST_TRIAD_WEIGHT)
        prior[:, MUTUAL] += 3 * np.log((share * graph.m + 1) / (np.sum(way == MUTUAL) + 1)).clip(
            -0.3, 0.3
        )
    return EdgeRows(np.vstack([edges[way != DOWN], edges[way != UP, ::-1]]), directed=True)


def _rescaled(shares: np.ndarray, weights: np.ndarray, mean: float) -> np.ndarray:
    """With their odds multiplied so as to have that weighted mean. 0 and 1 stay."""
    for _ in range(20):
        now = shares @ weights / max(weights.sum(), 1e-9)
        factor = (mean + 1e-9) * (1 - now + 1e-9) / ((now + 1e-9) * (1 - mean + 1e-9))
        shares = factor * shares / (1 - shares + factor * shares)
    return shares


@njit(cache=True, nogil=True)
def _sweep(
    edges: np.ndarray,
    way: np.ndarray,
    order: np.ndarray,
    logits: np.ndarray,
    excess: np.ndarray,
    stiffness: np.ndarray,
    around: np.ndarray,
    starts: np.ndarray,
    table: np.ndarray,
) -> None:
    """Draw each edge's direction again. The `logits` come with Gumbel noise."""
    for e in order:
        u, v = edges[e]
        excess[u, way[e]] -= 1
        excess[v, TURNED[way[e]]] -= 1
        best, chosen = -np.inf, 0
        for option in range(3):
            way[e], triads, back = option, 0.0, TURNED[option]
            for i in range(starts[e], starts[e + 1]):
                triads += table[way[around[i, 0]], way[around[i, 1]], way[around[i, 2]]]
            logit = logits[e, option] + triads / np.sqrt(1 + starts[e + 1] - starts[e])
            logit -= stiffness[u, option] * (2 * excess[u, option] + 1)
            logit -= stiffness[v, back] * (2 * excess[v, back] + 1)
            if logit > best:
                best, chosen = logit, option
        way[e] = chosen
        excess[u, chosen] += 1
        excess[v, TURNED[chosen]] += 1
