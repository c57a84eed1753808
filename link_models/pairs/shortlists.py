"""Each node's promising partners, from its surroundings."""

import numpy as np
import scipy.sparse as sp
from numba import njit

from graphopt.link_models.pairs.paths import HUB_DEGREE, spread

PEERS = 24
"""How many of a node's likest nodes suggest their own neighbours to it."""


def near_pairs(adjacency: sp.csr_array, quota: np.ndarray, is_partner: np.ndarray) -> np.ndarray:
    """For each node, a quota of partners by shared neighbours and a quota by its peers' votes."""
    pairs = np.empty((2 * quota.sum(), 2), np.int64)
    return pairs[: _near_pairs(adjacency.indptr, adjacency.indices, quota, is_partner, pairs)]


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
    indptr: np.ndarray,
    indices: np.ndarray,
    quota: np.ndarray,
    is_partner: np.ndarray,
    pairs: np.ndarray,
) -> int:
    """Write them to `pairs`, and return their number."""
    n = len(quota)
    two_step, touched = np.zeros((n, 3), np.float32), np.empty(n, np.int64)
    peers, near, voted = np.empty(n, np.int64), np.empty(n, np.int64), np.empty(n, np.int64)
    likeness, sharing, votes = np.zeros(n), np.zeros(n), np.zeros(n)
    barred_for = np.full(n, -1)
    made = reached = np.int64(0)
    for node in np.flatnonzero(quota):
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
            if barred_for[other] != node and is_partner[other]:
                near[near_count] = other
                near_count += 1

        for peer in peers[: _keep_largest(peers, peer_count, likeness, np.int64(PEERS))]:
            for other in indices[indptr[peer] : indptr[peer + 1]]:
                if barred_for[other] != node and is_partner[other]:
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
