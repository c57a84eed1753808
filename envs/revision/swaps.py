"""The Metropolis chain: propose a swap of two edges' ends, work out its gain, keep or undo it."""

import math

import numpy as np

from graphopt.envs.kernel.bookkeeping import below, compiled, entry_point, inlined, uniform
from graphopt.envs.kernel.layout import Original
from graphopt.envs.revision.layout import (
    ACCEPTED,
    FEATURES,
    INPUTS,
    PROPOSED,
    TOTALS,
    TOUCHED,
    WORK,
    Input,
    Nodes,
    Objective,
    Scratch,
    Total,
    Wiring,
)
from graphopt.envs.revision.surroundings import (
    add_edge_terms,
    add_triangle,
    describe_cycles,
    describe_neighbours,
    hidden_layer,
)

PROPOSAL_WORK, NODE_WORK = 40, 30
"""What a proposal costs, and a node's new features, in looks at a neighbour."""


@entry_point
def run_chain(
    wiring: Wiring,
    nodes: Nodes,
    original: Original,
    objective: Objective,
    scratch: Scratch,
    proposals: int,
    work: int,
    changes: np.ndarray,
) -> None:
    """Propose swaps until there have been that many, or they have taken that much work.

    If `changes` has rows, no swap is kept, and each row gets one swap's change in the sums.
    """
    counts, seen = scratch.counts, 0
    until = counts[WORK] + work
    for _ in range(proposals):
        if counts[WORK] >= until or (seen and seen == len(changes)):
            return
        counts[WORK] += PROPOSAL_WORK
        first = _first_slot(wiring, scratch.random)
        second = _second_slot(wiring, scratch.random, first)
        strays = _move_excess(wiring, first, second, 1)
        _move_excess(wiring, first, second, -1)
        if strays > 0 or not _is_allowed(wiring, nodes, scratch, first, second):
            continue
        counts[PROPOSED] += 1
        _try_swap(wiring, nodes, original, objective, scratch, first, second)
        scratch.change[Total.STRAY_EDGES] = strays
        if len(changes):
            for j in range(len(scratch.change)):
                changes[seen, j] = scratch.change[j]
            seen += 1
        if not len(changes) and _is_accepted(objective, scratch) and _are_joined(wiring, scratch):
            _keep(nodes, objective, scratch)
            _move_excess(wiring, first, second, -1)
        else:
            _exchange(wiring, first, second)
        for k in range(counts[TOUCHED]):
            scratch.place[scratch.touched[k]] = 0


@inlined
def _random_slot(wiring: Wiring, random: np.ndarray, v: int) -> int:
    return int(wiring.start[v] + below(random, wiring.start[v + 1] - wiring.start[v]))


@inlined
def _first_slot(wiring: Wiring, random: np.ndarray) -> int:
    """Any edge, or as often an edge of any node, since a small node counts as much as a hub."""
    if below(random, 2):
        return below(random, len(wiring.neighbour))
    return _random_slot(wiring, random, wiring.ranked[0, below(random, wiring.ranked.shape[1])])


@inlined
def _second_slot(wiring: Wiring, random: np.ndarray, first: int) -> int:
    """For the edge a-b, an edge c-d. Either d is two or three hops from a, or it is like a or b.

    Such a node is in the same cell, and as likely to be a few ranks away as many.
    """
    kind = below(random, 4)
    d = wiring.neighbour[first] if kind == 0 else wiring.owner[first]
    if kind >= 2:
        for _ in range(kind):
            d = wiring.neighbour[_random_slot(wiring, random, d)]
    else:
        row, low = kind * below(random, len(wiring.ranked)), wiring.cell_start[wiring.cell[d]]
        size = wiring.cell_start[wiring.cell[d] + 1] - low
        step = int(math.exp(uniform(random) * math.log(size))) * (2 * below(random, 2) - 1)
        d = wiring.ranked[row, low + (wiring.rank[row, d] - low + size + step) % size]
    return int(wiring.twin[_random_slot(wiring, random, d)])


@inlined
def _move_excess(wiring: Wiring, first: int, second: int, sign: int) -> int:
    """Count a-d and c-b in place of a-b and c-d, or with sign -1 the reverse.

    Return the rise in `Total.STRAY_EDGES`.
    """
    cell, excess, rise = wiring.cell, wiring.excess, 0
    a, b = cell[wiring.owner[first]], cell[wiring.neighbour[first]]
    c, d = cell[wiring.owner[second]], cell[wiring.neighbour[second]]
    if b == d or a == c:
        return 0
    for u, v, step in ((a, b, -sign), (c, d, -sign), (a, d, sign), (c, b, sign)):
        before = excess[min(u, v), max(u, v)]
        excess[min(u, v), max(u, v)] = before + step
        rise += abs(before + step) - abs(before)
    return rise


@inlined
def _is_allowed(wiring: Wiring, nodes: Nodes, scratch: Scratch, first: int, second: int) -> bool:
    """Whether a-b and c-d may become a-d and c-b.

    The graph stays simple. Each node keeps its side, its component and its degree in each period.
    """
    a, b = wiring.owner[first], wiring.neighbour[first]
    c, d = wiring.owner[second], wiring.neighbour[second]
    period = wiring.period
    return bool(
        nodes.side[a] == nodes.side[c]
        and a != d
        and b != c
        and nodes.component[a] == nodes.component[c]
        and period[wiring.edge[first]] == period[wiring.edge[second]]
        and not _has_edge(wiring, nodes, scratch, a, d)
        and not _has_edge(wiring, nodes, scratch, c, b)
    )


@inlined
def _has_edge(wiring: Wiring, nodes: Nodes, scratch: Scratch, u: int, v: int) -> bool:
    small, large = (u, v) if nodes.degree[u] < nodes.degree[v] else (v, u)
    scratch.counts[WORK] += nodes.degree[small] // 4  # The scan is vectorised.
    found = False
    for slot in range(wiring.start[small], wiring.start[small + 1]):
        found |= wiring.neighbour[slot] == large
    return found


@inlined
def _fill(wiring: Wiring, slot: int, twin: int) -> None:
    wiring.neighbour[slot], wiring.neighbour[twin] = wiring.owner[twin], wiring.owner[slot]
    wiring.twin[slot], wiring.twin[twin], wiring.edge[twin] = twin, slot, wiring.edge[slot]


@inlined
def _exchange(wiring: Wiring, first: int, second: int) -> None:
    """Swap the far ends of two slots' edges. Doing so again undoes it."""
    ours, theirs = wiring.twin[first], wiring.twin[second]
    _fill(wiring, first, theirs)
    _fill(wiring, second, ours)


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
    wiring: Wiring,
    nodes: Nodes,
    original: Original,
    objective: Objective,
    scratch: Scratch,
    first: int,
    second: int,
) -> None:
    """Make the swap, and put its change in the sums and the nodes' new features in `scratch`."""
    change, ours, theirs = scratch.change, wiring.twin[first], wiring.twin[second]
    scratch.counts[TOUCHED] = 0
    for j in range(len(change)):
        change[j] = 0
    for end in (np.int64(first), np.int64(ours), np.int64(second), np.int64(theirs)):
        _touch(scratch, wiring.owner[end], 0, 0)
    for step in range(4):  # The two edges go, and the two new ones come.
        slot, sign = second if step % 2 else first, 1 if step >= 2 else -1
        twin = ours if step in (0, 3) else theirs
        u, v = np.int64(wiring.owner[slot]), np.int64(wiring.owner[twin])
        wiring.neighbour[slot] = wiring.neighbour[twin] = len(nodes.degree)
        _count_cycles(wiring, nodes, scratch, u, v, wiring.period[wiring.edge[slot]], sign)
        add_edge_terms(nodes, original, u, v, sign, change)
        if sign > 0:
            _fill(wiring, slot, twin)
    of_features = change[len(change) - FEATURES :]
    for k in range(scratch.counts[TOUCHED]):
        v = np.int64(scratch.touched[k])
        old, new = nodes.features[v], scratch.features[k]
        if k < 4:
            describe_neighbours(wiring, nodes, v, new)
            scratch.counts[WORK] += 3 * nodes.degree[v]
        else:
            for i in range(INPUTS):
                new[i] = old[i]
        triangles = nodes.cycles[v, 0] + scratch.cycles[k, 0]
        describe_cycles(nodes.degree[v], triangles, nodes.cycles[v, 1] + scratch.cycles[k, 1], new)
        hidden_layer(objective.weights, new)
        for j in range(FEATURES):
            of_features[j] += new[j] - old[j]
    change[Total.CLUSTERING] = of_features[Input.CLUSTERING]
    scratch.counts[WORK] += NODE_WORK * scratch.counts[TOUCHED]


@inlined
def _count_cycles(
    wiring: Wiring, nodes: Nodes, scratch: Scratch, u: int, v: int, period: int, sign: int
) -> None:
    """Add the triangles and 4-cycles through the absent edge u-v, or take them away."""
    start, neighbour, mark, change = wiring.start, wiring.neighbour, scratch.mark, scratch.change
    reach = Input.LOG_SUM_OF_NEIGHBOURS_DEGREES
    if nodes.features[u, reach] > nodes.features[v, reach]:
        u, v = v, u
    for slot in range(start[v], start[v + 1]):
        mark[neighbour[slot]] = wiring.period[wiring.edge[slot]]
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
            closed = max(period, mark[x], wiring.period[wiring.edge[slot]])
            add_triangle(nodes, u, v, x, closed, sign, change)
        if through or mark[x]:
            _touch(scratch, x, sign * (mark[x] > 0), sign * through)
        four_cycles, looks = four_cycles + through, looks + 2 + start[x + 1] - start[x]
    for slot in range(start[v], start[v + 1]):
        mark[neighbour[slot]] = 0
    _touch(scratch, u, sign * triangles, sign * four_cycles)
    _touch(scratch, v, sign * triangles, sign * four_cycles)
    change[Total.FOUR_CYCLES] += sign * four_cycles
    scratch.counts[WORK] += looks + 2 * nodes.degree[v] + 4 * four_cycles


@compiled
def _is_accepted(objective: Objective, scratch: Scratch) -> bool:
    """The Metropolis rule. The curvature only takes from the gain, so most swaps fail before it."""
    change = scratch.change
    for j in range(TOTALS):
        if change[j] > max(objective.limits[j] - objective.sums[j], 0):
            return False
    gain = np.float32(-math.log(1 - uniform(scratch.random)))
    for j in range(len(change)):
        gain += objective.slope[j] * change[j]
    if gain <= 0:
        return False
    for j in range(len(change)):
        pull, row = np.float32(0), objective.curvature[j]
        for i in range(len(change)):
            pull += row[i] * change[i]
        scratch.pull[j] = pull
        gain -= pull * change[j] / np.float32(2)
    scratch.counts[WORK] += len(change) ** 2 // 20
    return bool(gain > 0)


@compiled
def _are_joined(wiring: Wiring, scratch: Scratch) -> bool:
    """Whether a path still joins the ends of the first edge, so that no component was split.

    It searches from both ends, each time from the one that has looked at fewer edges.
    """
    mark, queue, start = scratch.mark, scratch.queue, wiring.start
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
            w = wiring.neighbour[slot]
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
        objective.slope[j] -= scratch.pull[j]
    for k in range(scratch.counts[TOUCHED]):
        v = scratch.touched[k]
        for j in range(2):
            nodes.cycles[v, j] += scratch.cycles[k, j]
        for j in range(FEATURES):
            nodes.features[v, j] = scratch.features[k, j]
