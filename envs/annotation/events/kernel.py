"""Replay a real log to see what sets off each event, and simulate a new log from that.

After each of its events, a node waits for a gap, and then sets off an event: it sends one, or it
attracts one from another node. Another event at the node ends the wait. A *choice* names the
link by its turn, by how lately the partner was active, and by its place among such links.
"""

from typing import NamedTuple

import numpy as np

from graphopt.envs.annotation.events import progress as at
from graphopt.envs.annotation.events.progress import (
    CONTEXT,
    LONG,
    SOURCE,
    TARGET,
    UNLISTED,
    Progress,
)
from graphopt.envs.annotation.trees import leaf_of
from graphopt.envs.kernel.bookkeeping import compiled, entry_point, inlined, random_below, uniform

GAP, ROLE, CHOICE = range(CONTEXT, CONTEXT + 3)
"""A *wait* is a row of a node's context, followed by these."""
INTERRUPTED = 2
"""The role of a wait that ended in an event which the node did not set off."""
OLDEST = 45
"""A link this far down a list counts as its oldest, which bounds the cost of an event."""
ACTIVE, RECENT, IDLE = range(3)
"""A node's *state*: a short gap has passed, or under 1 / `IDLE_AFTER` of the log, or more."""
IDLE_AFTER = 64
END, NEVER = 2**32, 2**62
"""Long waits end in the order of their *positions*, in which a whole log is about `END` long.

Each event may advance the position by that much, so `NEVER` must be far larger.
"""


class Habit(NamedTuple):
    """A tree, with the cumulative chances of the outcomes in each leaf. They may total under 1."""

    tree: np.ndarray
    chances: np.ndarray


class Habits(NamedTuple):
    """How nodes act. A wait's outcome is 2 * gap + role, and a choice's
    4 * (3 * place + partner's state) + turn.
    """

    short: Habit
    long: Habit
    choice: Habit


class Agenda(NamedTuple):
    """What is to come in a simulated log."""

    ticks: np.ndarray  # The latest tick of each event, in order.
    formations: np.ndarray  # The event by which that many ties should have formed.
    queues: np.ndarray  # Tournament trees of when each node's short wait and long wait end.
    waits: np.ndarray
    marks: np.ndarray  # The current position, and the first ties that may be unformed or idle.
    random: np.ndarray


POSITION, UNFORMED, UNSEEN = range(3)


@entry_point
def replay(
    log: Progress, links: np.ndarray, ticks: np.ndarray, every: int, waits: np.ndarray
) -> int:
    """Write the waits that each `every`-th real event ends. Return their number."""
    at.open_period(log)
    count = 0
    for event, link in enumerate(links):
        cause = _cause(log, link, ticks[event])
        for role in range(0 if event % every else 2):
            node, wait = log.links[link, role], waits[count]
            if log.nodes[node, at.LAST_EVENT] >= 0:
                for level in range(CONTEXT):
                    wait[level] = log.context[node, level]
                wait[GAP] = at.gap_code(log, node, ticks[event])
                wait[ROLE] = role if role == cause else INTERRUPTED
                wait[CHOICE] = _choice(log, link, role, ticks[event])
                count += 1
        at.record(log, link, ticks[event])
    return count


@inlined
def _cause(log: Progress, link: int, tick: int) -> int:
    """Return the role of the end that set off an event, or -1 if a tie formed by itself."""
    source, target = _state(log, link, SOURCE, tick), _state(log, link, TARGET, tick)
    turn, last = log.links[link, at.TURN], log.nodes[:, at.LAST_EVENT]
    is_later = last[log.links[link, TARGET]] > last[log.links[link, SOURCE]]
    if target == ACTIVE and is_later and (source != ACTIVE or turn == at.REPLY):
        return TARGET
    return -1 if turn == UNLISTED and source == IDLE else SOURCE


@inlined
def _state(log: Progress, link: int, role: int, tick: int) -> int:
    node = log.nodes[log.links[link, role]]
    if node[at.LAST_EVENT] < 0:
        return IDLE
    if tick - node[at.LAST_TICK] <= log.horizon:
        return ACTIVE
    return RECENT + (IDLE_AFTER * (log.counts[at.EVENTS] - node[at.LAST_EVENT]) > log.total)


@inlined
def _choice(log: Progress, link: int, role: int, tick: int) -> int:
    place, turn, state = 0, log.links[link, at.TURN], _state(log, link, 1 - role, tick)
    if turn != UNLISTED:
        entry = at.head_of(log, log.links[link, role], role, turn)
        for _ in range(OLDEST):
            entry = log.recent[entry, at.AFTER]
            if entry // 2 == link:
                break
            place += _state(log, entry // 2, 1 - role, tick) == state
        else:
            place = OLDEST
    return 4 * (3 * at.code_of(place) + state) + turn


@entry_point
def simulate(
    log: Progress, habits: Habits, agenda: Agenda, links: np.ndarray, ticks: np.ndarray
) -> None:
    """Write each event's link and tick, until no link has an event left.

    A short wait ends at its own tick. If none ends before the agenda's next tick, that tick goes to
    a new tie if one is due, or else to the first long wait. So the log keeps the agenda's rhythm.
    """
    at.open_period(log)
    now, short, long = 0, agenda.queues[0], agenda.queues[1]
    while log.counts[at.EVENTS] < log.total:
        event, formed = log.counts[at.EVENTS], log.counts[at.FORMED]
        tick = max(now, agenda.ticks[event])
        due = agenda.formations[formed] if formed < len(log.ties) else NEVER
        if short[1] <= tick or min(due, long[1]) == NEVER:
            tick = min(short[1], agenda.ticks[-1])
            link = _end_wait(log, habits.choice, agenda, _first(short), tick)
        elif due <= event or long[1] == NEVER:
            link = _next_tie(log, agenda.marks, tick)
        else:
            agenda.marks[POSITION] = long[1]
            link = _end_wait(log, habits.choice, agenda, _first(long), tick)
        if link >= 0:
            links[event], ticks[event], now = link, tick, tick
            at.record(log, link, tick)
            for role in range(2):
                _begin_wait(log, habits, agenda, log.links[link, role], tick)


@inlined
def _next_tie(log: Progress, marks: np.ndarray, tick: int) -> int:
    """Return the first link of the next unformed tie whose source is idle, or else of any."""
    while marks[UNSEEN] < log.counts[at.OPENED]:
        tie = marks[UNSEEN]
        marks[UNSEEN] += 1
        if log.last_tick[tie] < 0 and _state(log, log.ties[tie, 0], SOURCE, tick) == IDLE:
            return log.ties[tie, 0]
    while log.last_tick[marks[UNFORMED]] >= 0:
        marks[UNFORMED] += 1
    return log.ties[marks[UNFORMED], 0]


@compiled
def _begin_wait(log: Progress, habits: Habits, agenda: Agenda, node: int, tick: int) -> None:
    wait, random = agenda.waits[node], agenda.random
    for level in range(CONTEXT):
        wait[level] = log.context[node, level]
    wait[GAP], wait[ROLE] = divmod(_outcome(habits.short, wait, random), 2)
    if wait[GAP] < LONG:
        _schedule(agenda, node, tick + _within(wait[GAP], random), NEVER)
        return
    gap = _outcome(habits.long, wait, random) // 2
    share = _within(gap, random) / at.parts_left(log, node) if gap < LONG else 1.0
    wait[GAP] = LONG + min(gap, LONG - 1)
    _wait_long(log, agenda, node, share if share < 1 else uniform(random))


@inlined
def _wait_long(log: Progress, agenda: Agenda, node: int, share: float) -> None:
    """Let a node send after this share of the rest of the log."""
    position, agenda.waits[node, ROLE] = agenda.marks[POSITION], SOURCE
    _schedule(
        agenda,
        node,
        NEVER,
        position + 1 + int(share * END * (1 - log.counts[at.EVENTS] / log.total)),
    )


@compiled
def _end_wait(log: Progress, habit: Habit, agenda: Agenda, node: int, tick: int) -> int:
    """Return the link on which a node sets off an event, or -1 if it has none."""
    role = agenda.waits[node, ROLE]
    own = log.lists[2 * node + role]
    rest, turn = divmod(_outcome(habit, agenda.waits[node], agenda.random), 4)
    code, state = divmod(rest, 3)
    if own[at.DUE] and (turn == UNLISTED or not own[at.QUOTA]):
        return _new_link(log, own, role, state, tick)
    if not own[at.QUOTA]:
        _schedule(agenda, node, NEVER, NEVER)
        if role != SOURCE:
            _wait_long(log, agenda, node, uniform(agenda.random))
        return -1
    if turn == UNLISTED or not own[turn]:
        turn = at.REPLY if own[at.REPLY] else at.REPEAT if own[at.REPEAT] else at.OUT_OF_TURN
    place, entry = _within(code, agenda.random), at.head_of(log, node, role, turn)
    chosen = log.recent[entry, at.BEFORE if place else at.AFTER] // 2
    for _ in range(min(own[turn], OLDEST) if place < OLDEST else 0):
        entry = log.recent[entry, at.AFTER]
        if _state(log, entry // 2, 1 - role, tick) == state:
            chosen, place = entry // 2, place - 1
            if place < 0:
                break
    return chosen


@inlined
def _new_link(log: Progress, own: np.ndarray, role: int, state: int, tick: int) -> int:
    """Return the first of a list's next due links whose partner is nearest to this state."""
    chosen, miss, row, left = -1, 3, own[at.WAITING], min(own[at.DUE], OLDEST)
    while left and miss:
        link = log.waiting[row]
        if log.last_tick[log.links[link, at.TIE]] >= 0:  # Drop it from the list.
            log.waiting[row] = log.waiting[own[at.WAITING]]
            own[at.WAITING] += 1
        else:
            left, off = left - 1, abs(_state(log, link, 1 - role, tick) - state)
            chosen, miss = (link, off) if off < miss else (chosen, miss)
        row += 1
    return chosen


@inlined
def _within(code: int, random: np.ndarray) -> int:
    return at.lowest_in(code) + random_below(random, at.lowest_in(code + 1) - at.lowest_in(code))


@inlined
def _outcome(habit: Habit, levels: np.ndarray, random: np.ndarray) -> int:
    cumulative = habit.chances[leaf_of(habit.tree, levels)]
    chance, low, high = uniform(random), 0, len(cumulative)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if cumulative[middle] <= chance else (low, middle)
    return low


@inlined
def _schedule(agenda: Agenda, node: int, short: int, long: int) -> None:
    for kind in range(2):
        queue, end = agenda.queues[kind], long if kind else short
        row = len(queue) // 2 + node
        while row and queue[row] != end:
            queue[row], end, row = end, min(end, queue[row ^ 1]), row // 2


@inlined
def _first(queue: np.ndarray) -> int:
    row = 1
    while 2 * row < len(queue):
        row = 2 * row + (queue[2 * row] != queue[row])
    return row - len(queue) // 2
