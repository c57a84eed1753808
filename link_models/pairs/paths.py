"""Compiled counts of the short paths between pairs of nodes, on CSR adjacency arrays."""

import numpy as np
from numba import njit

HUB_DEGREE = 1024  # Longer paths avoid nodes above this degree, which bounds the work per pair.
LIST_PAIRS = 32  # With this many pairs from one node, it is faster to index that node once.
SEARCH_LIMIT = 2000  # The most edges that one shortest-path search may scan.

SHARED_COLUMNS = ("common", "allocation", "damped", "three_paths", "three_walk", "three_damped")
DIRECTED_COLUMNS = (
    "best_similarity",
    "similarity",
    "sharp_similarity",
    "reached",
    "embedded",
    "best_embedded",
    "best_allocation",
)
COLUMNS = SHARED_COLUMNS + DIRECTED_COLUMNS
COMMON, ALLOCATION, DAMPED, THREE_PATHS, THREE_WALK, THREE_DAMPED = range(6)
BEST_SIMILARITY, SIMILARITY, SHARP_SIMILARITY, REACHED = range(6, 10)
EMBEDDED, BEST_EMBEDDED, BEST_ALLOCATION = range(10, 13)


@njit(cache=True)
def count_two_paths(
    indptr: np.ndarray,
    indices: np.ndarray,
    source: int,
    two_step: np.ndarray,
    touched: np.ndarray,
    stale: int,
) -> int:
    """Write the source's 2-path counts, in three weightings, to `two_step`.

    Return the number of nodes reached, which are listed in `touched`. On entry, the first `stale`
    nodes of `touched` are those of the previous call, and their counts are cleared.
    """
    for node in touched[:stale]:
        two_step[node, 0] = two_step[node, 1] = two_step[node, 2] = 0
    count = 0
    for middle in indices[indptr[source] : indptr[source + 1]]:
        degree = indptr[middle + 1] - indptr[middle]
        if degree > HUB_DEGREE:
            continue
        share, damped = np.float32(1 / degree), np.float32(degree**-0.5)
        for end in indices[indptr[middle] : indptr[middle + 1]]:
            if two_step[end, 0] == 0:
                touched[count] = end
                count += 1
            two_step[end, 0] += 1
            two_step[end, 1] += share
            two_step[end, 2] += damped
    return count


@njit(cache=True, fastmath=True)
def _gather(
    neighbours: np.ndarray,
    degrees: np.ndarray,
    source: int,
    neighbour_of: np.ndarray,
    two_step: np.ndarray,
    row: np.ndarray,
) -> None:
    """Fill one row of `COLUMNS` from the target's neighbours, subsampling those of a hub."""
    stride = 1 + max(len(neighbours) - 1, 0) // HUB_DEGREE
    for node in neighbours[::stride]:
        degree, shared = degrees[node], two_step[node, 0]
        if neighbour_of[node] == source:
            embedded = shared / min(degree, degrees[source])
            row[COMMON] += stride
            row[ALLOCATION] += stride / degree
            row[DAMPED] += stride / np.sqrt(degree)
            row[EMBEDDED] += stride * embedded
            row[BEST_EMBEDDED] = max(row[BEST_EMBEDDED], embedded)
        if shared == 0 or node == source:
            continue
        similarity = shared / (degree + degrees[source] - shared)
        row[BEST_SIMILARITY] = max(row[BEST_SIMILARITY], similarity)
        row[SIMILARITY] += stride * similarity
        row[SHARP_SIMILARITY] += stride * similarity**3
        row[REACHED] += stride
        row[BEST_ALLOCATION] = max(row[BEST_ALLOCATION], two_step[node, 1])
        if degree <= HUB_DEGREE:
            row[THREE_PATHS] += stride * shared
            row[THREE_WALK] += stride * two_step[node, 1] / degree
            row[THREE_DAMPED] += stride * two_step[node, 2] / np.sqrt(degree)


def path_counts(indptr: np.ndarray, indices: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """Return the `COLUMNS` of each pair from its first node and from its second: (2, pairs, 13).

    The shared columns count 2- and 3-paths, with inner nodes weighted by 1, 1/degree and
    1/sqrt(degree). The directed ones measure how similar the far node's neighbours are to the near.
    """
    tables = np.zeros((2, len(pairs), len(COLUMNS)), np.float32)
    degrees, (first, second) = np.diff(indptr).astype(np.float32), np.ascontiguousarray(pairs.T)
    order = np.argsort(first)
    _count(indptr, indices, degrees, first, second, order, tables[0])
    is_listed = np.bincount(first)[first] >= LIST_PAIRS
    _count_towards(indptr, indices, degrees, second, first, order[is_listed[order]], tables[1])
    others = np.flatnonzero(~is_listed)
    _count(indptr, indices, degrees, second, first, others[second[others].argsort()], tables[1])
    return tables


@njit(cache=True, nogil=True)
def _count(
    indptr: np.ndarray,
    indices: np.ndarray,
    degrees: np.ndarray,
    sources: np.ndarray,
    targets: np.ndarray,
    order: np.ndarray,
    table: np.ndarray,
) -> None:
    """Fill `table`. `order` groups the pairs by source, so each source is expanded once."""
    n = (len(indptr) - 1) * (len(order) > 0)
    two_step = np.zeros((n, 3), np.float32)
    touched = np.empty(n, np.int64)
    neighbour_of = np.full(n, -1, np.int32)
    source, count = np.int64(-1), np.int64(0)
    for pair in order:
        if sources[pair] != source:
            source = sources[pair]
            for node in indices[indptr[source] : indptr[source + 1]]:
                neighbour_of[node] = source
            count = count_two_paths(indptr, indices, source, two_step, touched, count)
        neighbours = indices[indptr[targets[pair]] : indptr[targets[pair] + 1]]
        _gather(neighbours, degrees, source, neighbour_of, two_step, table[pair])


@njit(cache=True, nogil=True)
def _count_towards(
    indptr: np.ndarray,
    indices: np.ndarray,
    degrees: np.ndarray,
    sources: np.ndarray,
    targets: np.ndarray,
    order: np.ndarray,
    table: np.ndarray,
) -> None:
    """Like `_count`, for pairs that `order` groups by target, as in one node's list.

    Only the 2-paths that end at the target's neighbours matter. Their last edges are indexed once
    for each target, in a linked list for each middle node, so no source is expanded.
    """
    n = (len(indptr) - 1) * (len(order) > 0)
    two_step, neighbour_of = np.zeros((n, 3), np.float32), np.full(n, -1, np.int32)
    last, indexed_for = np.empty(n, np.int32), np.full(n, -1, np.int32)
    target, entries = -1, np.empty((0, 2), np.int32)
    for pair in order:
        source, neighbours = (
            sources[pair],
            indices[indptr[targets[pair]] : indptr[targets[pair] + 1]],
        )
        ends = neighbours[:: 1 + max(len(neighbours) - 1, 0) // HUB_DEGREE]
        if targets[pair] != target:
            target, count = targets[pair], 0
            entries = np.empty(((indptr[ends + 1] - indptr[ends]).sum(), 2), np.int32)
            for end in ends:
                for middle in indices[indptr[end] : indptr[end + 1]]:
                    entries[count, 0] = end
                    entries[count, 1] = last[middle] if indexed_for[middle] == target else -1
                    last[middle], indexed_for[middle] = count, target
                    count += 1
        for end in ends:
            two_step[end, 0] = two_step[end, 1] = two_step[end, 2] = 0
        for middle in indices[indptr[source] : indptr[source + 1]]:
            neighbour_of[middle] = source
            degree = indptr[middle + 1] - indptr[middle]
            if degree <= HUB_DEGREE and indexed_for[middle] == target:
                share, damped, at = np.float32(1 / degree), np.float32(degree**-0.5), last[middle]
                while at >= 0:
                    end, at = entries[at, 0], entries[at, 1]
                    two_step[end, 0] += 1
                    two_step[end, 1] += share
                    two_step[end, 2] += damped
        _gather(neighbours, degrees, source, neighbour_of, two_step, table[pair])


@njit(cache=True)
def shortest_paths(indptr: np.ndarray, indices: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """Return each pair's distance, and the probability that a walk follows a shortest path.

    The search is bidirectional. If it gives up, the probability is 0 and the distance is a lower
    bound.
    """
    n = (len(indptr) - 1) * (len(pairs) > 0)
    result = np.zeros((len(pairs), 2), np.float32)
    seen_by = np.full((2, n), -1, np.int32)
    depth = np.zeros((2, n), np.int32)
    weight = np.zeros((2, n), np.float32)
    queue = np.empty((2, n), np.int32)
    head, tail, frontier_edges = np.zeros(2, np.int64), np.zeros(2, np.int64), np.zeros(2, np.int64)
    for pair in range(len(pairs)):
        for side in range(2):
            node = pairs[pair, side]
            seen_by[side, node], depth[side, node], weight[side, node] = pair, 0, 1
            queue[side, 0], head[side], tail[side] = node, 0, 1
            frontier_edges[side] = indptr[node + 1] - indptr[node]
        distance, scanned, probability = 0, 0, 0.0
        while probability == 0:
            side = 0 if frontier_edges[0] <= frontier_edges[1] else 1
            scanned += frontier_edges[side]
            distance += 1
            if frontier_edges[side] == 0 or scanned > SEARCH_LIMIT:
                break
            frontier = queue[side, head[side] : tail[side]]
            head[side], frontier_edges[side] = tail[side], 0
            for node in frontier:
                for onward in indices[indptr[node] : indptr[node + 1]]:
                    if seen_by[1 - side, onward] == pair:
                        probability += weight[side, node] * weight[1 - side, onward]
                    degree = indptr[onward + 1] - indptr[onward]
                    if seen_by[side, onward] != pair:
                        seen_by[side, onward], weight[side, onward] = pair, 0
                        depth[side, onward] = distance
                        queue[side, tail[side]] = onward
                        tail[side] += 1
                        frontier_edges[side] += degree
                    if depth[side, onward] == distance:
                        weight[side, onward] += weight[side, node] / degree
        result[pair, 0], result[pair, 1] = distance, probability
    return result
