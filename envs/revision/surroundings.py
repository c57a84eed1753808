"""What the reward sees: each node's surroundings, and each edge's share of the totals."""

import math

import numpy as np
from numba.np.unsafe.ndarray import to_fixed_tuple

from graphopt.envs.kernel.bookkeeping import compiled, entry_point, inlined
from graphopt.envs.kernel.features import log1p
from graphopt.envs.kernel.layout import Original
from graphopt.envs.revision.layout import (
    FEATURES,
    HIDDEN,
    INPUTS,
    TOTALS,
    Input,
    Nodes,
    Objective,
    Total,
    Wiring,
)


@inlined
def describe_neighbours(wiring: Wiring, nodes: Nodes, v: int, row: np.ndarray) -> None:
    """Fill in those of a linked node's inputs that follow from its neighbours' degrees."""
    degree, reach, leaves, same, own = nodes.degree[v], 0, 0, 0, 0
    logs = squares = inverse = largest = np.float32(0)
    for slot in range(wiring.start[v], wiring.start[v + 1]):
        w = wiring.neighbour[slot]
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
    row[Input.CLUSTERING] = 2 * triangles / max(degree * (degree - 1.0), 1.0)
    row[Input.LOG_TRIANGLES], row[Input.LOG_FOUR_CYCLES] = log1p(triangles), log1p(four_cycles)


@inlined
def hidden_layer(weights: np.ndarray, row: np.ndarray) -> None:
    """Fill in the features after the inputs."""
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
    """Add to the `sums` what depends on an edge's two ends alone, or with sign -1 take it away.

    The mean likeness of the ends is the share within a category, or a number's assortativity.
    """
    sums[Total.DEGREE_PRODUCT] += sign * float(nodes.degree[u]) * nodes.degree[v]
    sums[Total.WITHIN_GROUPS] += sign * (nodes.group[u] == nodes.group[v])
    if len(original.indptr):
        low, high = original.indptr[u], original.indptr[u + 1]
        while high - low > 1:
            middle = (low + high) // 2
            low, high = (middle, high) if original.indices[middle] <= v else (low, middle)
        sums[Total.COPIES] += sign * (low < high and original.indices[low] == v)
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
    """Add to the `sums` a triangle that closes in that period, or with sign -1 take it away."""
    rise, periods = nodes.early_rise, nodes.early_rise.shape[1] + 1
    sums[Total.TRIANGLES] += sign
    sums[TOTALS + period - 1] += sign
    for p in range(period - 1, periods - 1):
        sums[TOTALS + periods + p] += sign * (rise[u, p] + rise[v, p] + rise[w, p])


@entry_point
def count_all(
    wiring: Wiring, nodes: Nodes, original: Original, objective: Objective, paths: np.ndarray
) -> None:
    """Work out every node's cycles and features, and all the sums. `paths` is working space.

    Each cycle is counted from its node of largest degree, so that a hub costs little.
    """
    start, neighbour, degree, sums = wiring.start, wiring.neighbour, nodes.degree, objective.sums
    for u in range(len(degree)):
        for slot in range(start[u], start[u + 1]):
            paths[neighbour[slot], 1] = wiring.period[wiring.edge[slot]]
            if u < neighbour[slot]:
                add_edge_terms(nodes, original, u, neighbour[slot], 1, sums)
        for is_counted in (False, True):
            _walk_two_hops(wiring, nodes, u, is_counted, paths, sums)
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
            describe_neighbours(wiring, nodes, v, row)
            describe_cycles(degree[v], nodes.cycles[v, 0], nodes.cycles[v, 1], row)
            hidden_layer(objective.weights, row)
            sums[Total.CLUSTERING] += row[Input.CLUSTERING]
            sums[Total.FOUR_CYCLES] += nodes.cycles[v, 1] / 4
            for j in range(FEATURES):
                sums[first + j] += row[j]


@inlined
def _is_below(degree: np.ndarray, v: int, u: int) -> bool:
    return bool(degree[v] < degree[u] or (degree[v] == degree[u] and v < u))


@compiled
def _walk_two_hops(
    wiring: Wiring, nodes: Nodes, u: int, is_counted: bool, paths: np.ndarray, sums: np.ndarray
) -> None:
    """Count the 2-paths from u through smaller nodes, or once they are counted, their cycles.

    A node's 4-cycles are counted twice over.
    """
    start, neighbour, cycles = wiring.start, wiring.neighbour, nodes.cycles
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
                closed = max(paths[v, 1], paths[w, 1], wiring.period[wiring.edge[onward]])
                add_triangle(nodes, u, v, w, closed, 1, sums)
