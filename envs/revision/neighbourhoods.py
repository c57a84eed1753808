"""Compute what the reward reads: each node's neighbourhood features, and the graph's sums."""

import math

import numpy as np
from numba.np.unsafe.ndarray import to_fixed_tuple

from graphopt.envs.kernel.bookkeeping import compiled, entry_point, inlined
from graphopt.envs.kernel.features import log1p
from graphopt.envs.kernel.layout import Original
from graphopt.envs.revision.layout import (
    FEATURES,
    GRAPH_SUMS,
    HIDDEN,
    INPUTS,
    Adjacency,
    GraphSum,
    Input,
    Nodes,
    Objective,
)


@inlined
def describe_neighbours(adjacency: Adjacency, nodes: Nodes, v: int, row: np.ndarray) -> None:
    """Fill in the inputs of v that depend on its neighbours' degrees and groups."""
    degree, reach, leaves, same, own = nodes.degree[v], 0, 0, 0, 0
    logs = squares = inverse = largest = np.float32(0)
    for slot in range(adjacency.start[v], adjacency.start[v + 1]):
        w = adjacency.neighbour[slot]
        size, log_size = nodes.degree[w], nodes.log_degree[w]
        logs, squares, largest = logs + log_size, squares + log_size**2, max(largest, log_size)
        reach, inverse = reach + size, inverse + np.float32(1) / np.float32(size)
        leaves, same = leaves + (size == 1), same + (size == degree)
        own += nodes.group[w] == nodes.group[v]
    share = np.float32(1) / np.float32(degree)
    variance = max(squares * share - (logs * share) ** 2, np.float32(0))
    row[Input.LOG_DEGREE], row[Input.NEIGHBOURS_LOG_DEGREE] = nodes.log_degree[v], logs * share
    row[Input.SPREAD_OF_NEIGHBOURS_DEGREES] = math.sqrt(variance + np.float32(0.01))
    row[Input.LOG_SUM_OF_NEIGHBOURS_DEGREES] = log1p(reach)
    row[Input.LARGEST_NEIGHBOUR], row[Input.NEIGHBOURS_INVERSE_DEGREE] = largest, inverse * share
    row[Input.SHARE_OF_LEAVES], row[Input.SHARE_OF_SAME_DEGREE] = leaves * share, same * share
    row[Input.SHARE_IN_OWN_GROUP] = own * share


@inlined
def describe_cycles(degree: int, triangles: int, four_cycles: int, row: np.ndarray) -> None:
    """Fill in a node's inputs that depend on its cycles."""
    row[Input.CLUSTERING] = 2 * triangles / max(degree * (degree - 1.0), 1.0)
    row[Input.LOG_TRIANGLES], row[Input.LOG_FOUR_CYCLES] = log1p(triangles), log1p(four_cycles)


@inlined
def hidden_layer(weights: np.ndarray, row: np.ndarray) -> None:
    """Compute the hidden units from the inputs in `row`, and store them after the inputs."""
    inputs = to_fixed_tuple(row, INPUTS)  # Read first, or the compiler will not vectorise.
    for j in range(HIDDEN):
        value = weights[INPUTS * HIDDEN + j]
        for i in range(INPUTS):
            value += weights[i * HIDDEN + j] * inputs[i]
        row[INPUTS + j] = value / (np.float32(1) + abs(value))


@inlined
def add_edge_terms(
    nodes: Nodes, original: Original, u: int, v: int, sign: int, sums: np.ndarray
) -> None:
    """Add to `sums` the terms that depend only on an edge's two ends. Sign -1 subtracts them.

    The mean similarity of the ends is the share in one category, or a number's assortativity.
    """
    sums[GraphSum.DEGREE_PRODUCT] += sign * float(nodes.degree[u]) * nodes.degree[v]
    sums[GraphSum.WITHIN_GROUPS] += sign * (nodes.group[u] == nodes.group[v])
    if len(original.indptr):
        low, high = original.indptr[u], original.indptr[u + 1]
        while high - low > 1:
            middle = (low + high) // 2
            low, high = (middle, high) if original.indices[middle] <= v else (low, middle)
        sums[GraphSum.COPIES] += sign * (low < high and original.indices[low] == v)
    first = len(sums) - FEATURES - nodes.attributes.shape[1]
    for j in range(nodes.attributes.shape[1]):
        own, other = nodes.attributes[u, j], nodes.attributes[v, j]
        is_same = own == other and own >= 0
        alike = 1.0 * is_same if j < nodes.categories else 1 - (own - other) ** 2 / 2
        sums[first + j] += sign * alike


@inlined
def add_triangle(
    nodes: Nodes, u: int, v: int, w: int, period: int, sign: int, sums: np.ndarray
) -> None:
    """Add to `sums` a triangle that closes in this period. Sign -1 subtracts it."""
    rise, periods = nodes.early_gain, nodes.early_gain.shape[1] + 1
    sums[GraphSum.TRIANGLES] += sign
    sums[GRAPH_SUMS + period - 1] += sign
    for p in range(period - 1, periods - 1):
        sums[GRAPH_SUMS + periods + p] += sign * (rise[u, p] + rise[v, p] + rise[w, p])


@entry_point
def count_all(
    adjacency: Adjacency, nodes: Nodes, original: Original, objective: Objective, paths: np.ndarray
) -> None:
    """Compute every node's cycles and features, and all the sums. `paths` is working space.

    Each cycle is counted from its node of largest degree, which keeps hubs cheap.
    """
    start, neighbour, degree, sums = (
        adjacency.start,
        adjacency.neighbour,
        nodes.degree,
        objective.sums,
    )
    for u in range(len(degree)):
        for slot in range(start[u], start[u + 1]):
            paths[neighbour[slot], 1] = adjacency.period[adjacency.edge[slot]]
            if u < neighbour[slot]:
                add_edge_terms(nodes, original, u, neighbour[slot], 1, sums)
        for is_counted in (False, True):
            _walk_two_hops(adjacency, nodes, u, is_counted, paths, sums)
        for slot in range(start[u], start[u + 1]):
            v = neighbour[slot]
            paths[v, 1] = 0
            for onward in range(start[v], start[v + 1] * _is_below(degree, v, u)):
                paths[neighbour[onward], 0] = 0
    first = len(sums) - FEATURES
    for v in range(len(degree)):
        nodes.cycles[v, 1] //= 2
        if degree[v]:
            row = nodes.features[v]
            describe_neighbours(adjacency, nodes, v, row)
            describe_cycles(degree[v], nodes.cycles[v, 0], nodes.cycles[v, 1], row)
            hidden_layer(objective.weights, row)
            sums[GraphSum.CLUSTERING] += row[Input.CLUSTERING]
            sums[GraphSum.FOUR_CYCLES] += nodes.cycles[v, 1] / 4
            for j in range(FEATURES):
                sums[first + j] += row[j]


@inlined
def _is_below(degree: np.ndarray, v: int, u: int) -> bool:
    return bool(degree[v] < degree[u] or (degree[v] == degree[u] and v < u))


@compiled
def _walk_two_hops(
    adjacency: Adjacency,
    nodes: Nodes,
    u: int,
    is_counted: bool,
    paths: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Count the 2-paths from u through lower-ranked nodes or, if `is_counted`, their cycles.

    Each of a node's 4-cycles is counted twice.
    """
    start, neighbour, cycles = adjacency.start, adjacency.neighbour, nodes.cycles
    for slot in range(start[u], start[u + 1]):
        v = neighbour[slot]
        for onward in range(start[v], start[v + 1] * _is_below(nodes.degree, v, u)):
            w = neighbour[onward]
            if not _is_below(nodes.degree, w, u):
                continue
            if not is_counted:
                paths[w, 0] += 1
                continue
            others = paths[w, 0] - 1
            cycles[u, 1] += others
            cycles[w, 1] += others
            cycles[v, 1] += 2 * others
            if paths[w, 1] and w < v:
                for corner in (np.int64(u), np.int64(v), np.int64(w)):
                    cycles[corner, 0] += 1
                closed = max(paths[v, 1], paths[w, 1], adjacency.period[adjacency.edge[onward]])
                add_triangle(nodes, u, v, w, closed, 1, sums)
