"""The tell-apart classifier: a classifier two-sample test on the nodes of two graphs.

Nothing that trains or selects a model may use it or its features, so it stays an independent test.
"""

from functools import partial
from typing import NamedTuple

import networkx as nx
import numpy as np
import scipy.sparse as sp
from numba import njit

from graphopt.common.threads import cores, in_threads
from graphopt.graph_data.graph import Graph
from graphopt.graph_data.metrics.communities import louvain
from graphopt.graph_data.metrics.counting import core_numbers

FOLDS, MOST_NODES = 4, 3000
WALK_STEPS, REACH_STEPS = 8, 3
BATCH = 64
"""The number of walks that are computed at once."""
MOST_EDGES = 2_000_000
"""A larger graph would take too long to test."""
NETWORKX_EDGES = 20_000
"""Larger graphs use our compiled Louvain for the folds, because NetworkX's scales badly."""


class Examples(NamedTuple):
    """The features and the cross-validation fold of each sampled node."""

    rows: np.ndarray
    fold: np.ndarray


def examples(graph: Graph, rng: np.random.Generator) -> Examples:
    """Sample non-isolated nodes, and describe each by neighbourhood features only."""
    linked = np.flatnonzero(graph.degrees)
    adjacency, degree = graph.adjacency()[linked][:, linked], graph.degrees[linked]
    nodes = rng.permutation(len(linked))[:MOST_NODES]
    step = sp.csr_array(sp.diags_array(1 / degree) @ adjacency)
    core = core_numbers(adjacency.indptr, adjacency.indices)
    around = np.stack([degree, core, step @ np.log1p(degree), step @ core], axis=1)
    walks = _walks(adjacency, nodes)
    return Examples(np.hstack([around[nodes], walks]), _folds(adjacency)[nodes])


def tell_apart(real: Graph, others: list[Graph]) -> list[float]:
    """Return the cross-validated AUC of `real` against each of `others`. 0.5 is chance.

    It is NaN if no fold holds nodes of both graphs, or if a graph has over `MOST_EDGES` edges.
    """
    if real.m > MOST_EDGES:
        return [np.nan] * len(others)
    rng = np.random.default_rng(0)
    ours, state, scores = examples(real, rng), rng.bit_generator.state, []
    for other in others:
        rng.bit_generator.state = state
        scores.append(_auc(ours, examples(other, rng)) if other.m <= MOST_EDGES else np.nan)
    return scores


def _auc(first: Examples, second: Examples) -> float:
    from sklearn.ensemble import HistGradientBoostingClassifier
    from sklearn.metrics import roc_auc_score

    rows, fold = (np.concatenate(part) for part in zip(first, second, strict=True))
    is_first, scores = np.arange(len(rows)) < len(first.rows), []
    for held in (fold == number for number in range(FOLDS)):
        if len(set(is_first[held])) == len(set(is_first[~held])) == 2:
            model = HistGradientBoostingClassifier(max_iter=60, max_depth=5, random_state=0)
            model.fit(rows[~held], is_first[~held])
            scores.append(roc_auc_score(is_first[held], model.decision_function(rows[held])))
    return float(np.mean(scores)) if scores else np.nan


def _walks(adjacency: sp.csr_array, nodes: np.ndarray) -> np.ndarray:
    """Return a random walk's return probability per step, then node counts within 1 to 3 hops."""
    shares = np.array_split(nodes, min(cores(), len(nodes)))
    walk = partial(_walk_kernel, adjacency.indptr, adjacency.indices, width=BATCH)
    return np.vstack(in_threads(walk, shares, 9 * BATCH * adjacency.shape[0])).astype(np.float32)


@njit(cache=True, nogil=True, fastmath=True)
def _walk_kernel(
    indptr: np.ndarray, indices: np.ndarray, nodes: np.ndarray, width: int
) -> np.ndarray:
    """Compute the features of `_walks`. A walk is reversible, so half of the steps are enough.

    The probability of being back at v after a + b steps is degree(v) times the sum over u of P_a(u)
    P_b(u) / degree(u). A row of `now` holds P(u) / degree(u) for each walk.
    """
    n, degree = len(indptr) - 1, indptr[1:] - indptr[:-1]
    found = np.zeros((len(nodes), WALK_STEPS + REACH_STEPS))
    now, ahead = np.zeros((n, width), np.float32), np.zeros((n, width), np.float32)
    seen, chance = np.zeros((n, width), np.uint8), np.zeros(width, np.float32)
    for first in range(0, len(nodes), width):
        start_nodes, rows = nodes[first : first + width], found[first : first + width]
        is_near, reach = np.zeros(n, np.bool_), np.ones(width, np.int32)
        for walk, home in enumerate(start_nodes):
            now[home, walk], seen[home, walk], is_near[home] = 1 / degree[home], 1, True
        for step in range(WALK_STEPS // 2):
            was_near, odd, even = is_near.copy(), np.zeros(width), np.zeros(width)
            for u in np.flatnonzero(was_near):
                for i in range(indptr[u], indptr[u + 1]):
                    is_near[indices[i]] = True
            for v in np.flatnonzero(is_near):
                chance[:] = 0
                for i in range(indptr[v], indptr[v + 1]):
                    if was_near[indices[i]]:
                        other = now[indices[i]]
                        for walk in range(width):
                            chance[walk] += other[walk]
                before, after, is_seen, share = now[v], ahead[v], seen[v], np.float32(1 / degree[v])
                for walk in range(width):
                    after[walk] = chance[walk] * share
                    odd[walk] += chance[walk] * before[walk]
                    even[walk] += chance[walk] * chance[walk] * share
                for walk in range(width if step < REACH_STEPS else 0):
                    reach[walk] += (chance[walk] > 0) & (is_seen[walk] == 0)
                    is_seen[walk] |= chance[walk] > 0
            now, ahead = ahead, now
            for walk, home in enumerate(start_nodes):
                rows[walk, 2 * step] = degree[home] * odd[walk]
                rows[walk, 2 * step + 1] = degree[home] * even[walk]
                if step < REACH_STEPS:
                    rows[walk, WALK_STEPS + step] = reach[walk]
        for v in np.flatnonzero(is_near):
            now[v], ahead[v], seen[v] = 0, 0, 0
    return found


def _folds(adjacency: sp.csr_array) -> np.ndarray:
    """Assign whole communities to folds, largest first, because neighbours resemble each other."""
    if adjacency.nnz <= 2 * NETWORKX_EDGES:
        found = nx.community.louvain_communities(nx.from_scipy_sparse_array(adjacency), seed=0)
        regions = [np.array(list(region)) for region in found]
    else:
        community = louvain(adjacency, np.random.default_rng(0))[0]
        regions = np.split(np.argsort(community), np.cumsum(np.bincount(community))[:-1])
    fold, sizes = np.zeros(adjacency.shape[0], int), np.zeros(FOLDS)
    for region in sorted(regions, key=len, reverse=True):
        fold[region] = smallest = sizes.argmin()
        sizes[smallest] += len(region)
    return fold
