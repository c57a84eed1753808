"""Compiled Louvain community detection. NetworkX takes minutes on a few hundred thousand edges."""

import numpy as np
import scipy.sparse as sp
from numba import njit

MAX_SWEEPS = 12


def louvain(adjacency: sp.csr_array, rng: np.random.Generator) -> tuple[np.ndarray, float]:
    """Return each node's community in the symmetric `adjacency`, and the partition's modularity."""
    community = np.arange(adjacency.shape[0])
    level = sp.csr_array(adjacency, dtype=np.float64)
    while True:
        size = level.shape[0]
        indptr, indices = level.indptr.astype(np.int64), level.indices.astype(np.int64)
        moved = _move_nodes(indptr, indices, level.data, level.sum(axis=1), rng.permutation(size))
        names, moved = np.unique(moved, return_inverse=True)
        if len(names) == size:
            share = level.sum(axis=1) / level.sum()
            return community, float(level.trace() / level.sum() - share @ share)
        members = sp.csr_array((np.ones(size), (np.arange(size), moved)))
        community, level = moved[community], sp.csr_array(members.T @ level @ members)


@njit(cache=True, nogil=True)
def _move_nodes(
    indptr: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray,
    strength: np.ndarray,
    order: np.ndarray,
) -> np.ndarray:
    """Move each node to the neighbouring community that gains most, until none moves."""
    community, volume, total = np.arange(len(order)), strength.copy(), strength.sum()
    weight_to = np.zeros(len(order))
    for _ in range(MAX_SWEEPS):
        moves = 0
        for u in order:
            for i in range(indptr[u], indptr[u + 1]):
                if indices[i] != u:
                    weight_to[community[indices[i]]] += weights[i]
            best = home = community[u]
            volume[home] -= strength[u]
            best_gain = weight_to[home] - strength[u] * volume[home] / total + 1e-12
            for i in range(indptr[u], indptr[u + 1]):
                other = community[indices[i]]
                gain = weight_to[other] - strength[u] * volume[other] / total
                if gain > best_gain:
                    best, best_gain = other, gain
            for i in range(indptr[u], indptr[u + 1]):
                weight_to[community[indices[i]]] = 0.0
            community[u] = best
            volume[best] += strength[u]
            moves += best != home
        if moves == 0:
            break
    return community
