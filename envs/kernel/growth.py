"""Grow a site: by the taste's own choices, or by replaying an expert's."""

import math

import numpy as np

from envs.kernel import layout as at
from envs.kernel.bookkeeping import (
    begin_turn,
    below,
    compiled,
    entry_point,
    link,
    retire,
    uniform,
    withdraw,
)
from envs.kernel.candidates import Slate, enter, logit, nominate, weigh_groups
from envs.kernel.layout import Original, Site, Taste

SEARCH = 4096
"""How far the last resorts look for a partner."""


@entry_point
def grow(site: Site, taste: Taste, slate: Slate, original: Original, until: int) -> None:
    """Let nodes take their turns until the site has `until` edges, or nobody can add one."""
    node, cursor = site.node, site.cursor
    while cursor[at.EDGES] < until:
        if cursor[at.HOST] >= 0:
            _join_next_pair(site, original)
            continue
        u = cursor[at.ACTIVE]
        if u >= 0 and node[u, at.DEGREE] < node[u, at.BUDGET]:
            partner = choose(site, taste, slate, original)
            if partner >= 0:
                link(site, partner)
                continue
        cursor[at.ACTIVE] = -1
        if u >= 0 and node[u, at.ENCLOSED]:
            cursor[at.HOST], cursor[at.PAIR] = u, 0
            continue
        if cursor[at.TURN] == len(site.turns):
            return
        u = site.turns[cursor[at.TURN]]
        cursor[at.TURN] += 1
        has_ends = node[u, at.OPEN] > 0
        retire(site, u)
        if has_ends:
            begin_turn(site, u, original)


@compiled
def _join_next_pair(site: Site, original: Original) -> None:
    """Join the host's next two neighbours, if they have ends left. After the last, let it go."""
    node, cursor = site.node, site.cursor
    first, degree = node[cursor[at.HOST], at.START], node[cursor[at.HOST], at.DEGREE]
    if cursor[at.PAIR] == degree * np.int64(degree):
        cursor[at.HOST] = cursor[at.ACTIVE] = -1
        return
    i, j = cursor[at.PAIR] // degree, cursor[at.PAIR] % degree
    cursor[at.PAIR] += 1
    u, v = np.int64(site.neighbours[first + i]), np.int64(site.neighbours[first + j])
    if i < j and node[u, at.OPEN] > 0 and node[v, at.OPEN] > 0:
        if u != cursor[at.ACTIVE]:
            begin_turn(site, u, original)
        forbidden = node[v, at.ORIGINAL] == u and cursor[at.COPIES] >= original.allowed
        if node[v, at.BESIDE] != u and not forbidden:
            withdraw(site, u)
            link(site, v)


@compiled
def choose(site: Site, taste: Taste, slate: Slate, original: Original) -> int:
    """Draw a partner for the active node; -1 if there is none."""
    u, total = site.cursor[at.ACTIVE], 0.0
    copies_allowed = site.cursor[at.COPIES] < original.allowed or len(original.indptr) == 0
    count = nominate(site, taste, slate, np.int64(-1))
    if count == 0 or not (copies_allowed or _has_new_edge(site, slate, count)):
        count = _any_open(site, taste, slate)
    if count == 0 or not (copies_allowed or _has_new_edge(site, slate, count)):
        return _any_with_spare_slot(site, copies_allowed)
    for k in range(count):
        copied = site.node[slate.nodes[k], at.ORIGINAL] == u
        if copies_allowed or not copied:
            weight = math.exp(logit(slate, k, taste.weights) - copied * original.penalty)
            total += slate.mass[k] * weight
        slate.mass[k] = total
    mark, k = uniform(site.random) * total, 0
    while k < count - 1 and slate.mass[k] <= mark:
        k += 1
    return slate.nodes[k]


@compiled
def _has_new_edge(site: Site, slate: Slate, count: int) -> bool:
    found = False
    for k in range(count):
        found |= site.node[slate.nodes[k], at.ORIGINAL] != site.cursor[at.ACTIVE]
    return found


@compiled
def _any_open(site: Site, taste: Taste, slate: Slate) -> int:
    """When no draw gave a usable candidate, go through the pool for open nodes."""
    u, k = site.cursor[at.ACTIVE], np.int64(0)
    weigh_groups(site, slate)
    for group in range(len(site.block)):
        first, length = site.block[group, 0], site.block[group, 1]
        for i in range(first, first + min(length, SEARCH)):
            x = np.int64(site.pool[i, 0])
            is_first_end = site.pool[i, 1] == site.node[x, at.START]
            if is_first_end and site.node[x, at.BESIDE] != u and k < len(slate.nodes):
                enter(site, taste, slate, k, x)
                k += 1
    return int(k)


@compiled
def _any_with_spare_slot(site: Site, copies_allowed: bool) -> int:
    """When no open node is left, a full one takes the edge, so that the edge count holds."""
    node, u = site.node, site.cursor[at.ACTIVE]
    first = below(site.random, len(node))
    for spare in range(1, at.SPARE_SLOTS + 1):
        for i in range(first, first + min(len(node), SEARCH)):
            x = i % len(node)
            has_room = 0 < node[x, at.DEGREE] < node[x, at.BUDGET] + spare
            is_allowed = copies_allowed or node[x, at.ORIGINAL] != u
            if has_room and is_allowed and x != u and node[x, at.BESIDE] != u:
                return x
    return -1


@entry_point
def replay(
    site: Site,
    taste: Taste,
    slate: Slate,
    original: Original,
    edges: np.ndarray,
    row_of: np.ndarray,
    nodes: np.ndarray,
    mass: np.ndarray,
    features: np.ndarray,
) -> None:
    """Add an expert's edges, which come as `envs.expert.expert_order` gives them.

    Where `row_of` is not -1, the slate of that choice is recorded in that row of the last three
    arrays, with the expert's partner first.
    """
    for e in range(len(edges)):
        u, v, row = np.int64(edges[e, 0]), np.int64(edges[e, 1]), row_of[e]
        in_turn = edges[e, 2] == 1
        turn_begins = in_turn and not site.node[u, at.DONE]
        if turn_begins:
            retire(site, u)
        if turn_begins or u != site.cursor[at.ACTIVE]:
            begin_turn(site, u, original)
        if not in_turn:
            withdraw(site, u)
        if row >= 0:
            for k in range(nominate(site, taste, slate, v)):
                nodes[row, k], mass[row, k] = slate.nodes[k], slate.mass[k]
                for f in range(features.shape[2]):
                    features[row, k, f] = slate.features[k, f]
        link(site, v)
