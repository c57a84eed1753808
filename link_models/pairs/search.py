"""The best-scoring non-edges, found without an n x n matrix."""

import math

import numpy as np
from numba import njit

from graphopt.graph_data.graph import Graph, simple_edges
from graphopt.graph_data.splits.edges import could_link, count_non_edges, sample_non_edges
from graphopt.link_models.pairs.paths import HUB_DEGREE, spread
from graphopt.link_models.pairs.scorer import Scorer, score_pairs

BUDGET = 200_000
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
    near = np.empty((2 * quota.sum(), 2), np.int64)
    near = near[: _near_pairs(adjacency.indptr, adjacency.indices, quota, near)]
    largest = np.argsort(-graph.degrees, kind="stable")[: math.isqrt(budget // 4)]
    return np.concatenate([near, largest[np.stack(np.triu_indices(len(largest), 1), axis=1)]])


@njit(cache=True)
def _keep_largest(nodes: np.ndarray, length: int, values: np.ndarray, count: int) -> int:
    """Of the first `length` nodes, move the `count` of largest value to the front (quickselect)."""
    low, high = 0, length - 1
    while low < count <= high:
        pivot, left, right = values[nodes[(low + high) // 2]], low, high
        while left <= right:
            while values[nodes[left]] > pivot:
                left += 1
            while values[nodes[right]] < pivot:
                right -= 1
            if left <= right:
                nodes[left], nodes[right] = nodes[right], nodes[left]
                left, right = left + 1, right - 1
        low, high = (low, right) if count <= right else (left, high)
    return min(length, count)


@njit(cache=True)
def _near_pairs(
    indptr: np.ndarray, indices: np.ndarray, quota: np.ndarray, pairs: np.ndarray
) -> int:
    """For each node, a quota of partners by shared neighbours and a quota by its peers' votes.

    They are written to `pairs`, and their number is returned.
    """
    n = len(quota)
    two_step, touched = np.zeros((n, 3), np.float32), np.empty(n, np.int64)
    peers, near, voted = np.empty(n, np.int64), np.empty(n, np.int64), np.empty(n, np.int64)
    likeness, sharing, votes = np.zeros(n), np.zeros(n), np.zeros(n)
    barred_for = np.full(n, -1)
    made = reached = np.int64(0)
    for node in range(n):
        barred_for[node] = node
        for neighbour in indices[indptr[node] : indptr[node + 1]]:
            barred_for[neighbour] = node
        reached = spread(indptr, indices, node, two_step, touched, reached)
        peer_count = near_count = voted_count = np.int64(0)
        for other in touched[:reached]:
            degree = indptr[other + 1] - indptr[other]
            likeness[other], sharing[other] = two_step[other, 2] ** 2 / degree, two_step[other, 1]
            if other != node and degree <= HUB_DEGREE:
                peers[peer_count] = other
                peer_count += 1
            if barred_for[other] != node:
                near[near_count] = other
                near_count += 1

        for peer in peers[: _keep_largest(peers, peer_count, likeness, np.int64(PEERS))]:
            for other in indices[indptr[peer] : indptr[peer + 1]]:
                if barred_for[other] != node:
                    if votes[other] == 0:
                        voted[voted_count] = other
                        voted_count += 1
                    votes[other] += likeness[peer]

        for nodes, length, values in ((near, near_count, sharing), (voted, voted_count, votes)):
            for other in nodes[: _keep_largest(nodes, length, values, quota[node])]:
                pairs[made, 0], pairs[made, 1] = node, other
                made += 1
        for other in voted[:voted_count]:
            votes[other] = 0
    return int(made)
