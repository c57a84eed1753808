"""Grow a partial graph: by drawing each partner, or by replaying an expert's choices."""

import numpy as np

from graphopt.envs.kernel import layout as at
from graphopt.envs.kernel.bookkeeping import (
    begin_period,
    begin_turn,
    compiled,
    entry_point,
    inlined,
    link,
    random_below,
    withdraw_all_stubs,
    withdraw_stub,
)
from graphopt.envs.kernel.candidates import (
    Candidates,
    describe_candidate,
    draw_candidates,
    weigh_groups,
)
from graphopt.envs.kernel.choice import draw, weigh
from graphopt.envs.kernel.layout import GraphArrays, Original, Scoring
from graphopt.envs.kernel.rules import keeps_components, may_join

FORCED, IN_TURN, IN_TIME = range(3)
"""How an expert's edge arose: to complete a clique, in its chooser's turn, or at its own time."""
SEARCH = 4096
"""How many stubs or nodes the fallback searches for a partner examine."""


@entry_point
def grow(
    graph: GraphArrays, scoring: Scoring, candidates: Candidates, original: Original, until: int
) -> None:
    """Let nodes take their turns until there are `until` edges, or no node can add one."""
    node, cursor = graph.node, graph.cursor
    while cursor[at.EDGES] < until:
        if cursor[at.NEXT_DUE] < len(graph.due):
            _spend_next_stub(graph, scoring, candidates, original)
            continue
        if cursor[at.CLIQUE_CENTRE] >= 0:
            _join_next_pair(graph, original)
            continue
        u = cursor[at.ACTIVE]
        if u >= 0 and node[u, at.DEGREE] < node[u, at.BUDGET]:
            partner = choose(graph, scoring, candidates, original, np.bool_(False))
            if partner >= 0:
                link(graph, partner)
                continue
        cursor[at.ACTIVE] = -1
        if u >= 0 and node[u, at.FULLY_CLUSTERED]:
            cursor[at.CLIQUE_CENTRE], cursor[at.PAIR] = u, 0
            continue
        if cursor[at.TURN] == len(graph.turns):
            return
        u = graph.turns[cursor[at.TURN]]
        cursor[at.TURN] += 1
        has_stubs = node[u, at.OPEN] > 0
        withdraw_all_stubs(graph, u)
        if has_stubs:
            begin_turn(graph, u, original)


@compiled
def _spend_next_stub(
    graph: GraphArrays, scoring: Scoring, candidates: Candidates, original: Original
) -> None:
    """Add one edge to a temporal graph. A stub that finds no partner stays open until the end."""
    cursor = graph.cursor
    while not cursor[at.PERIOD] or cursor[at.NEXT_DUE] == graph.period_ends[cursor[at.PERIOD] - 1]:
        begin_period(graph)
    u = graph.due[cursor[at.NEXT_DUE]]
    cursor[at.NEXT_DUE] += 1
    if graph.node[u, at.OPEN] > 0:
        begin_turn(graph, u, original)
        partner = choose(graph, scoring, candidates, original, np.bool_(True))
        if partner >= 0:
            withdraw_stub(graph, u)
            link(graph, partner)
    cursor[at.ACTIVE] = -1


@compiled
def _join_next_pair(graph: GraphArrays, original: Original) -> None:
    """Join the clique centre's next two neighbours if both are open, or finish the clique."""
    node, cursor = graph.node, graph.cursor
    first, degree = (
        node[cursor[at.CLIQUE_CENTRE], at.START],
        node[cursor[at.CLIQUE_CENTRE], at.DEGREE],
    )
    if cursor[at.PAIR] == degree * np.int64(degree):
        cursor[at.CLIQUE_CENTRE] = cursor[at.ACTIVE] = -1
        return
    i, j = cursor[at.PAIR] // degree, cursor[at.PAIR] % degree
    cursor[at.PAIR] += 1
    u, v = np.int64(graph.neighbours[first + i]), np.int64(graph.neighbours[first + j])
    if i < j and node[u, at.OPEN] > 0 and node[v, at.OPEN] > 0:
        if u != cursor[at.ACTIVE]:
            begin_turn(graph, u, original)
        forbidden = node[v, at.ORIGINAL] == u and cursor[at.COPIES] >= original.allowed
        if node[v, at.ADJACENT] != u and not forbidden:
            withdraw_stub(graph, u)
            link(graph, v)


@compiled
def choose(
    graph: GraphArrays, scoring: Scoring, candidates: Candidates, original: Original, may_wait: bool
) -> int:
    """Draw a partner for the active node, or return -1 if there is none.

    If every candidate is forbidden, search all open nodes. Unless the stub `may_wait`, then drop
    the constraint on components, and finally accept a node whose budget is used up.
    """
    count = _mask_forbidden(
        graph, candidates, original, draw_candidates(graph, scoring, candidates, np.int64(-1))
    )
    if count == 0:
        count = _any_open(graph, scoring, candidates, original, np.bool_(True))
    if count == 0 and not may_wait:
        count = _any_open(graph, scoring, candidates, original, np.bool_(False))
    if count == 0:
        return -1 if may_wait else _any_with_spare_slot(graph, original)
    weigh(candidates.mass, candidates.features, scoring.weights, count)
    return candidates.nodes[draw(candidates.mass, count, graph.random)]


@inlined
def _is_new(graph: GraphArrays, original: Original, x: int) -> bool:
    """Whether the edge to x is new, respects the sides, and keeps within the overlap limit."""
    node, u = graph.node, graph.cursor[at.ACTIVE]
    is_barred = node[x, at.ORIGINAL] == u and graph.cursor[at.COPIES] >= original.allowed
    is_across = may_join(graph, node[u, at.GROUP], node[x, at.GROUP])
    return bool(x != u and node[x, at.ADJACENT] != u and is_across and not is_barred)


@compiled
def _mask_forbidden(
    graph: GraphArrays, candidates: Candidates, original: Original, count: int
) -> int:
    """Zero the mass of forbidden candidates. Return `count`, or 0 if all are forbidden."""
    found = False
    for k in range(count):
        x = candidates.nodes[k]
        is_allowed = _is_new(graph, original, x) and keeps_components(graph, x)
        candidates.mass[k] *= is_allowed
        found |= is_allowed
    return int(count * found)


@compiled
def _any_open(
    graph: GraphArrays,
    scoring: Scoring,
    candidates: Candidates,
    original: Original,
    is_strict: bool,
) -> int:
    """Fill `candidates` from the pool, preferring groups with quota left. Return their number."""
    node, k = graph.node, np.int64(0)
    own, looks = node[graph.cursor[at.ACTIVE], at.GROUP], 0
    weigh_groups(graph, candidates)
    for is_due in (True, False):
        for group in range(len(graph.block) * (k == 0)):
            first, length = graph.block[group, 0], graph.block[group, 1]
            for i in range(
                first, first + min(length, SEARCH) * ((graph.quota[own, group] > 0) == is_due)
            ):
                x, looks = np.int64(graph.pool[i, 0]), looks + 1
                if k == len(candidates.nodes) or (is_strict and looks > SEARCH):
                    return int(k)
                is_open = graph.pool[i, 1] == node[x, at.START] and _is_new(graph, original, x)
                if is_open and (not is_strict or keeps_components(graph, x)):
                    describe_candidate(graph, scoring, candidates, k, x)
                    k += 1
    return int(k)


@compiled
def _any_with_spare_slot(graph: GraphArrays, original: Original) -> int:
    """Find a node that may exceed its budget, so that the edge count is still reached."""
    node = graph.node
    first = random_below(graph.random, len(node))
    for spare in range(1, at.SPARE_SLOTS + 1):
        for i in range(first, first + min(len(node), SEARCH)):
            x = np.int64(i % len(node))
            if 0 < node[x, at.DEGREE] < node[x, at.BUDGET] + spare and _is_new(graph, original, x):
                return int(x)
    return -1


@entry_point
def replay(
    graph: GraphArrays,
    scoring: Scoring,
    candidates: Candidates,
    original: Original,
    edges: np.ndarray,
    row_of: np.ndarray,
    nodes: np.ndarray,
    mass: np.ndarray,
    features: np.ndarray,
) -> None:
    """Add an expert's edges, in the form that `envs.degrees.expert.expert_order` returns.

    If `row_of[e]` is not -1, the candidates for edge e are recorded in that row of `nodes`, `mass`
    and `features`, with the expert's partner first.
    """
    for e in range(len(edges)):
        u, v, row = np.int64(edges[e, 0]), np.int64(edges[e, 1]), row_of[e]
        in_turn, period = edges[e, 2] == IN_TURN, graph.cursor[at.PERIOD]
        while (
            period < len(graph.period_ends)
            and min(graph.node[u, at.OPEN], graph.node[v, at.OPEN]) == 0
        ):
            begin_period(graph)
            period += 1
        turn_begins = in_turn and not graph.node[u, at.DONE]
        if turn_begins:
            withdraw_all_stubs(graph, u)
        if turn_begins or u != graph.cursor[at.ACTIVE]:
            begin_turn(graph, u, original)
        if not in_turn:
            withdraw_stub(graph, u)
        if row >= 0:
            for k in range(draw_candidates(graph, scoring, candidates, v)):
                nodes[row, k], mass[row, k] = candidates.nodes[k], candidates.mass[k]
                for f in range(features.shape[2]):
                    features[row, k, f] = candidates.features[k, f]
        link(graph, v)
