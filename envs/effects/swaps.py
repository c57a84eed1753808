"""The compiled Metropolis-Hastings sampler of graphs with fixed degrees.

Revision makes the same edge swaps, but it is a search: it leaves its proposals uneven, and updates
sixty features for each node that a swap touches. Estimates need exact frequencies and only a few
sums, which this loop keeps many times as fast.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import njit

from graphopt.envs.effects.terms import Kind
from graphopt.envs.kernel.bookkeeping import compiled, entry_point, inlined, random_below, uniform

DECAY = 0.5
"""The decay of the geometrically weighted count of shared partners."""
UNIFORM_SHARE, REPLY_SHARE = 0.2, 0.45
"""The shares of swaps whose new partner is drawn uniformly and, if directed, among the neighbours.
In the others it is two hops away."""
REVERSAL_SHARE, MUTUAL_SHARE = 0.02, 0.2
"""In a directed graph, the shares of proposals that reverse a 3-cycle, and swap mutual ties."""
SCREENING_MARGIN = 1.5  # The log-odds by which the cheap terms may be outweighed by the others.
PROPOSAL_WORK = 60
WORK, LOGGED, ALLOWED = range(3)
"""The entries of `Scratch.counts`. One unit of work is one visit to a neighbour."""


class Lists(NamedTuple):
    """Mutable adjacency lists, in which each end of an edge has a position called a slot."""

    start: np.ndarray  # Where each node's slots begin. A dummy node n fills emptied slots.
    incoming: np.ndarray  # Where its incoming slots begin. An undirected graph has none.
    owner: np.ndarray  # The node that each slot belongs to.
    neighbour: np.ndarray  # The node at the edge's other end.
    twin: np.ndarray  # The slot of the edge's other end.
    edge: np.ndarray  # The edge's number.
    partners: np.ndarray  # Each edge's count of shared partners.
    linked: np.ndarray  # The nodes that have an edge.
    inverse_degree: np.ndarray
    is_ordered: bool  # Whether the graph is directed or bipartite.
    is_directed: bool


class Model(NamedTuple):
    """The log-odds: a change x in `sums` gains `slope @ x - x @ curvature @ x / 2`."""

    kinds: np.ndarray
    values: np.ndarray  # The terms' node values, shape (nodes, terms).
    weights: np.ndarray  # What an edge with each count of shared partners adds to that term.
    counts_partners: bool
    counts_cycles: bool
    slope: np.ndarray
    curvature: np.ndarray
    sums: np.ndarray  # Each term's statistic, minus its observed value.
    moments: np.ndarray  # The summed outer products of the allowed proposals' changes.


class Scratch(NamedTuple):
    """Working space for one proposal."""

    mark: np.ndarray  # Two rows of zeros, with an entry for each node.
    slots: np.ndarray  # The tail (row 0) and head (row 1) of each edge that is removed.
    log: np.ndarray  # Rows of (edge, its earlier count of partners), for undoing a proposal.
    structural: np.ndarray  # The change in the first two kinds of term.
    change: np.ndarray
    counts: np.ndarray
    random: np.ndarray


@entry_point
def run_chain(
    lists: Lists, model: Model, scratch: Scratch, interval: int, records: np.ndarray
) -> None:
    """Fill each row of `records` with the sums after `interval` more proposals."""
    for row in range(len(records)):
        for _ in range(interval):
            _propose(lists, model, scratch)
        for j in range(len(model.sums)):
            records[row, j] = model.sums[j]


@entry_point
def count_partners(lists: Lists, model: Model, scratch: Scratch) -> None:
    """Fill `lists.partners`, by taking out each edge and putting it back."""
    for slot in range(len(lists.owner)):
        twin = np.int64(lists.twin[slot])
        if slot < (lists.incoming[lists.owner[slot]] if lists.is_ordered else twin):
            scratch.counts[LOGGED] = 0
            lists.neighbour[slot] = lists.neighbour[twin] = len(lists.incoming)
            u, v = lists.owner[slot], lists.owner[twin]
            count = _shared_partners(lists, model, scratch, u, v, np.int64(0))
            lists.partners[lists.edge[slot]] = count
            _join(lists, slot, twin)


@compiled
def _propose(lists: Lists, model: Model, scratch: Scratch) -> None:
    """Give each of two to four edges the next one's head, and keep that by the Hastings rule."""
    random, slots = scratch.random, scratch.slots
    scratch.counts[WORK] += PROPOSAL_WORK
    if random_below(random, 2):
        first = random_below(random, len(lists.owner))
    else:  # The edges of small nodes matter most to the terms, and cost least.
        first = _random_slot(lists, random, lists.linked[random_below(random, len(lists.linked))])
    kind = uniform(random) if lists.is_directed else 1.0
    size = 3 if kind < REVERSAL_SHARE else 4 if kind < REVERSAL_SHARE + MUTUAL_SHARE else 2
    if not (_draw_cycle(lists, scratch, first) if size == 3 else _draw_swap(lists, scratch, first)):
        return
    if size == 4 and not _add_replies(lists, scratch):
        return
    for k in range(size):
        if lists.owner[slots[0, k]] == lists.owner[slots[1, _next(k, size)]]:
            return
    screened = _screen(lists, model, scratch, size)
    if screened < 0 and uniform(random) > math.exp(screened):
        return
    for k in range(size):
        if (
            _find(lists, scratch, lists.owner[slots[0, k]], lists.owner[slots[1, _next(k, size)]])
            >= 0
        ):
            return
    forward = _proposal_rate(lists, scratch, first, size, True)
    _move(lists, model, scratch, size)
    scratch.counts[ALLOWED] += 1
    gain = -math.log(1 - uniform(random)) - screened
    change, terms = scratch.change, len(scratch.change)
    for j in range(terms):
        gain += model.slope[j] * change[j]
        for i in range(terms):
            model.moments[j, i] += change[j] * change[i]
            gain -= model.curvature[j, i] * change[j] * (change[i] / 2 + model.sums[i])
    if gain + math.log(_proposal_rate(lists, scratch, first, size, False) / forward) > 0:
        for j in range(terms):
            model.sums[j] += change[j]
        return
    for k in range(size):
        _join(lists, slots[0, k], slots[1, k])
    for k in range(scratch.counts[LOGGED] - 1, -1, -1):
        lists.partners[scratch.log[k, 0]] = scratch.log[k, 1]


@inlined
def _next(k: int, size: int) -> int:
    """Return the edge whose head edge k gets. Four edges are two swaps."""
    return (k + 1) % 3 if size == 3 else k ^ 1


@inlined
def _degree(lists: Lists, v: int) -> int:
    return int(lists.start[v + 1] - lists.start[v])


@njit(inline="always")  # Without reference counts, a function cannot return a view.
def _neighbours(lists: Lists, v: int) -> np.ndarray:
    return lists.neighbour[lists.start[v] : lists.start[v + 1]]


@inlined
def _random_slot(lists: Lists, random: np.ndarray, v: int) -> int:
    return int(lists.start[v] + random_below(random, _degree(lists, v)))


@inlined
def _draw_swap(lists: Lists, scratch: Scratch, first: int) -> bool:
    """For the slot a-b, draw an edge c-d. If d is near a, then a-d closes a short cycle."""
    random = scratch.random
    kind = uniform(random)
    if kind < UNIFORM_SHARE:
        far = random_below(random, len(lists.owner))
    else:
        d = np.int64(lists.owner[first])
        for _ in range(1 if kind < UNIFORM_SHARE + REPLY_SHARE * lists.is_directed else 2):
            d = np.int64(lists.neighbour[_random_slot(lists, random, d)])
        far = _random_slot(lists, random, d)
    second = lists.twin[far]
    row = int(first >= lists.incoming[lists.owner[first]])
    scratch.slots[row, 0], scratch.slots[1 - row, 0] = first, lists.twin[first]
    scratch.slots[row, 1], scratch.slots[1 - row, 1] = second, far
    return row == int(second >= lists.incoming[lists.owner[second]])


@inlined
def _add_replies(lists: Lists, scratch: Scratch) -> bool:
    """Add the reverses of a swap's edges. Under strong reciprocity, neither could move alone."""
    slots = scratch.slots
    for k in range(2):
        reply = _find(lists, scratch, lists.owner[slots[1, k]], lists.owner[slots[0, k]])
        if reply < 0:
            return False
        slots[0, k + 2], slots[1, k + 2] = reply, lists.twin[reply]
    return True


@inlined
def _draw_cycle(lists: Lists, scratch: Scratch, first: int) -> bool:
    """Extend the slot a-b to a directed 3-cycle, which no swaps may be able to reverse."""
    a, b = lists.owner[first], lists.neighbour[first]
    if first >= lists.incoming[a] or lists.start[b] == lists.incoming[b]:
        return False
    second = lists.start[b] + random_below(scratch.random, lists.incoming[b] - lists.start[b])
    third = _find(lists, scratch, lists.neighbour[second], a)
    for k, slot in enumerate((np.int64(first), np.int64(second), np.int64(third))):
        scratch.slots[0, k], scratch.slots[1, k] = slot, lists.twin[slot]
    return third >= 0


@compiled
def _proposal_rate(
    lists: Lists, scratch: Scratch, first: int, size: int, is_forward: bool
) -> float:
    """Return the probability of the move from the slot `first`, or afterwards of the move back."""
    if size == 3:
        b = lists.neighbour[first]
        return 1 / (lists.incoming[b] - lists.start[b])
    heads = scratch.slots[int(scratch.slots[0, 0] == first)]
    a, d = lists.owner[first], lists.owner[heads[int(is_forward)]]
    mark, two_steps, replies = scratch.mark[0], 0.0, REPLY_SHARE * lists.is_directed
    for w in _neighbours(lists, a):
        mark[w] += 1
    for w in _neighbours(lists, d):
        two_steps += mark[w] * lists.inverse_degree[w]
    walks = replies * mark[d] + (1 - UNIFORM_SHARE - replies) * two_steps
    for w in _neighbours(lists, a):
        mark[w] = 0
    scratch.counts[WORK] += _degree(lists, a) + _degree(lists, d)
    return UNIFORM_SHARE / len(lists.owner) + walks / _degree(lists, a) / _degree(lists, d)


@inlined
def _find(lists: Lists, scratch: Scratch, u: int, v: int) -> int:
    """Return the slot of the edge from u to v, or -1."""
    scratch.counts[WORK] += (lists.incoming[u] - lists.start[u]) // 4  # The scan is vectorised.
    found, neighbours = 0, lists.neighbour[lists.start[u] : lists.incoming[u]]
    for at in range(len(neighbours)):
        found += (neighbours[at] == v) * (at + 1)
    return lists.start[u] + found - 1 if found else -1


@inlined
def _join(lists: Lists, tail: int, head: int) -> None:
    lists.neighbour[tail], lists.neighbour[head] = lists.owner[head], lists.owner[tail]
    lists.twin[tail], lists.twin[head], lists.edge[head] = head, tail, lists.edge[tail]


@compiled
def _screen(lists: Lists, model: Model, scratch: Scratch, size: int) -> float:
    """Put the change in the cheap terms in `scratch`, and return log-odds for a first test.

    This is delayed acceptance (Christen and Fox, 2005). It spares the counting of shared partners
    for most hopeless proposals. The result changes sign for the move back, and the final test
    takes it out again, so the chain stays exact.
    """
    change, slots, gain, replies = scratch.change, scratch.slots, 0.0, 0
    for j in range(len(change)):
        change[j] = 0
    for step in range(2 * size):
        k, sign = step % size, 1 if step >= size else -1
        u, v = lists.owner[slots[0, k]], lists.owner[slots[1, _next(k, size) if sign > 0 else k]]
        if lists.is_directed and size == 2 and _find(lists, scratch, v, u) >= 0:
            replies += sign
            # A reply is far likelier to be proposed than its undoing, which offsets its gain.
            rate = len(lists.owner) * lists.inverse_degree[u] * lists.inverse_degree[v]
            gain -= sign * math.log(1 + REPLY_SHARE * rate)
        for j in range(len(change)):
            kind, x, y = model.kinds[j], model.values[u, j], model.values[v, j]
            if kind == Kind.SAME:
                change[j] += sign * (x == y and x >= 0)
            elif kind > Kind.RECIPROCITY:
                change[j] += sign * (abs(x - y) if kind == Kind.DIFFERENCE else x * y)
    for j in range(len(change)):
        change[j] += replies * (model.kinds[j] == Kind.RECIPROCITY)
        gain += model.slope[j] * change[j]
    return math.copysign(max(abs(gain) - SCREENING_MARGIN, 0.0), gain)


@compiled
def _move(lists: Lists, model: Model, scratch: Scratch, size: int) -> None:
    """Remove the old edges and add the new ones, and put the other terms' change in `scratch`."""
    structural = scratch.structural
    scratch.counts[LOGGED] = structural[0] = structural[1] = 0
    for step in range(2 * size):
        k, sign = step % size, 1 if step >= size else -1
        tail, head = scratch.slots[0, k], scratch.slots[1, _next(k, size) if sign > 0 else k]
        u, v, edge = lists.owner[tail], lists.owner[head], lists.edge[tail]
        lists.neighbour[tail] = lists.neighbour[head] = len(lists.incoming)
        if model.counts_partners:
            count = _shared_partners(lists, model, scratch, u, v, sign)
            structural[Kind.SHARED_PARTNERS] += sign * model.weights[count]
            _set_partners(lists, scratch, edge, count)
        if model.counts_cycles:
            structural[Kind.FOUR_CYCLES] += sign * _three_paths(lists, scratch, u, v)
        if sign > 0:
            _join(lists, tail, head)
    for j in range(len(scratch.change)):
        if model.kinds[j] < len(structural):
            scratch.change[j] = structural[model.kinds[j]]


@inlined
def _set_partners(lists: Lists, scratch: Scratch, edge: int, count: int) -> None:
    at = scratch.counts[LOGGED]
    scratch.log[at, 0], scratch.log[at, 1] = edge, lists.partners[edge]
    lists.partners[edge], scratch.counts[LOGGED] = count, at + 1


@inlined
def _add_partner(lists: Lists, model: Model, scratch: Scratch, edge: int, sign: int) -> None:
    before = lists.partners[edge]
    scratch.structural[Kind.SHARED_PARTNERS] += model.weights[before + sign] - model.weights[before]
    _set_partners(lists, scratch, edge, before + sign)


@compiled
def _shared_partners(
    lists: Lists, model: Model, scratch: Scratch, u: int, v: int, sign: int
) -> int:
    """Count the 2-paths from u to v, and add `sign` to each edge that the absent u-v would span.

    In a directed graph, u-v gives a 2-path to each edge u-w with v-w, and each edge w-v with w-u.
    """
    sent, received = scratch.mark[0], scratch.mark[1]
    count, n = 0, len(lists.incoming)
    for slot in range(lists.start[u], lists.incoming[u]):
        sent[lists.neighbour[slot]] = slot + 1
    for slot in range(lists.incoming[u], lists.start[u + 1]):
        received[lists.neighbour[slot]] = 1
    sent[n] = received[n] = 0
    for slot in range(lists.start[v], lists.incoming[v]):
        at = sent[lists.neighbour[slot]]
        if at:
            _add_partner(lists, model, scratch, lists.edge[at - 1], sign)
            if not lists.is_ordered:
                _add_partner(lists, model, scratch, lists.edge[slot], sign)
                count += 1
    for slot in range(lists.incoming[v], lists.start[v + 1]):
        count += sent[lists.neighbour[slot]] > 0
        if received[lists.neighbour[slot]]:
            _add_partner(lists, model, scratch, lists.edge[slot], sign)
    for w in _neighbours(lists, u):
        sent[w] = received[w] = 0
    scratch.counts[WORK] += _degree(lists, u) + _degree(lists, v) + 4 * count
    return count


@compiled
def _three_paths(lists: Lists, scratch: Scratch, u: int, v: int) -> int:
    """Count the paths of three edges between u and v, in any direction."""
    mark, count = scratch.mark[0], 0
    if lists.inverse_degree[u] < lists.inverse_degree[v]:
        u, v = v, u
    for w in _neighbours(lists, v):
        mark[w] += 1
    mark[u] = mark[len(lists.incoming)] = 0
    for x in _neighbours(lists, u):
        if x != v:
            for y in _neighbours(lists, x):
                count += mark[y]
            scratch.counts[WORK] += 2 + _degree(lists, x) // 2
    for w in _neighbours(lists, v):
        mark[w] = 0
    return count
