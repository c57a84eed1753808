"""The best-scoring non-edges, found without an n x n matrix."""

import math

import numpy as np
from numba import njit

from graph_data.graph import Graph, simple_edges
from graph_data.splits import could_link, count_non_edges, sample_non_edges
from rllib_models.links.paths import HUB_DEGREE, spread
from rllib_models.links.scorer import Scorer, score_pairs

BUDGET = 600_000
"""Pairs that a search may score, at least. A graph with no more non-edges has all scored."""
PAIRS_PER_NODE, PAIRS_PER_RESULT = 20, 10
PEERS = 24
"""How many of a node's likest nodes suggest their own neighbours to it."""


def top_links(scorer: Scorer, count: int, budget: int = BUDGET) -> tuple[np.ndarray, np.ndarray]:
    """The `count` best non-edges of a shortlist, best first, and their scores."""
    graph, rng = scorer.graph, np.random.default_rng(0)
    budget = max(budget, PAIRS_PER_NODE * graph.n, PAIRS_PER_RESULT * count)
    available = count_non_edges(graph)
    if available <= budget:
        pairs = sample_non_edges(graph, available, rng)
    else:
        pairs = np.concatenate([shortlist(graph, budget), scorer.hints()])
        # Random pairs make sure that there are enough.
        pairs = np.concatenate(
            [pairs[could_link(graph, pairs)], sample_non_edges(graph, count, rng)]
        )
    return _best(scorer, simple_edges(pairs, graph.n), count)


def top_partners(scorer: Scorer, node: int, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The `count` best non-edges of one node, out of all of them."""
    others = np.arange(scorer.graph.n)
    pairs = np.stack([np.full_like(others, node), others], axis=1)
    return _best(scorer, pairs[could_link(scorer.graph, pairs)], count)


def _best(scorer: Scorer, pairs: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    scores = score_pairs(scorer, pairs)
    order = np.argsort(-scores, kind="stable")[:count]
    return pairs[order], scores[order]


def shortlist(graph: Graph, budget: int) -> np.ndarray:
    """About `budget` promising pairs: near ones for every node, and all among the largest nodes."""
    adjacency = graph.adjacency()
    share = graph.degrees + graph.degrees.mean()
    quota = np.ceil(0.5 * budget * share / share.sum()).astype(np.int64)
    near = _near_pairs(adjacency.indptr, adjacency.indices, np.minimum(quota, graph.n))
    largest = np.argsort(-graph.degrees, kind="stable")[: math.isqrt(budget // 4)]
    return np.concatenate([near, largest[np.stack(np.triu_indices(len(largest), 1), axis=1)]])


@njit(cache=True)
def _largest(nodes: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    return nodes if len(nodes) <= count else nodes[np.argsort(-values)[:count]]


@njit(cache=True)
def _near_pairs(indptr: np.ndarray, indices: np.ndarray, quota: np.ndarray) -> np.ndarray:
    """For each node, a quota of partners by shared neighbours and a quota by its peers' votes."""
    n = len(quota)
    degrees = indptr[1:] - indptr[:-1]
    two_step, touched = np.zeros((n, 3), np.float32), np.empty(n, np.int64)
    votes, voted = np.zeros(n), np.empty(n, np.int64)
    barred_for = np.full(n, -1)
    pairs = np.empty((2 * quota.sum(), 2), np.int64)
    made = reached = 0
    for node in range(n):
        barred_for[node] = node
        barred_for[indices[indptr[node] : indptr[node + 1]]] = node
        reached = spread(indptr, indices, node, two_step, touched, reached)
        near = touched[:reached]

        others = near[(near != node) & (degrees[near] <= HUB_DEGREE)]
        suggested = 0
        for peer in _largest(others, two_step[others, 2] / np.sqrt(degrees[others]), PEERS):
            for partner in indices[indptr[peer] : indptr[peer + 1]]:
                if barred_for[partner] != node:
                    if votes[partner] == 0:
                        voted[suggested] = partner
                        suggested += 1
                    votes[partner] += two_step[peer, 2] ** 2 / degrees[peer]
        by_votes = _largest(voted[:suggested], votes[voted[:suggested]], quota[node])
        votes[voted[:suggested]] = 0

        near = near[barred_for[near] != node]
        by_sharing = _largest(near, two_step[near, 1], quota[node])
        for partner in np.concatenate((by_sharing, by_votes)):
            pairs[made, 0], pairs[made, 1] = node, partner
            made += 1
    return pairs[:made]
