"""Compiled counting kernels. `indptr` and `indices` are those of a CSR adjacency matrix."""

import numpy as np
import scipy.sparse as sp
from numba import njit


@njit(cache=True, nogil=True)
def triangles_per_node(indptr: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """Count each node's triangles. Each edge scans its end of lower degree, to keep hubs cheap."""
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
    """Return each node's core number, by removing nodes of degree at most k for k = 0, 1, ..."""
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
    """Return the mean distance from `sources` to the nodes that they reach, or 0 if there are none.

    Node u's neighbours are `neighbours[start[u] : start[u] + degree[u]]`. Sixty-four breadth-first
    searches run at once, one in each bit of a word.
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
    """Return the three nodes of every `stride`-th of the graph's `count` triangles."""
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


def row_products(
    first: sp.csr_array, second: sp.csr_array, pairs: np.ndarray, weights: np.ndarray | None = None
) -> np.ndarray:
    """For each pair (u, v), return the inner product of row u of `first` and row v of `second`.

    With adjacency matrices this counts common neighbours, weighted by `weights`. Only the
    shorter row is scanned for each pair, which keeps hubs cheap.
    """
    weights = np.ones(first.shape[1]) if weights is None else weights
    ends, sums = pairs.astype(np.int64), np.zeros(len(pairs))
    lists = [
        (np.asarray(m.indptr, np.int64), np.asarray(m.indices, np.int64), np.asarray(m.data, float))
        for m in (first, second)
    ]
    longer_end = np.diff(first.indptr)[ends[:, 0]] < np.diff(second.indptr)[ends[:, 1]]
    for end in (0, 1):
        rows = np.flatnonzero(longer_end == end)
        rows = rows[ends[rows, end].argsort()]
        owners, others = ends[rows, end], ends[rows, 1 - end]
        sums[rows] = _grouped_products(lists[end], lists[1 - end], owners, others, weights)
    return sums


@njit(cache=True, nogil=True)
def _grouped_products(
    longer: tuple, shorter: tuple, owners: np.ndarray, others: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Multiply CSR rows. A row of `longer` is made dense once for all its consecutive pairs."""
    (starts, columns, values), (other_starts, other_columns, other_values) = longer, shorter
    sums, row, owner = np.zeros(len(owners)), np.zeros(len(weights)), np.full(len(weights), -1)
    for pair, u in enumerate(owners):
        if pair == 0 or u != owners[pair - 1]:
            for i in range(starts[u], starts[u + 1]):
                row[columns[i]], owner[columns[i]] = values[i] * weights[columns[i]], u
        for i in range(other_starts[others[pair]], other_starts[others[pair] + 1]):
            sums[pair] += (owner[other_columns[i]] == u) * row[other_columns[i]] * other_values[i]
    return sums
