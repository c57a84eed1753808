"""The state of a log part way through, which is kept alike for the real log and for a sample.

A *tie* is a pair of nodes, and a *link* is one direction of it. Each link has a number of events
left. A node has two *roles*, as source and as target, and a list of links for each.
"""

import math
from typing import NamedTuple

import numpy as np

from graphopt.envs.kernel.bookkeeping import compiled, inlined
from graphopt.envs.kernel.conditioning import PERIODS

SOURCE, TARGET, TIE, LEFT, TURN = range(5)
"""The columns of `Progress.links`. The first two are also the roles."""
REPLY, REPEAT, OUT_OF_TURN, UNLISTED = range(4)
"""A link's *turn* says what its next event would be. A repeat is out of turn if the reverse link
has more events left. A link is unlisted before its tie forms, and after its last event."""
QUOTA, FUTURE, DUE, WAITING = range(3, 7)
"""A list first counts its links by turn. Then come its events left on formed ties and on all ties,
the ties that it has yet to form in this period, and where those begin in `Progress.waiting`."""
LAST_TICK, LAST_EVENT, LAST_SENT, LAST_TIE, STREAK = range(5)
EVENTS, FORMED, OPENED = range(3)
BEFORE, AFTER = range(2)
CONTEXT = 25
"""How many levels describe a node after an event."""
LONG, PARTS = 128, 2**12
"""Codes from `LONG` up are of long gaps. Their unit is one of this many parts of the mean gap
that the node needs in order to send its remaining events in the rest of the log."""
SLOW_DECAY = 256


class Progress(NamedTuple):
    """Arrays that `record` updates."""

    links: np.ndarray
    ties: np.ndarray  # Each tie's first link and its reverse or -1, in the order of formation.
    lists: np.ndarray  # Row 2 * node + role.
    waiting: np.ndarray  # The first links of each list, in the order of formation.
    recent: np.ndarray
    """Circular lists of links, the latest tie first. Row 2 * link + role has the entries before
    and after that link. The heads follow, with one for each list and turn."""
    nodes: np.ndarray
    heat: np.ndarray  # Each node's recent events, with a fast decay and with a slow one.
    context: np.ndarray
    last_tick: np.ndarray  # That of each tie's last event, or -1 if it has not formed.
    counts: np.ndarray
    total: int  # The events in the whole log.
    horizon: int  # The longest short gap, in ticks, which are the steps of the log's clock.


def start(pairs: np.ndarray, tie: np.ndarray, events: np.ndarray, horizon: int) -> Progress:
    """Return the state before any event. Of a tie's two links, the earlier row is the first."""
    n, links = int(pairs.max()) + 1, np.arange(len(pairs))
    ties = np.full((tie.max() + 1, 2), -1)
    ties[:, 0] = np.unique(tie, return_index=True)[1]
    others = links[ties[tie, 0] != links]
    ties[tie[others], 1] = others
    owner, lists = 2 * pairs + [SOURCE, TARGET], np.zeros((2 * n, WAITING + 1), np.int64)
    lists[:, FUTURE] = np.bincount(owner.ravel(), events.repeat(2), 2 * n)
    owner = owner[ties[:, 0]].ravel()
    order = owner.argsort(stable=True)
    lists[:, WAITING] = np.searchsorted(owner[order], np.arange(2 * n))
    return Progress(
        np.column_stack([pairs, tie, events, np.full(len(tie), UNLISTED)]).astype(np.int64),
        ties,
        lists,
        ties[order // 2, 0],
        np.arange(2 * len(pairs) + 2 * UNLISTED * n).repeat(2).reshape(-1, 2),
        np.full((n, 5), -1),
        np.zeros((n, 2)),
        np.zeros((n, CONTEXT), np.uint8),
        np.full(len(ties), -1),
        np.zeros(3, np.int64),
        int(events.sum()),
        int(horizon),
    )


@inlined
def code_of(value: float) -> int:
    """Return the bin of a number that is not negative. There are two bins to each doubling."""
    return int(2 * math.log2(1 + value) + 1e-9)


@inlined
def lowest_in(code: int) -> int:
    """Return the lowest integer in a bin of `code_of`."""
    return math.ceil(2.0 ** (code / 2) - 1e-9) - 1


@inlined
def parts_left(log: Progress, node: int) -> int:
    """Return the units of a node's long gaps that make up the rest of the log."""
    return PARTS * (1 + log.lists[2 * node + SOURCE, FUTURE])


@inlined
def gap_code(log: Progress, node: int, tick: int) -> int:
    """Return the code of the gap since a node's last event: in ticks if short, else in events."""
    ticks, last = tick - log.nodes[node, LAST_TICK], log.nodes[node, LAST_EVENT]
    if ticks <= log.horizon:
        return code_of(ticks)
    return LONG + code_of((log.counts[EVENTS] - last) / (log.total - last) * parts_left(log, node))


@inlined
def head_of(log: Progress, node: int, role: int, turn: int) -> int:
    """Return the row of `recent` at which a node's links of one role and turn begin."""
    return 2 * len(log.links) + UNLISTED * (2 * node + role) + turn


@compiled
def open_period(log: Progress) -> None:
    """If every tie that is due has formed, make those of the next period due."""
    m, first = len(log.ties), log.counts[OPENED]
    if log.counts[FORMED] == first < m:
        log.counts[OPENED] = ((first * PERIODS // m + 1) * m + PERIODS - 1) // PERIODS
        for tie in range(first, log.counts[OPENED]):
            _add(log, log.ties[tie, 0], DUE, 1)


@compiled
def record(log: Progress, link: int, tick: int) -> None:
    """Add an event on a link, and describe its two nodes afresh in `context`."""
    tie, turn = log.links[link, TIE], log.links[link, TURN]
    reverse = log.ties[tie, 0] + log.ties[tie, 1] - link
    left, back = log.links[link, LEFT] - 1, 0 if reverse < 0 else log.links[reverse, LEFT]
    previous, log.last_tick[tie] = log.last_tick[tie], tick
    if previous < 0:
        log.counts[FORMED] += 1
        _add(log, link, DUE, -1)
        _add(log, link, QUOTA, left + 1)
        if back:
            _add(log, reverse, QUOTA, back)
        open_period(log)
    log.links[link, LEFT] = left
    _add(log, link, QUOTA, -1)
    _add(log, link, FUTURE, -1)
    _move_to_front(log, link, (REPEAT if left >= back else OUT_OF_TURN) if left else UNLISTED)
    if back:
        _move_to_front(log, reverse, REPLY)
    for role in range(2):
        node = log.links[link, role]
        context = log.context[node]
        context[0], context[1], context[2] = role, turn, 8 + min(max(left - back, -8), 8)
        context[3 + role], context[4 - role] = code_of(left), code_of(back)
        context[19] = 255 if previous < 0 else code_of(tick - previous)
        _describe(log, node, role, tie, tick)
    for role in range(2):
        log.context[log.links[link, role], 21] = log.context[log.links[link, 1 - role], 7]
    log.counts[EVENTS] += 1


@inlined
def _describe(log: Progress, node: int, role: int, tie: int, tick: int) -> None:
    """Update a node's record and the rest of its context."""
    own, heat, context, now = log.nodes[node], log.heat[node], log.context[node], log.counts[EVENTS]
    heat[0] = 1 + heat[0] * math.exp(-2 * (tick - own[LAST_TICK]) / (log.horizon + 1))
    heat[1] = 1 + heat[1] * math.exp(-SLOW_DECAY * (now - own[LAST_EVENT]) / log.total)
    own[STREAK] = own[STREAK] + 1 if own[LAST_TIE] == tie else 0
    context[5] = 255 if own[LAST_EVENT] < 0 else code_of(tick - own[LAST_TICK])
    context[6] = 255 if own[LAST_SENT] < 0 else code_of(tick - own[LAST_SENT])
    context[7], context[8], context[9] = code_of(heat[0]), code_of(heat[1]), code_of(own[STREAK])
    for other in range(2):  # Large counts are kept only to their doubling, to hide whose they are.
        context[10 + other] = code_of(log.lists[2 * node + other, QUOTA]) // 2
        context[12 + other] = code_of(log.lists[2 * node + other, DUE]) // 2
    for turn in range(2):
        context[14 + turn] = code_of(log.lists[2 * node + SOURCE, turn]) // 2
    context[16] = code_of(log.lists[2 * node + SOURCE, FUTURE] * log.total / (log.total - now)) // 2
    context[17] = 16 * now // log.total
    context[18] = 4 * PERIODS * log.counts[FORMED] // len(log.ties) % 4
    context[20] = 16 * log.lists[2 * node, QUOTA] // (1 + log.lists[2 * node, FUTURE])
    entry = head = head_of(log, node, SOURCE, REPLY)
    for place in range(3):  # How long the latest replies have been owed.
        entry = log.recent[entry, AFTER] if entry != head or not place else head
        since = tick - log.last_tick[log.links[entry // 2, TIE]] if entry != head else -1
        context[22 + place] = 255 if since < 0 else code_of(since)
    own[LAST_TICK], own[LAST_EVENT], own[LAST_TIE] = tick, now, tie
    if role == SOURCE:
        own[LAST_SENT] = tick


@inlined
def _add(log: Progress, link: int, column: int, amount: int) -> None:
    for role in range(2):
        log.lists[2 * log.links[link, role] + role, column] += amount


@inlined
def _move_to_front(log: Progress, link: int, turn: int) -> None:
    """Put a link first among those of a turn, at both its ends."""
    if log.links[link, TURN] != UNLISTED:
        _add(log, link, log.links[link, TURN], -1)
    log.links[link, TURN], recent = turn, log.recent
    for role in range(2):
        entry = 2 * link + role
        before, after = recent[entry, BEFORE], recent[entry, AFTER]
        recent[before, AFTER], recent[after, BEFORE] = after, before
        if turn != UNLISTED:
            log.lists[2 * log.links[link, role] + role, turn] += 1
            head = head_of(log, log.links[link, role], role, turn)
            recent[entry, BEFORE], recent[entry, AFTER] = head, recent[head, AFTER]
            recent[recent[head, AFTER], BEFORE] = entry
            recent[head, AFTER] = entry
