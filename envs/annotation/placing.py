"""Move drawn rows of attributes among a sample's nodes, until they mix as the observed ones do.

Alike rows start in one community. Nodes on one side then swap rows, by the Metropolis rule. After
each sweep, an attribute's weight is adjusted against its miss, and rows are held to the degree that
they were drawn for as hard as the mixing allows. No edge changes.
"""

import numpy as np
from numba import njit

from graphopt.graph_data.attributes import Attribute, encoded, mixing
from graphopt.graph_data.graph import Graph
from graphopt.graph_data.metrics.communities import louvain

SWEPT_EDGES, FEWEST_SWEEPS, MOST_SWEEPS = 10_000_000, 30, 400
RATE, FIRST_WEIGHT, MOST_WEIGHT = 250.0, 3.0, 8.0
CLEAR_MIXING, NEAR, SMOOTHING = 0.1, 0.015, 20
HOLDS, HOLD_RATE = (0.02, 50.0), 30.0


def placed(
    graph: Graph, attributes: list[Attribute], wanted: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """The node whose row each node takes. Categories come first; `wanted` is their `mixing`."""
    by_degree = np.lexsort((rng.random(graph.n), -graph.degrees, graph.side))
    low = np.searchsorted(graph.side, graph.side)
    high = np.searchsorted(graph.side, graph.side, "right")
    table, adjacency = encoded(attributes, graph.degrees), graph.adjacency()
    categories, size = sum(one.is_category for one in attributes), np.log1p(graph.degrees)
    row, misses = np.arange(graph.n), _misses(attributes, wanted, graph.edges)
    weights, hold = np.sqrt(graph.n / graph.m) * (misses > CLEAR_MIXING) * FIRST_WEIGHT, HOLDS[1]
    if weights.any():
        keys = _layout(graph, rng), _row_order(table, categories, misses)
        nodes, rows = (np.lexsort((key, graph.side)) for key in keys)
        row[nodes], hold = rows, HOLDS[0]
    # A weight that grew faster would freeze the rows in small patches, most of all if dense.
    sweeps = int(np.clip(SWEPT_EDGES // graph.m, FEWEST_SWEEPS, MOST_SWEEPS))
    rate, lists = RATE * np.sqrt(graph.n / graph.m) / sweeps, (adjacency.indptr, adjacency.indices)
    for _ in range(sweeps):
        misses = _misses(attributes, wanted, row[graph.edges])
        weights = (weights + rate * misses.clip(-0.1, 0.1)).clip(-MOST_WEIGHT, MOST_WEIGHT)
        hold = np.clip(hold * np.exp(np.sign(NEAR - misses.max()) * HOLD_RATE / sweeps), *HOLDS)
        # The partner is as likely to be a few ranks of degree away as many.
        reach = rng.choice([-1, 1], graph.n) * (high - low) ** rng.random(graph.n)
        other = low + (np.arange(graph.n) - low + reach.astype(np.int64)) % (high - low)
        swaps = rng.permutation(np.stack([by_degree, by_degree[other]], axis=1))
        slack = rng.exponential(size=graph.n)
        _sweep(*lists, table, categories, weights, np.sqrt(hold) * size, row, swaps, slack)
    return row


def _misses(attributes: list[Attribute], wanted: np.ndarray, edges: np.ndarray) -> np.ndarray:
    return np.nan_to_num(wanted - [mixing(one, edges) for one in attributes])


def _layout(graph: Graph, rng: np.random.Generator) -> np.ndarray:
    """Each node's place on a line, on which communities lie together and neighbours near."""
    adjacency, smooth = graph.adjacency(), rng.normal(size=graph.n)
    for _ in range(SMOOTHING):
        smooth = (smooth + adjacency @ smooth) / (1 + graph.degrees)
    return _ranks_by_group(louvain(adjacency, rng)[0], smooth)


def _row_order(table: np.ndarray, categories: int, misses: np.ndarray) -> np.ndarray:
    """Each row's place on a line, by the category and the number that are furthest from mixing."""
    number = np.zeros(len(table))
    if misses[categories:].max(initial=0) > CLEAR_MIXING:
        number = table[:, categories + misses[categories:].argmax()]
    if misses[:categories].max(initial=0) <= CLEAR_MIXING:
        return number
    return _ranks_by_group(table[:, misses[:categories].argmax()].astype(np.int64) + 1, number)


def _ranks_by_group(group: np.ndarray, values: np.ndarray) -> np.ndarray:
    means = np.bincount(group, values) / np.bincount(group).clip(1)
    return np.lexsort((values, group, means[group])).argsort()


@njit(cache=True, nogil=True, fastmath=True)
def _sweep(
    indptr: np.ndarray,
    indices: np.ndarray,
    table: np.ndarray,
    categories: int,
    weights: np.ndarray,
    size: np.ndarray,
    row: np.ndarray,
    swaps: np.ndarray,
    slack: np.ndarray,
) -> None:
    for i in range(len(swaps)):
        gain = 0.0
        for u, v in ((swaps[i, 0], swaps[i, 1]), (swaps[i, 1], swaps[i, 0])):
            gain += (size[u] - size[row[u]]) ** 2 - (size[u] - size[row[v]]) ** 2
            for w in indices[indptr[u] : indptr[u + 1]]:
                for j in range(len(weights) * (w != v)):
                    old, new, other = table[row[u], j], table[row[v], j], table[row[w], j]
                    if j >= categories:
                        gain += weights[j] * (np.sqrt(abs(old - other)) - np.sqrt(abs(new - other)))
                    elif other >= 0:
                        gain += weights[j] * (int(new == other) - int(old == other))
        if gain > -slack[i]:
            u, v = swaps[i]
            row[u], row[v] = row[v], row[u]
