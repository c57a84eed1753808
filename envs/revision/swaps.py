"""The compiled Metropolis loop: propose an edge swap, compute its gain, and keep or undo it.

A swap replaces the edges a-b and c-d by a-d and c-b, so every degree stays the same.
"""

import math

import numpy as np

from graphopt.envs.kernel.bookkeeping import compiled, entry_point, inlined, random_below, uniform
from graphopt.envs.kernel.layout import Original
from graphopt.envs.revision.layout import (
    ACCEPTED,
    FEATURES,
    GRAPH_SUMS,
    INPUTS,
    PROPOSED,
    TOUCHED,
    WORK,
    Adjacency,
    GraphSum,
    Input,
    Nodes,
    Objective,
    Scratch,
)
from graphopt.envs.revision.neighbourhoods import (
    add_edge_terms,
    add_triangle,
    describe_cycles,
    describe_neighbours,
    hidden_layer,
)

PROPOSAL_WORK, NODE_WORK = 40, 30
"""The work that is charged for a proposal, and for recomputing one node's features."""


@entry_point
def run_chain(
    adjacency: Adjacency,
    nodes: Nodes,
    original: Original,
    objective: Objective,
    scratch: Scratch,
    proposals: int,
    work: int,
    changes: np.ndarray,
) -> None:
    """Propose swaps until there have been `proposals` of them, or they have used `work`.

    If `changes` has rows, no swap is kept, and each row receives one swap's change in the sums.
    """
    counts, seen = scratch.counts, 0
    until = counts[WORK] + work
    for _ in range(proposals):
        if counts[WORK] >= until or (seen and seen == len(changes)):
            return
        counts[WORK] += PROPOSAL_WORK
        first = _first_slot(adjacency, scratch.random)
        second = _second_slot(adjacency, scratch.random, first)
        group_error = _move_excess(adjacency, first, second, 1)
        _move_excess(adjacency, first, second, -1)
        if group_error > 0 or not _is_allowed(adjacency, nodes, scratch, first, second):
            continue
        counts[PROPOSED] += 1
        _try_swap(adjacency, nodes, original, objective, scratch, first, second)
        scratch.change[GraphSum.GROUP_ERROR] = group_error
        if len(changes):
            for j in range(len(scratch.change)):
                changes[seen, j] = scratch.change[j]
            seen += 1
        if (
            not len(changes)
            and _is_accepted(objective, scratch)
            and (nodes.component[0] < 0 or _are_joined(adjacency, scratch))
        ):
            _keep(nodes, objective, scratch)
            _move_excess(adjacency, first, second, -1)
        else:
            _exchange(adjacency, first, second)
        for k in range(counts[TOUCHED]):
            scratch.place[scratch.touched[k]] = 0


@inlined
def _random_slot(adjacency: Adjacency, random: np.ndarray, v: int) -> int:
    return int(
        adjacency.start[v] + random_below(random, adjacency.start[v + 1] - adjacency.start[v])
    )


@inlined
def _first_slot(adjacency: Adjacency, random: np.ndarray) -> int:
    """Draw a uniform slot or, as often, a uniform node's slot, since all nodes count equally."""
    if random_below(random, 2):
        return random_below(random, len(adjacency.neighbour))
    return _random_slot(
        adjacency, random, adjacency.ranked[0, random_below(random, adjacency.ranked.shape[1])]
    )


@inlined
def _second_slot(adjacency: Adjacency, random: np.ndarray, first: int) -> int:
    """Draw an edge c-d to swap with a-b. Node d is 2 or 3 hops from a, or is similar to a or b.

    A similar node is in the same group, and near in the ranking by degree or by an attribute. The
    distance between the two ranks is log-uniform.
    """
    kind = random_below(random, 4)
    d = adjacency.neighbour[first] if kind == 0 else adjacency.owner[first]
    if kind >= 2:
        for _ in range(kind):
            d = adjacency.neighbour[_random_slot(adjacency, random, d)]
    else:
        row, low = (
            kind * random_below(random, len(adjacency.ranked)),
            adjacency.cell_start[adjacency.cell[d]],
        )
        size = adjacency.cell_start[adjacency.cell[d] + 1] - low
        step = int(math.exp(uniform(random) * math.log(size))) * (2 * random_below(random, 2) - 1)
        d = adjacency.ranked[row, low + (adjacency.rank[row, d] - low + size + step) % size]
    return int(adjacency.twin[_random_slot(adjacency, random, d)])


@inlined
def _move_excess(adjacency: Adjacency, first: int, second: int, sign: int) -> int:
    """Update `excess` for the swap, or undo that with sign -1. Return the rise in `GROUP_ERROR`."""
    cell, excess, rise = adjacency.cell, adjacency.excess, 0
    a, b = cell[adjacency.owner[first]], cell[adjacency.neighbour[first]]
    c, d = cell[adjacency.owner[second]], cell[adjacency.neighbour[second]]
    if b == d or a == c:
        return 0
    for u, v, step in ((a, b, -sign), (c, d, -sign), (a, d, sign), (c, b, sign)):
        before = excess[min(u, v), max(u, v)]
        excess[min(u, v), max(u, v)] = before + step
        rise += abs(before + step) - abs(before)
    return rise


@inlined
def _is_allowed(
    adjacency: Adjacency, nodes: Nodes, scratch: Scratch, first: int, second: int
) -> bool:
    """Whether a-b and c-d may become a-d and c-b.

    The graph stays simple. Each node keeps its component, and its degree by period and by type.
    """
    a, b = adjacency.owner[first], adjacency.neighbour[first]
    c, d = adjacency.owner[second], adjacency.neighbour[second]
    period = adjacency.period
    return bool(
        nodes.type[a] == nodes.type[c]
        and nodes.type[b] == nodes.type[d]
        and a != d
        and b != c
        and nodes.component[a] == nodes.component[c]
        and period[adjacency.edge[first]] == period[adjacency.edge[second]]
        and not _has_edge(adjacency, nodes, scratch, a, d)
        and not _has_edge(adjacency, nodes, scratch, c, b)
    )


@inlined
def _has_edge(adjacency: Adjacency, nodes: Nodes, scratch: Scratch, u: int, v: int) -> bool:
    small, large = (u, v) if nodes.degree[u] < nodes.degree[v] else (v, u)
    scratch.counts[WORK] += nodes.degree[small] // 4  # The scan is vectorised.
    found = False
    for slot in range(adjacency.start[small], adjacency.start[small + 1]):
        found |= adjacency.neighbour[slot] == large
    return found


@inlined
def _fill(adjacency: Adjacency, slot: int, twin: int) -> None:
    adjacency.neighbour[slot], adjacency.neighbour[twin] = (
        adjacency.owner[twin],
        adjacency.owner[slot],
    )
    adjacency.twin[slot], adjacency.twin[twin], adjacency.edge[twin] = (
        twin,
        slot,
        adjacency.edge[slot],
    )


@inlined
def _exchange(adjacency: Adjacency, first: int, second: int) -> None:
    """Swap the far ends of two slots' edges. Doing so again undoes it."""
    ours, theirs = adjacency.twin[first], adjacency.twin[second]
    _fill(adjacency, first, theirs)
    _fill(adjacency, second, ours)


@inlined
def _touch(scratch: Scratch, v: int, triangles: int, four_cycles: int) -> None:
    k = scratch.place[v] - 1
    if k < 0:
        k = scratch.counts[TOUCHED]
        scratch.touched[k], scratch.place[v], scratch.counts[TOUCHED] = v, k + 1, k + 1
        scratch.cycles[k, 0] = scratch.cycles[k, 1] = 0
    scratch.cycles[k, 0] += triangles
    scratch.cycles[k, 1] += four_cycles


@compiled
def _try_swap(
    adjacency: Adjacency,
    nodes: Nodes,
    original: Original,
    objective: Objective,
    scratch: Scratch,
    first: int,
    second: int,
) -> None:
    """Make the swap, and put its change in the sums and the nodes' new features in `scratch`."""
    change, ours, theirs = scratch.change, adjacency.twin[first], adjacency.twin[second]
    scratch.counts[TOUCHED] = 0
    for j in range(len(change)):
        change[j] = 0
    for end in (np.int64(first), np.int64(ours), np.int64(second), np.int64(theirs)):
        _touch(scratch, adjacency.owner[end], 0, 0)
    for step in range(4):  # Remove the two old edges, then add the two new ones.
        slot, sign = second if step % 2 else first, 1 if step >= 2 else -1
        twin = ours if step in (0, 3) else theirs
        u, v = np.int64(adjacency.owner[slot]), np.int64(adjacency.owner[twin])
        adjacency.neighbour[slot] = adjacency.neighbour[twin] = len(nodes.degree)
        _count_cycles(adjacency, nodes, scratch, u, v, adjacency.period[adjacency.edge[slot]], sign)
        add_edge_terms(nodes, original, u, v, sign, change)
        if sign > 0:
            _fill(adjacency, slot, twin)
    of_features = change[len(change) - FEATURES :]
    for k in range(scratch.counts[TOUCHED]):
        v = np.int64(scratch.touched[k])
        old, new = nodes.features[v], scratch.features[k]
        if k < 4:
            describe_neighbours(adjacency, nodes, v, new)
            scratch.counts[WORK] += 3 * nodes.degree[v]
        else:
            for i in range(INPUTS):
                new[i] = old[i]
        triangles = nodes.cycles[v, 0] + scratch.cycles[k, 0]
        describe_cycles(nodes.degree[v], triangles, nodes.cycles[v, 1] + scratch.cycles[k, 1], new)
        hidden_layer(objective.weights, new)
        for j in range(FEATURES):
            of_features[j] += new[j] - old[j]
    change[GraphSum.CLUSTERING] = of_features[Input.CLUSTERING]
    scratch.counts[WORK] += NODE_WORK * scratch.counts[TOUCHED]


@inlined
def _count_cycles(
    adjacency: Adjacency, nodes: Nodes, scratch: Scratch, u: int, v: int, period: int, sign: int
) -> None:
    """Count the triangles and 4-cycles that the absent edge u-v would close, with this sign."""
    start, neighbour, mark, change = (
        adjacency.start,
        adjacency.neighbour,
        scratch.mark,
        scratch.change,
    )
    reach = Input.LOG_SUM_OF_NEIGHBOURS_DEGREES
    if nodes.features[u, reach] > nodes.features[v, reach]:
        u, v = v, u
    for slot in range(start[v], start[v + 1]):
        mark[neighbour[slot]] = adjacency.period[adjacency.edge[slot]]
    mark[len(nodes.degree)] = 0
    triangles = four_cycles = looks = 0
    for slot in range(start[u], start[u + 1]):
        x, through = neighbour[slot], 0
        for onward in range(start[x], start[x + 1]):
            if mark[neighbour[onward]]:
                through += 1
                _touch(scratch, neighbour[onward], 0, sign)
        if mark[x]:
            triangles += 1
            closed = max(period, mark[x], adjacency.period[adjacency.edge[slot]])
            add_triangle(nodes, u, v, x, closed, sign, change)
        if through or mark[x]:
            _touch(scratch, x, sign * (mark[x] > 0), sign * through)
        four_cycles, looks = four_cycles + through, looks + 2 + start[x + 1] - start[x]
    for slot in range(start[v], start[v + 1]):
        mark[neighbour[slot]] = 0
    _touch(scratch, u, sign * triangles, sign * four_cycles)
    _touch(scratch, v, sign * triangles, sign * four_cycles)
    change[GraphSum.FOUR_CYCLES] += sign * four_cycles
    scratch.counts[WORK] += looks + 2 * nodes.degree[v] + 4 * four_cycles


@compiled
def _is_accepted(objective: Objective, scratch: Scratch) -> bool:
    """Apply the Metropolis rule. Curvature only lowers the gain, so test the linear term first."""
    change = scratch.change
    for j in range(GRAPH_SUMS):
        if change[j] > max(objective.limits[j] - objective.sums[j], 0):
            return False
    gain = np.float32(-math.log(1 - uniform(scratch.random)))
    for j in range(len(change)):
        gain += objective.slope[j] * change[j]
    if gain <= 0:
        return False
    for j in range(len(change)):
        slope_drop, row = np.float32(0), objective.curvature[j]
        for i in range(len(change)):
            slope_drop += row[i] * change[i]
        scratch.slope_drop[j] = slope_drop
        gain -= slope_drop * change[j] / np.float32(2)
    scratch.counts[WORK] += len(change) ** 2 // 20
    return bool(gain > 0)


@compiled
def _are_joined(adjacency: Adjacency, scratch: Scratch) -> bool:
    """Whether a path still joins the ends of the first edge, so that no component was split.

    The search is bidirectional, and always extends the side that has scanned fewer edges.
    """
    mark, queue, start = scratch.mark, scratch.queue, adjacency.start
    heads, sizes, looks = scratch.search[0], scratch.search[1], scratch.search[2]
    for side in range(2):
        queue[side, 0], mark[scratch.touched[side]] = scratch.touched[side], side + 1
        heads[side], sizes[side], looks[side] = 0, 1, 0
    have_met = False
    while not have_met and heads[0] < sizes[0] and heads[1] < sizes[1]:
        side = int(looks[1] < looks[0])
        v = queue[side, heads[side]]
        heads[side] += 1
        looks[side] += 2 + start[v + 1] - start[v]
        for slot in range(start[v], start[v + 1]):
            w = adjacency.neighbour[slot]
            have_met |= mark[w] == 2 - side
            if not mark[w]:
                queue[side, sizes[side]], mark[w] = w, side + 1
                sizes[side] += 1
    for side in range(2):
        for i in range(sizes[side]):
            mark[queue[side, i]] = 0
        scratch.counts[WORK] += 3 * looks[side]
    return have_met


@compiled
def _keep(nodes: Nodes, objective: Objective, scratch: Scratch) -> None:
    scratch.counts[ACCEPTED] += 1
    for j in range(len(scratch.change)):
        objective.sums[j] += scratch.change[j]
        objective.slope[j] -= scratch.slope_drop[j]
    for k in range(scratch.counts[TOUCHED]):
        v = scratch.touched[k]
        for j in range(2):
            nodes.cycles[v, j] += scratch.cycles[k, j]
        for j in range(FEATURES):
            nodes.features[v, j] = scratch.features[k, j]
