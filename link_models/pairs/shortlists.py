"""Candidate partners for each node, from its neighbourhood."""

import numpy as np
import scipy.sparse as sp
from numba import njit

from graphopt.link_models.pairs.paths import HUB_DEGREE, count_two_paths

PEERS = 24
"""The number of most similar nodes whose neighbours become a node's candidates."""


def near_pairs(adjacency: sp.csr_array, quota: np.ndarray, is_partner: np.ndarray) -> np.ndarray:
    """Return `quota` pairs per node by common neighbours, and as many by similar nodes' links."""
    pairs = np.empty((2 * quota.sum(), 2), np.int64)
    return pairs[: _near_pairs(adjacency.indptr, adjacency.indices, quota, is_partner, pairs)]


@njit(cache=True)
def _largest(nodes: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    """Return the `count` nodes of largest value, in no particular order."""
    return nodes if len(nodes) <= count else nodes[np.argpartition(-values[nodes], count)[:count]]


@njit(cache=True)
def _near_pairs(
    indptr: np.ndarray,
    indices: np.ndarray,
    quota: np.ndarray,
    is_partner: np.ndarray,
    pairs: np.ndarray,
) -> int:
    """Write the candidate pairs to `pairs`, and return their number."""
    n = len(quota)
    two_step, touched = np.zeros((n, 3), np.float32), np.empty(n, np.int64)
    peers, near, voted = np.empty(n, np.int64), np.empty(n, np.int64), np.empty(n, np.int64)
    similarity, allocation, votes = np.zeros(n), np.zeros(n), np.zeros(n)
    excluded_for = np.full(n, -1)
    written = reached = np.int64(0)
    for node in np.flatnonzero(quota):
        excluded_for[node] = node
        for neighbour in indices[indptr[node] : indptr[node + 1]]:
            excluded_for[neighbour] = node
        reached = count_two_paths(indptr, indices, node, two_step, touched, reached)
        peer_count = near_count = voted_count = np.int64(0)
        for other in touched[:reached]:
            degree = indptr[other + 1] - indptr[other]
            similarity[other], allocation[other] = (
                two_step[other, 2] ** 2 / degree,
                two_step[other, 1],
            )
            if other != node and degree <= HUB_DEGREE:
                peers[peer_count] = other
                peer_count += 1
            if excluded_for[other] != node and is_partner[other]:
                near[near_count] = other
                near_count += 1

        for peer in _largest(peers[:peer_count], similarity, np.int64(PEERS)):
            for other in indices[indptr[peer] : indptr[peer + 1]]:
                if excluded_for[other] != node and is_partner[other]:
                    if votes[other] == 0:
                        voted[voted_count] = other
                        voted_count += 1
                    votes[other] += similarity[peer]

        for nodes, values in ((near[:near_count], allocation), (voted[:voted_count], votes)):
            for other in _largest(nodes, values, quota[node]):
                pairs[written, 0], pairs[written, 1] = node, other
                written += 1
        for other in voted[:voted_count]:
            votes[other] = 0
    return int(written)
