"""Move drawn rows of attributes among a sample's nodes, until they mix as the observed ones do.

Nodes of like degree on one side swap rows, by the Metropolis rule. After each sweep, an attribute's
weight is adjusted against its miss. No edge changes.
"""

import numpy as np
from numba import njit

from graphopt.graph_data.attributes import Attribute, encoded, mixing
from graphopt.graph_data.graph import Graph

SWEPT_EDGES, FEWEST_SWEEPS, MOST_SWEEPS = 10_000_000, 30, 400
RATE, MOST_WEIGHT = 250.0, 8.0


def placed(
    graph: Graph, attributes: list[Attribute], wanted: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """The node whose row each node takes. Categories come first; `wanted` is their `mixing`."""
    by_degree = np.lexsort((rng.random(graph.n), -graph.degrees, graph.side))
    side = graph.side[by_degree]
    band = 100 * side + (2 * np.log2(np.arange(graph.n) - side * graph.first_side + 16)).astype(int)
    first, end = np.searchsorted(band, band), np.searchsorted(band, band, "right")
    table, adjacency = encoded(attributes, graph.degrees), graph.adjacency()
    categories = sum(one.is_category for one in attributes)
    row, weights = np.arange(graph.n), np.zeros(len(attributes))
    # A weight that grew faster would freeze the rows in small patches, most of all if dense.
    sweeps = int(np.clip(SWEPT_EDGES // graph.m, FEWEST_SWEEPS, MOST_SWEEPS))
    rate = RATE * np.sqrt(graph.n / graph.m) / sweeps
    for _ in range(sweeps):
        edges = row[graph.edges]
        misses = np.nan_to_num(wanted - [mixing(one, edges) for one in attributes])
        weights = (weights + rate * misses.clip(-0.1, 0.1)).clip(-MOST_WEIGHT, MOST_WEIGHT)
        swaps = np.stack([by_degree, by_degree[rng.integers(first, end)]], axis=1)
        lists, slack = (adjacency.indptr, adjacency.indices), rng.exponential(size=graph.n)
        _sweep(*lists, table, categories, weights, row, rng.permutation(swaps), slack)
    return row


@njit(cache=True, nogil=True, fastmath=True)
def _sweep(
    indptr: np.ndarray,
    indices: np.ndarray,
    table: np.ndarray,
    categories: int,
    weights: np.ndarray,
    row: np.ndarray,
    swaps: np.ndarray,
    slack: np.ndarray,
) -> None:
    for i in range(len(swaps)):
        gain = 0.0
        for u, v in ((swaps[i, 0], swaps[i, 1]), (swaps[i, 1], swaps[i, 0])):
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
