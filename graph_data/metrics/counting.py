"""Compiled counts on a graph held as neighbour lists."""

import numpy as np
from numba import njit


@njit(cache=True, nogil=True)
def triangles_per_node(indptr: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """Each edge is followed from its end of larger degree, so hubs cost no more than they must."""
    n = len(indptr) - 1
    degree = np.diff(indptr)
    twice, mark = np.zeros(n, np.int64), np.full(n, -1)
    for u in range(n):
        mark[indices[indptr[u] : indptr[u + 1]]] = u
        for v in indices[indptr[u] : indptr[u + 1]]:
            if (degree[v], v) < (degree[u], u):
                common = 0
                for i in range(indptr[v], indptr[v + 1]):
                    common += mark[indices[i]] == u
                twice[u] += common
                twice[v] += common
    return twice // 2


@njit(cache=True, nogil=True)
def four_cycles(indptr: np.ndarray, indices: np.ndarray) -> int:
    """Count each 4-cycle once, from its node of largest degree (Chiba and Nishizeki)."""
    n = len(indptr) - 1
    rank = np.argsort(np.argsort(np.diff(indptr)))
    paths, owner, total = np.zeros(n, np.int64), np.full(n, -1), 0
    for u in range(n):
        for v in indices[indptr[u] : indptr[u + 1]]:
            if rank[v] > rank[u]:
                continue
            for i in range(indptr[v], indptr[v + 1]):
                w = indices[i]
                if rank[w] < rank[u]:
                    if owner[w] != u:
                        owner[w], paths[w] = u, 0
                    total += paths[w]
                    paths[w] += 1
    return total


@njit(cache=True, nogil=True)
def core_numbers(indptr: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """Peel off the nodes of degree at most k, for k = 0, 1, 2 and so on."""
    n = len(indptr) - 1
    degree = np.diff(indptr).astype(np.int64)
    core, stack, left = np.full(n, -1), np.empty(n, np.int64), np.arange(n)
    while len(left):
        k = degree[left].min()
        peeled = left[degree[left] <= k]
        core[peeled], top = k, len(peeled)
        stack[:top] = peeled
        while top:
            top -= 1
            u = stack[top]
            for v in indices[indptr[u] : indptr[u + 1]]:
                degree[v] -= 1
                if core[v] < 0 and degree[v] <= k:
                    core[v], stack[top] = k, v
                    top += 1
        left = left[core[left] < 0]
    return core


@njit(cache=True, nogil=True)
def mean_distance(
    start: np.ndarray, degree: np.ndarray, neighbours: np.ndarray, sources: np.ndarray
) -> float:
    """Mean hops from the sources to the other nodes that they reach; 0 if there are none.

    Sixty-four searches run at once, one in each bit of a word.
    """
    n, one = len(degree), np.uint64(1)
    seen, wave, ahead = np.zeros(n, np.uint64), np.zeros(n, np.uint64), np.zeros(n, np.uint64)
    front, reached = np.empty(n, np.int32), np.empty(n, np.int32)
    total, pairs = 0.0, 0.0
    for first in range(0, len(sources), 64):
        seen[:] = 0
        size, hops = 0, 0
        for source in sources[first : first + 64]:
            seen[source] = wave[source] = one << np.uint64(size)
            front[size] = source
            size += 1
        while size:
            hops += 1
            found = 0
            for u in front[:size]:
                for i in range(start[u], start[u] + degree[u]):
                    v = neighbours[i]
                    new = wave[u] & ~seen[v]
                    if new:
                        if not ahead[v]:
                            reached[found] = v
                            found += 1
                        ahead[v] |= new
                        seen[v] |= new
            for v in reached[:found]:
                wave[v] = bits = ahead[v]
                ahead[v], count = 0, 0
                while bits:
                    bits &= bits - one
                    count += 1
                total += hops * count
                pairs += count
            front, reached, size = reached, front, found
    return total / max(pairs, 1.0)


@njit(cache=True, nogil=True)
def list_triangles(indptr: np.ndarray, indices: np.ndarray, count: int, stride: int) -> np.ndarray:
    """The nodes of one in every `stride` of the graph's `count` triangles."""
    degree, mark = np.diff(indptr), np.full(len(indptr), -1)
    found, seen = np.empty(((count + stride - 1) // stride, 3), np.int64), 0
    for u in range(len(degree)):
        mark[indices[indptr[u] : indptr[u + 1]]] = u
        for v in indices[indptr[u] : indptr[u + 1]]:
            if (degree[v], v) < (degree[u], u):
                for w in indices[indptr[v] : indptr[v + 1]]:
                    if mark[w] == u and (degree[w], w) < (degree[v], v):
                        row = seen // stride
                        found[row, 0], found[row, 1], found[row, 2] = u, v, w
                        seen += 1
    return found


@njit(cache=True, nogil=True)
def shared_neighbours(indptr: np.ndarray, indices: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """It is quickest where the pairs are grouped by their first node, and that is the larger."""
    counts, mark = np.zeros(len(pairs), np.int64), np.full(len(indptr), -1)
    for row in range(len(pairs)):
        u, v = pairs[row]
        if row == 0 or u != pairs[row - 1, 0]:
            mark[indices[indptr[u] : indptr[u + 1]]] = u
        for i in range(indptr[v], indptr[v + 1]):
            counts[row] += mark[indices[i]] == u
    return counts
