"""The few nodes that stand in for all in one choice, each weighted by measure / proposal.

The measure is 1 for stopping, for the last few arrivals and for nodes within three hops, and falls
with the place in the rest of the newcomer's ball. The rest of its community shares a measure of 1,
and so do all others, by degree. So far nodes do not crowd out the near ones as the graph grows.
"""

import math
from typing import NamedTuple

import numpy as np

from graphopt.envs.growth import layout as own
from graphopt.envs.growth.ball import draw_outer, outer_log_range, place_of
from graphopt.envs.growth.features import COUNT, Feature, describe_newcomer, describe_partner
from graphopt.envs.growth.layout import Growing
from graphopt.envs.kernel import layout as at
from graphopt.envs.kernel.bookkeeping import below, compiled, inlined, uniform
from graphopt.envs.kernel.candidates import three_hops_away

LATEST = 3
STOP = -1


class Candidates(NamedTuple):
    """Working space for one choice. Place 0 is the choice to stop."""

    nodes: np.ndarray
    mass: np.ndarray
    features: np.ndarray
    near_rates: np.ndarray
    """The chance that a node two hops away is drawn: outright, by path, and by `_closeness`."""
    draws: int


def new_candidates(draws: int) -> Candidates:
    """Space for `draws` near and far candidates each, as many from between, and some outsiders."""
    size = 2 + LATEST + 3 * draws + draws // 2
    features = np.zeros((size, COUNT), np.float32)
    return Candidates(np.zeros(size, np.int64), np.zeros(size), features, np.zeros(3), draws)


@compiled
def nominate(graph: Growing, candidates: Candidates) -> int:
    """Draw and describe the candidates, and return their number. The last place stays free."""
    node, random, nodes, u = graph.node, graph.random, candidates.nodes, graph.cursor[at.ACTIVE]
    draws, listed = candidates.draws, _first_listed(graph, candidates)
    nodes[0], candidates.mass[0], count = STOP, 1.0, 1
    for x in range(listed, u):
        if _is_open(node, u, x):
            nodes[count] = x
            count += 1
    if listed:
        count = count if node[u, own.SIDE] else _draw_near(graph, candidates, count)
        walks, outer = _between(graph, draws)
        opened, edges = graph.node[u, own.OPENED], graph.cursor[at.EDGES]
        for i in range(draws + walks + outer + _outsiders(graph, draws)):
            if i >= draws + walks + outer:
                x = graph.edges[below(random, edges), below(random, 2)]
                x = x if x < opened else u
            elif i >= draws + walks:
                x = draw_outer(graph)
            elif i >= draws:
                x = three_hops_away(graph)
            elif i % 2:
                x = opened + int((u - opened + 1) ** uniform(random)) - 1
            else:
                x = opened + below(random, u - opened)
            if x < listed and _is_open(node, u, x) and node[x, at.HITS] == 0:
                nodes[count] = x
                count += 1
    describe_newcomer(graph, candidates.features[0])
    describe(graph, candidates, np.int64(1), count)
    return count


@compiled
def describe(graph: Growing, candidates: Candidates, first: int, end: int) -> None:
    """Fill in the features and the weights of the candidates in these places."""
    u, draws, listed = graph.cursor[at.ACTIVE], candidates.draws, _first_listed(graph, candidates)
    walks, outer = _between(graph, draws)
    opened, stubs = graph.node[u, own.OPENED], max(2 * graph.cursor[at.EDGES], 1)
    present = max(u - opened, 1)
    by_rank, by_walk = 1 / math.log1p(present), walks / max(graph.cursor[at.BRIDGES], 1)
    by_place = outer / outer_log_range(graph) if outer else 0.0
    for i in range(first, end):
        x = candidates.nodes[i]
        arrivals, place = describe_partner(graph, x, candidates.features[i]), place_of(graph, x)
        share = 1 / present if x >= opened else max(graph.node[x, at.DEGREE], 1) / stubs
        if x >= listed:
            expected = 1.0
        elif graph.node[x, at.HITS] > 0:
            expected = _near_chance(graph, candidates, x)
        else:
            expected = draws // 2 * share + by_walk * arrivals
            if x >= opened:
                expected += draws // 2 * by_rank * _log_step(x - opened + 1)
            if place >= graph.cursor[own.INNER]:
                expected += by_place * _log_step(place)
        is_near = x >= u - LATEST or candidates.features[i, Feature.WITHIN_THREE_HOPS] > 0
        candidates.mass[i] = (1.0 if is_near else 1 / place if place else share) / expected


@inlined
def _is_open(node: np.ndarray, u: int, x: int) -> bool:
    return bool(node[x, at.BESIDE] != u and node[x, own.SIDE] * node[u, own.SIDE] <= 0)


@inlined
def _log_step(k: int) -> float:
    """log(k + 1) - log(k), within 0.3%."""
    return (k + 0.5) / (k * (k + 1.0) + 1 / 6)


@inlined
def _first_listed(graph: Growing, candidates: Candidates) -> int:
    """From this node on, all are candidates."""
    u = graph.cursor[at.ACTIVE]
    return 0 if u <= len(candidates.nodes) - 2 else u - LATEST


@inlined
def _between(graph: Growing, draws: int) -> tuple[int, int]:
    """How many draws are walks of three hops, and how many are from the ball."""
    cursor = graph.cursor
    has_outer = cursor[own.BALL] > cursor[own.INNER]
    # With two sides, nodes two hops away are on the wrong one. More walks take their places.
    walks = draws // 2 + draws * abs(graph.node[0, own.SIDE])
    return walks * (cursor[at.BRIDGES] > 0), draws // 2 * has_outer


@inlined
def _outsiders(graph: Growing, draws: int) -> int:
    """How many draws are from earlier communities."""
    cursor = graph.cursor
    return draws // 2 * (graph.node[cursor[at.ACTIVE], own.OPENED] > 0 and cursor[at.EDGES] > 0)


@compiled
def _draw_near(graph: Growing, candidates: Candidates, count: int) -> int:
    """Systematic sampling, so that the last member of a clique is not missed among hundreds."""
    node, rates, u = graph.node, candidates.near_rates, graph.cursor[at.ACTIVE]
    near, paths, closeness = 0, 1e-9, 1e-9
    for x in graph.near[: graph.cursor[at.NEAR]]:
        if x < u - LATEST and node[x, at.BESIDE] != u:
            near += 1
            paths += node[x, at.HITS]
            closeness += _closeness(node, x)
    rates[0] = near <= candidates.draws
    rates[1], rates[2] = 0.4 * candidates.draws / paths, 0.6 * candidates.draws / closeness
    due, end = uniform(graph.random), count + candidates.draws
    for x in graph.near[: graph.cursor[at.NEAR]]:
        if x < u - LATEST and node[x, at.BESIDE] != u:
            due += _near_chance(graph, candidates, x)
            if due >= 1 and count < end:
                candidates.nodes[count] = x
                count, due = count + 1, due - 1
    return count


@inlined
def _near_chance(graph: Growing, candidates: Candidates, x: int) -> float:
    node, rates = graph.node, candidates.near_rates
    return min(rates[0] + rates[1] * node[x, at.HITS] + rates[2] * _closeness(node, x), 1.0)


@inlined
def _closeness(node: np.ndarray, x: int) -> float:
    square = np.float32(node[x, at.HITS]) * np.float32(node[x, at.HITS])
    return float(square * square / np.float32(node[x, at.DEGREE]))
