"""Importance sampling of a few candidates for one choice, each weighted by measure / proposal.

The base measure is 1 for stopping, for the last few arrivals and for nodes within three hops. For
other nodes in `GrowingGraph.nearest`, it is 1 over their position there. The rest of the newcomer's
community shares a measure of 1. All remaining nodes share another 1, in proportion to degree.
Distant nodes thus do not outweigh the near ones as the graph grows.
"""

import math
from typing import NamedTuple

import numpy as np

from graphopt.envs.growth import layout as own
from graphopt.envs.growth.features import COUNT, Feature, describe_newcomer, describe_partner
from graphopt.envs.growth.layout import GrowingGraph
from graphopt.envs.growth.neighbourhood import draw_outer, outer_log_range, place_of
from graphopt.envs.kernel import layout as at
from graphopt.envs.kernel.bookkeeping import compiled, inlined, random_below, uniform
from graphopt.envs.kernel.candidates import three_hops_away

LATEST = 3
STOP = -1


class Candidates(NamedTuple):
    """Working space for one choice. Candidate 0 is the choice to stop."""

    nodes: np.ndarray
    mass: np.ndarray
    features: np.ndarray
    near_rates: np.ndarray  # The coefficients of `_near_chance`: constant, paths and closeness.
    draws: int


def new_candidates(draws: int) -> Candidates:
    """Allocate `draws` near, far and intermediate candidates, and some from other communities."""
    size = 2 + LATEST + 3 * draws + draws // 2
    features = np.zeros((size, COUNT), np.float32)
    return Candidates(np.zeros(size, np.int64), np.zeros(size), features, np.zeros(3), draws)


@compiled
def draw_candidates(graph: GrowingGraph, candidates: Candidates) -> int:
    """Draw and describe the candidates, and return their number. The last row stays free."""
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
                x = graph.edges[random_below(random, edges), random_below(random, 2)]
                x = x if x < opened else u
            elif i >= draws + walks:
                x = draw_outer(graph)
            elif i >= draws:
                x = three_hops_away(graph)
            elif i % 2:
                x = opened + int((u - opened + 1) ** uniform(random)) - 1
            else:
                x = opened + random_below(random, u - opened)
            if x < listed and _is_open(node, u, x) and node[x, at.SEEN_PATHS] == 0:
                nodes[count] = x
                count += 1
    describe_newcomer(graph, candidates.features[0])
    describe(graph, candidates, np.int64(1), count)
    return count


@compiled
def describe(graph: GrowingGraph, candidates: Candidates, first: int, end: int) -> None:
    """Fill in the features and the importance weights of candidates `first` to `end - 1`."""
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
        elif graph.node[x, at.SEEN_PATHS] > 0:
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
    return bool(node[x, at.ADJACENT] != u and node[x, own.SIDE] * node[u, own.SIDE] <= 0)


@inlined
def _log_step(k: int) -> float:
    """Approximate log(k + 1) - log(k), within 0.3%."""
    return (k + 0.5) / (k * (k + 1.0) + 1 / 6)


@inlined
def _first_listed(graph: GrowingGraph, candidates: Candidates) -> int:
    """Return the node from which on all nodes are candidates, without sampling."""
    u = graph.cursor[at.ACTIVE]
    return 0 if u <= len(candidates.nodes) - 2 else u - LATEST


@inlined
def _between(graph: GrowingGraph, draws: int) -> tuple[int, int]:
    """Return how many draws are 3-hop walks, and how many come from `graph.nearest`."""
    cursor = graph.cursor
    has_outer = cursor[own.NEAREST] > cursor[own.INNER]
    # In a bipartite graph, nodes two hops away are on the wrong side, so draw more 3-hop walks.
    walks = draws // 2 + draws * abs(graph.node[0, own.SIDE])
    return walks * (cursor[at.BRIDGES] > 0), draws // 2 * has_outer


@inlined
def _outsiders(graph: GrowingGraph, draws: int) -> int:
    """Return how many draws come from earlier communities."""
    cursor = graph.cursor
    return draws // 2 * (graph.node[cursor[at.ACTIVE], own.OPENED] > 0 and cursor[at.EDGES] > 0)


@compiled
def _draw_near(graph: GrowingGraph, candidates: Candidates, count: int) -> int:
    """Sample nodes two hops away systematically, so that a clique's last member is not missed."""
    node, rates, u = graph.node, candidates.near_rates, graph.cursor[at.ACTIVE]
    near, paths, closeness = 0, 1e-9, 1e-9
    for x in graph.near[: graph.cursor[at.NEAR]]:
        if x < u - LATEST and node[x, at.ADJACENT] != u:
            near += 1
            paths += node[x, at.SEEN_PATHS]
            closeness += _closeness(node, x)
    rates[0] = near <= candidates.draws
    rates[1], rates[2] = 0.4 * candidates.draws / paths, 0.6 * candidates.draws / closeness
    due, end = uniform(graph.random), count + candidates.draws
    for x in graph.near[: graph.cursor[at.NEAR]]:
        if x < u - LATEST and node[x, at.ADJACENT] != u:
            due += _near_chance(graph, candidates, x)
            if due >= 1 and count < end:
                candidates.nodes[count] = x
                count, due = count + 1, due - 1
    return count


@inlined
def _near_chance(graph: GrowingGraph, candidates: Candidates, x: int) -> float:
    node, rates = graph.node, candidates.near_rates
    return min(rates[0] + rates[1] * node[x, at.SEEN_PATHS] + rates[2] * _closeness(node, x), 1.0)


@inlined
def _closeness(node: np.ndarray, x: int) -> float:
    square = np.float32(node[x, at.SEEN_PATHS]) * np.float32(node[x, at.SEEN_PATHS])
    return float(square * square / np.float32(node[x, at.DEGREE]))
