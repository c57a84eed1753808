"""Update a partial graph when a node's turn begins or ends, and when an edge is added."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic

from graphopt.envs.kernel import layout as at
from graphopt.envs.kernel.layout import AnyGraph, GraphArrays, Original

# The kernel allocates nothing, so it turns off numba's reference counting, which would take most of
# the run time. Wrappers for calls from Python would take most of the compile time.
_OPTIONS = {"nogil": True, "fastmath": True, "error_model": "numpy", "_nrt": False}
entry_point = njit(cache=True, no_cfunc_wrapper=True, **_OPTIONS)
"""The decorator for functions that Python calls."""
compiled = njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, **_OPTIONS)
"""The decorator for functions that only compiled code calls."""
inlined = njit(forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True, **_OPTIONS)
"""The decorator for functions that run for each candidate or neighbour, where calls are costly."""

HUB_SCAN = 512
"""At most this many of a node's neighbours are scanned, which bounds the cost of an edge."""


@intrinsic
def prefetch(typing: Any, array: Any, row: Any) -> Any:
    """Ask the CPU to load an array's row early, since most of a large graph is not in the cache."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        held = context.make_array(array)(context, builder, arguments[0])
        index = context.cast(builder, arguments[1], row, types.intp)
        offset = builder.mul(index, builder.extract_value(held.strides, 0))
        address = cgutils.pointer_add(builder, held.data, offset, cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [address.type, *[cgutils.int32_t] * 3])
        call = builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind)
        builder.call(call, [address, *map(cgutils.int32_t, (0, 3, 1))])  # Read, keep, data cache.

    return types.void(array, row), generate


@inlined
def uniform(random: np.ndarray) -> float:
    """Return the next number in [0, 1) from the SplitMix64 generator whose state is `random`."""
    random[0] += np.uint64(0x9E3779B97F4A7C15)
    bits = random[0]
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64(bits >> np.uint64(11)) * 2.0**-53


@inlined
def random_below(random: np.ndarray, count: int) -> int:
    """Return a uniform random integer from 0 to `count - 1`."""
    return int(uniform(random) * count)


@inlined
def root_of(node: np.ndarray, v: int) -> int:
    """Return the union-find root of v's component, halving the path to it."""
    while node[v, at.PARENT] != v:
        node[v, at.PARENT] = node[node[v, at.PARENT], at.PARENT]
        v = node[v, at.PARENT]
    return v


@inlined
def withdraw_stub(graph: GraphArrays, v: int) -> None:
    """Remove one of v's stubs from the pool of open stubs."""
    node, pool, block = graph.node, graph.pool, graph.block
    node[v, at.OPEN] -= 1
    group, gap = node[v, at.GROUP], graph.place[node[v, at.START] + node[v, at.OPEN]]
    block[group, 1] -= 1
    last = block[group, 0] + block[group, 1]
    pool[gap, 0], pool[gap, 1] = pool[last, 0], pool[last, 1]
    graph.place[pool[gap, 1]] = gap


@compiled
def begin_period(graph: GraphArrays) -> None:
    """Add the next period's stubs to the pool."""
    node, block, period = graph.node, graph.block, graph.cursor[at.PERIOD]
    for v in graph.due[graph.period_ends[period - 1] if period else 0 : graph.period_ends[period]]:
        group, slot = node[v, at.GROUP], node[v, at.START] + node[v, at.OPEN]
        graph.place[slot] = last = block[group, 0] + block[group, 1]
        graph.pool[last, 0], graph.pool[last, 1] = v, slot
        node[v, at.OPEN] += 1
        block[group, 1] += 1
    graph.cursor[at.PERIOD] += 1


@inlined
def clear_path_marks(graph: AnyGraph) -> None:
    """Clear the marks that `mark_two_paths` made for the previous active node."""
    node, cursor = graph.node, graph.cursor
    for i in range(cursor[at.REACHED]):
        node[graph.reached[i], at.PATHS] = node[graph.reached[i], at.SEEN_PATHS] = 0
    cursor[at.REACHED] = cursor[at.NEAR] = cursor[at.WEDGES] = cursor[at.BRIDGES] = 0


@compiled
def begin_turn(graph: GraphArrays, u: int, original: Original) -> None:
    """Make u the active node. Mark the nodes within two hops, and its neighbours in `original`."""
    node, cursor = graph.node, graph.cursor
    clear_path_marks(graph)
    cursor[at.ACTIVE], cursor[at.EARLIER] = u, node[u, at.DEGREE]
    first = node[u, at.START]
    for budget in range(len(graph.peers)):
        graph.peers[budget] = 0
    for i in range(first, first + node[u, at.DEGREE]):
        _mark_neighbour(graph, u, np.int64(graph.neighbours[i]))
        prefetch(graph.neighbours, node[graph.neighbours[i], at.START])
    for i in range(first, first + node[u, at.DEGREE]):
        mark_two_paths(graph, u, np.int64(graph.neighbours[i]))
    if len(original.indptr):
        for i in range(original.indptr[u], original.indptr[u + 1]):
            node[original.indices[i], at.ORIGINAL] = u


@compiled
def withdraw_all_stubs(graph: GraphArrays, u: int) -> None:
    """Remove all of u's stubs from the pool, so that it chooses and can no longer be chosen."""
    while graph.node[u, at.OPEN] > 0:
        withdraw_stub(graph, u)
    graph.node[u, at.DONE] = 1


@inlined
def neighbour_sample(graph: AnyGraph, v: int, most: int) -> tuple[int, int, int]:
    """Return the (start, stop, stride) of a systematic sample of up to `most` of v's neighbours."""
    first, degree = graph.node[v, at.START], graph.node[v, at.DEGREE]
    if degree <= most:
        return first, first + degree, 1
    stride = 1 + (degree - 1) // most
    return first + random_below(graph.random, stride), first + degree, stride


@inlined
def _mark_neighbour(graph: GraphArrays, u: int, v: int) -> None:
    graph.node[v, at.ADJACENT] = u
    if graph.node[v, at.BUDGET] < len(graph.peers):
        graph.peers[graph.node[v, at.BUDGET]] += 1


@compiled
def mark_two_paths(graph: AnyGraph, u: int, w: int) -> None:
    """Mark the 2-paths from u through its neighbour w."""
    node, cursor = graph.node, graph.cursor
    start, stop, stride = neighbour_sample(graph, w, HUB_SCAN)
    for i in range(start, stop, stride):
        prefetch(node, graph.neighbours[i])
    for i in range(start, stop, stride):
        x = graph.neighbours[i]
        if x == u:
            continue
        offered = node[x, at.OPEN] > 0 and node[x, at.ADJACENT] != u
        if node[x, at.SEEN_PATHS] == 0:
            _append(graph.reached, cursor, at.REACHED, x)
            if offered:
                _append(graph.near, cursor, at.NEAR, x)
            if node[x, at.DONE]:
                _append(graph.bridges, cursor, at.BRIDGES, x)
        if offered:
            _append(graph.wedges, cursor, at.WEDGES, x)
        node[x, at.SEEN_PATHS] += 1
        node[x, at.PATHS] += stride


@inlined
def _append(items: np.ndarray, cursor: np.ndarray, length: int, item: int) -> None:
    items[cursor[length]] = item
    cursor[length] += 1


@compiled
def link(graph: GraphArrays, v: int) -> None:
    """Add an edge from the active node to v, and update all running statistics."""
    node, trait, total, cursor = graph.node, graph.trait, graph.total, graph.cursor
    u, common = cursor[at.ACTIVE], 0
    for i in range(node[v, at.START], node[v, at.START] + node[v, at.DEGREE]):
        w = graph.neighbours[i]
        total[at.CYCLES] += node[w, at.PATHS]
        if node[w, at.ADJACENT] == u:
            common += 1
            node[w, at.TRIANGLES] += 1
            total[at.CLUSTERED] += trait[w, at.PER_PAIR]
    total[at.CLOSED] += common
    total[at.DEGREE_PRODUCT] += float(node[u, at.BUDGET]) * node[v, at.BUDGET]
    total[at.INSIDE] += node[u, at.GROUP] == node[v, at.GROUP]
    cursor[at.COPIES] += node[v, at.ORIGINAL] == u

    _mark_neighbour(graph, u, v)
    mark_two_paths(graph, u, v)
    if node[v, at.OPEN] > 0:
        withdraw_stub(graph, v)
    for a, b in ((np.int64(u), np.int64(v)), (np.int64(v), np.int64(u))):
        node[a, at.TRIANGLES] += common
        total[at.CLUSTERED] += common * trait[a, at.PER_PAIR]
        total[at.DEGREE_SUM] += node[a, at.BUDGET]
        graph.neighbours[node[a, at.START] + node[a, at.DEGREE]] = b
        node[a, at.DEGREE] += 1
        group, other = node[a, at.GROUP], node[b, at.GROUP]
        graph.quota[group, other] = max(graph.quota[group, other] - 1, 0.0)
    graph.edges[cursor[at.EDGES], 0], graph.edges[cursor[at.EDGES], 1] = u, v
    cursor[at.EDGES] += 1

    big, small = root_of(node, u), root_of(node, v)
    if node[big, at.SIZE] < node[small, at.SIZE]:
        big, small = small, big
    if big != small:
        node[small, at.PARENT] = big
        node[big, at.SIZE] += node[small, at.SIZE]
        node[big, at.STUBS] += node[small, at.STUBS]
        total[at.LARGEST] = max(total[at.LARGEST], node[big, at.SIZE])
        total[at.MERGES] += 1
    node[big, at.STUBS] -= 2
