"""The compiled formation loop, in which entities take turns to use their budgets role by role.

A role is a relation seen from one of its ends, as `graph_data.triple_index` defines it.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from graphopt.envs.triples.candidates import Candidates, EntityCommunities, Stubs, list_candidates
from graphopt.envs.triples.features import FEATURE_COUNT, TURN, mark_link, mark_neighbourhood
from graphopt.envs.triples.paths import Rules, Trail
from graphopt.graph_data.triple_index import TripleIndex

FAR_DRAWS = 32
PICKS_AT_ONCE = 3  # from one list of candidates; a large budget is used a quarter at a time
CURSOR, MADE, TURN_BASE, ACTOR = range(4)


class PartialKnowledgeGraph(NamedTuple):
    """A knowledge graph under construction."""

    indexed: TripleIndex
    stubs: Stubs
    trail: Trail
    found: Candidates
    order: np.ndarray  # the groups, in the order in which they are filled
    counters: np.ndarray  # the position in `order`, the triples made, the turn, the active entity
    triples: np.ndarray
    feature_sums: np.ndarray  # the features of all picks so far, summed


@njit(cache=True)
def next_choice(
    state: PartialKnowledgeGraph,
    rules: Rules,
    communities: EntityCommunities,
    group: int,
    wanted: np.ndarray,
    draws: int,
    rng: np.random.Generator,
) -> int:
    """List a group's candidates in `state.found`, and begin its owner's turn if that is new."""
    index, counters = state.indexed, state.counters
    if counters[ACTOR] != index.owner[group]:
        counters[ACTOR] = index.owner[group]
        counters[TURN_BASE] += TURN
        mark_neighbourhood(index, index.owner[group], state.found.marks, counters[TURN_BASE])
    turn_base = counters[TURN_BASE]
    return list_candidates(
        index, rules, communities, state.stubs, state.trail, state.found, group, wanted, draws,
        turn_base, rng,
    )  # fmt: skip


@njit(cache=True)
def _join(state: PartialKnowledgeGraph, group: int, rows: np.ndarray) -> None:
    """Join a group's owner to the candidates in these rows."""
    _, owner, roles, _, end, partner = state.indexed
    counters, found, triples, feature_sums = (
        state.counters,
        state.found,
        state.triples,
        state.feature_sums,
    )
    anchor, role = owner[group], roles[group]
    for row in rows:
        entity, other = found.entity[row], found.group[row]
        partner[end[group]], partner[end[other]] = entity, anchor
        end[group] += 1
        end[other] += 1
        made, side = counters[MADE], 2 * (role & 1)
        triples[made, side], triples[made, 1], triples[made, 2 - side] = anchor, role >> 1, entity
        counters[MADE] += 1
        for k in range(FEATURE_COUNT):
            feature_sums[k] += found.features[row, k]
        mark_link(state.indexed, entity, role, found.marks, counters[TURN_BASE])
    state.stubs.open[role] -= len(rows)
    state.stubs.open[role ^ 1] -= len(rows)


@njit(cache=True)
def _next_group(state: PartialKnowledgeGraph, goal: int) -> tuple[int, int]:
    """Return the next group with budget left and its number of picks, or (-1, 0) at the goal."""
    counters, order, start, end = (
        state.counters, state.order, state.indexed.start, state.indexed.end
    )  # fmt: skip
    while counters[CURSOR] < len(order) and counters[MADE] < goal:
        group = order[counters[CURSOR]]
        budget = start[group + 1] - end[group]
        if budget > 0:
            return group, min(budget, max(PICKS_AT_ONCE, budget // 4), goal - counters[MADE])
        counters[CURSOR] += 1
    return -1, 0


@njit(cache=True, fastmath=True)
def form(
    state: PartialKnowledgeGraph,
    rules: Rules,
    communities: EntityCommunities,
    logit_weights: np.ndarray,
    goal: int,
    rng: np.random.Generator,
) -> None:
    """Add triples until there are `goal`. Partners are drawn by the softmax of their role."""
    features, weights, nobody = state.found.features, state.found.weight, state.found.entity[:0]
    while True:
        group, picks = _next_group(state, goal)
        if group < 0:
            return
        role = state.indexed.role[group]
        count = next_choice(state, rules, communities, group, nobody, FAR_DRAWS + 4 * picks, rng)
        if count == 0:
            count = next_choice(state, rules, communities, group, nobody, len(state.triples), rng)
        if count == 0:
            state.counters[CURSOR] += 1
            continue
        # The Gumbel top-k trick draws without replacement.
        arrival = np.empty(count)
        for row in range(count):
            logit = 0.0
            for k in range(FEATURE_COUNT):
                logit += features[row, k] * logit_weights[role, k]
            arrival[row] = np.log(rng.standard_exponential() / weights[row] + 1e-300) - logit
        _join(state, group, _smallest(arrival, min(picks, count)))


@njit(cache=True)
def _smallest(values: np.ndarray, count: int) -> np.ndarray:
    """Return the positions of the `count` smallest values. `values` may be overwritten."""
    if count > 32:
        return np.argsort(values)[:count]
    positions = np.empty(count, np.int64)
    for place in range(count):
        positions[place] = values.argmin()
        values[positions[place]] = np.inf
    return positions


@njit(cache=True)
def replay(
    state: PartialKnowledgeGraph,
    rules: Rules,
    communities: EntityCommunities,
    real: TripleIndex,
    record: np.ndarray,
    goal: int,
    rng: np.random.Generator,
) -> list[tuple[int, np.ndarray]]:
    """Add the observed triples until there are `goal`, in the order that `form` would use.

    A pick in role r is recorded with probability record[r]. Each record is the role and a table,
    whose rows are the pick and then the wrong candidates, and whose columns are the features and
    then the importance weight.
    """
    index, found = state.indexed, state.found
    recorded = [(0, found.features)][:0]
    while True:
        group, picks = _next_group(state, goal)
        if group < 0:
            return recorded
        role = np.int64(index.role[group])
        wanted = _missing_partners(index, real, group, found.row)
        keep = rng.random() < record[role] * picks
        count = next_choice(state, rules, communities, group, wanted, FAR_DRAWS if keep else 1, rng)
        rows = np.empty(picks, np.int64)
        offset = int(rng.random() * len(wanted))
        for place in range(picks):
            rows[place] = (offset + place * len(wanted) // picks) % len(wanted)
        if keep and count > len(wanted):
            table = np.empty((1 + count - len(wanted), FEATURE_COUNT + 1), np.float32)
            for at in range(len(table)):
                row = rows[0] if at == 0 else len(wanted) + at - 1
                for k in range(FEATURE_COUNT):
                    table[at, k] = found.features[row, k]
                table[at, FEATURE_COUNT] = found.weight[row]
            recorded.append((int(role), table))
        _join(state, group, rows)


@njit(cache=True)
def _missing_partners(
    index: TripleIndex, real: TripleIndex, group: int, scratch: np.ndarray
) -> np.ndarray:
    """List the observed partners that a group still lacks. `scratch` is -1 before and after."""
    missing = np.empty(index.start[group + 1] - index.end[group], np.int32)
    for slot in range(index.start[group], index.end[group]):
        scratch[index.partner[slot]] = 0
    count = 0
    for entity in real.partner[real.start[group] : real.end[group]]:
        if scratch[entity] < 0:
            missing[count] = entity
            count += 1
        scratch[entity] = -1
    return missing
