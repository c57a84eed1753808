"""Grow a partial graph: by drawing each partner, or by replaying an expert's choices."""

import math

import numpy as np

from graphopt.envs.kernel import layout as at
from graphopt.envs.kernel.bookkeeping import (
    begin_turn,
    below,
    compiled,
    entry_point,
    link,
    retire,
    uniform,
    withdraw,
)
from graphopt.envs.kernel.candidates import Candidates, enter, logit, nominate, weigh_groups
from graphopt.envs.kernel.layout import GraphArrays, Original, Scoring

SEARCH = 4096
"""How far the last resorts look for a partner."""


@entry_point
def grow(
    graph: GraphArrays, scoring: Scoring, candidates: Candidates, original: Original, until: int
) -> None:
    """Let nodes take their turns until there are `until` edges, or nobody can add one."""
    node, cursor = graph.node, graph.cursor
    while cursor[at.EDGES] < until:
        if cursor[at.HOST] >= 0:
            _join_next_pair(graph, original)
            continue
        u = cursor[at.ACTIVE]
        if u >= 0 and node[u, at.DEGREE] < node[u, at.BUDGET]:
            partner = choose(graph, scoring, candidates, original)
            if partner >= 0:
                link(graph, partner)
                continue
        cursor[at.ACTIVE] = -1
        if u >= 0 and node[u, at.ENCLOSED]:
            cursor[at.HOST], cursor[at.PAIR] = u, 0
            continue
        if cursor[at.TURN] == len(graph.turns):
            return
        u = graph.turns[cursor[at.TURN]]
        cursor[at.TURN] += 1
        has_stubs = node[u, at.OPEN] > 0
        retire(graph, u)
        if has_stubs:
            begin_turn(graph, u, original)


@compiled
def _join_next_pair(graph: GraphArrays, original: Original) -> None:
    """Join the host's next two neighbours, if they have stubs left. After the last, let it go."""
    node, cursor = graph.node, graph.cursor
    first, degree = node[cursor[at.HOST], at.START], node[cursor[at.HOST], at.DEGREE]
    if cursor[at.PAIR] == degree * np.int64(degree):
        cursor[at.HOST] = cursor[at.ACTIVE] = -1
        return
    i, j = cursor[at.PAIR] // degree, cursor[at.PAIR] % degree
    cursor[at.PAIR] += 1
    u, v = np.int64(graph.neighbours[first + i]), np.int64(graph.neighbours[first + j])
    if i < j and node[u, at.OPEN] > 0 and node[v, at.OPEN] > 0:
        if u != cursor[at.ACTIVE]:
            begin_turn(graph, u, original)
        forbidden = node[v, at.ORIGINAL] == u and cursor[at.COPIES] >= original.allowed
        if node[v, at.BESIDE] != u and not forbidden:
            withdraw(graph, u)
            link(graph, v)


@compiled
def choose(graph: GraphArrays, scoring: Scoring, candidates: Candidates, original: Original) -> int:
    """Draw a partner for the active node; -1 if there is none."""
    u, total = graph.cursor[at.ACTIVE], 0.0
    copies_allowed = graph.cursor[at.COPIES] < original.allowed or len(original.indptr) == 0
    count = nominate(graph, scoring, candidates, np.int64(-1))
    if count == 0 or not (copies_allowed or _has_new_edge(graph, candidates, count)):
        count = _any_open(graph, scoring, candidates)
    if count == 0 or not (copies_allowed or _has_new_edge(graph, candidates, count)):
        return _any_with_spare_slot(graph, copies_allowed)
    for k in range(count):
        copied = graph.node[candidates.nodes[k], at.ORIGINAL] == u
        if copies_allowed or not copied:
            weight = math.exp(logit(candidates, k, scoring.weights) - copied * original.penalty)
            total += candidates.mass[k] * weight
        candidates.mass[k] = total
    mark, k = uniform(graph.random) * total, 0
    while k < count - 1 and candidates.mass[k] <= mark:
        k += 1
    return candidates.nodes[k]


@compiled
def _has_new_edge(graph: GraphArrays, candidates: Candidates, count: int) -> bool:
    found = False
    for k in range(count):
        found |= graph.node[candidates.nodes[k], at.ORIGINAL] != graph.cursor[at.ACTIVE]
    return found


@compiled
def _any_open(graph: GraphArrays, scoring: Scoring, candidates: Candidates) -> int:
    """When no draw gave a usable candidate, go through the pool for open nodes."""
    u, k = graph.cursor[at.ACTIVE], np.int64(0)
    weigh_groups(graph, candidates)
    for group in range(len(graph.block)):
        first, length = graph.block[group, 0], graph.block[group, 1]
        for i in range(first, first + min(length, SEARCH)):
            x = np.int64(graph.pool[i, 0])
            is_first_stub = graph.pool[i, 1] == graph.node[x, at.START]
            if is_first_stub and graph.node[x, at.BESIDE] != u and k < len(candidates.nodes):
                enter(graph, scoring, candidates, k, x)
                k += 1
    return int(k)


@compiled
def _any_with_spare_slot(graph: GraphArrays, copies_allowed: bool) -> int:
    """When no open node is left, a full one takes the edge, so that the edge count holds."""
    node, u = graph.node, graph.cursor[at.ACTIVE]
    first = below(graph.random, len(node))
    for spare in range(1, at.SPARE_SLOTS + 1):
        for i in range(first, first + min(len(node), SEARCH)):
            x = i % len(node)
            has_slot = 0 < node[x, at.DEGREE] < node[x, at.BUDGET] + spare
            is_allowed = copies_allowed or node[x, at.ORIGINAL] != u
            if has_slot and is_allowed and x != u and node[x, at.BESIDE] != u:
                return x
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
    """Add an expert's edges, which come as `envs.degrees.expert.expert_order` gives them.

    Where `row_of` is not -1, that choice's candidates are recorded in that row of the last three
    arrays, with the expert's partner first.
    """
    for e in range(len(edges)):
        u, v, row = np.int64(edges[e, 0]), np.int64(edges[e, 1]), row_of[e]
        in_turn = edges[e, 2] == 1
        turn_begins = in_turn and not graph.node[u, at.DONE]
        if turn_begins:
            retire(graph, u)
        if turn_begins or u != graph.cursor[at.ACTIVE]:
            begin_turn(graph, u, original)
        if not in_turn:
            withdraw(graph, u)
        if row >= 0:
            for k in range(nominate(graph, scoring, candidates, v)):
                nodes[row, k], mass[row, k] = candidates.nodes[k], candidates.mass[k]
                for f in range(features.shape[2]):
                    features[row, k, f] = candidates.features[k, f]
        link(graph, v)
