"""The compiled loop: a newcomer scores some candidates and a stop, joins one, and goes again.

The law of a choice is p(x) ~ measure(x) exp(logit(x)). The measure is 1 for stopping, for the last
few arrivals and for nodes within three hops, and falls with the place for the rest of the
newcomer's ball. All other nodes share a measure of 1 between them,
so they do not crowd out the near ones as the graph grows. A few draws, each weighted by
measure / proposal, stand in for all nodes.
"""

import math
from typing import NamedTuple

import numpy as np

from graphopt.envs.growth import layout as own
from graphopt.envs.growth.ball import draw_outer, outer_chance, place_of, search
from graphopt.envs.growth.features import (
    COUNT,
    SHARED,
    Feature,
    describe_newcomer,
    describe_partner,
)
from graphopt.envs.growth.layout import Growing
from graphopt.envs.kernel import layout as at
from graphopt.envs.kernel.bookkeeping import (
    below,
    compiled,
    entry_point,
    forget_paths,
    inlined,
    look_past,
    root_of,
    uniform,
)
from graphopt.envs.kernel.candidates import three_hops_away

WIDTH = 48
LATEST = 3
STOP, UNKNOWN = -1, -2


class Network(NamedTuple):
    """The choice network: two ReLU layers, whose output is a candidate's learned features."""

    first: np.ndarray
    first_bias: np.ndarray
    second: np.ndarray
    second_bias: np.ndarray


class Candidates(NamedTuple):
    """Working space for one choice. Place 0 is the choice to stop."""

    nodes: np.ndarray
    mass: np.ndarray
    features: np.ndarray
    hidden: np.ndarray
    layers: np.ndarray
    draws: int


def new_candidates(draws: int) -> Candidates:
    """Space for `draws` near and far candidates each, as many from between, and a few more."""
    size = 2 + LATEST + 3 * draws
    return Candidates(
        np.zeros(size, np.int64),
        np.zeros(size),
        np.zeros((size, COUNT), np.float32),
        np.zeros((size, WIDTH), np.float32),
        np.zeros((2, WIDTH), np.float32),
        draws,
    )


@entry_point
def grow(
    graph: Growing,
    candidates: Candidates,
    network: Network,
    readout: np.ndarray,
    most_partners: int,
    until: int,
) -> None:
    """Let nodes arrive until there are `until`. None takes more than `most_partners`."""
    mass = candidates.mass
    while graph.cursor[at.ACTIVE] + 1 < until:
        _arrive(graph)
        for _ in range(min(most_partners, len(graph.edges) - graph.cursor[at.EDGES])):
            count, total = _nominate(graph, candidates, np.int64(UNKNOWN)), 0.0
            _embed(candidates, network, count)
            for k in range(count):
                logit = np.float32(0)
                for j in range(WIDTH):
                    logit += candidates.hidden[k, j] * readout[j]
                total += mass[k] * math.exp(min(max(float(logit), -300.0), 300.0))
                mass[k] = total
            mark, k = uniform(graph.random) * total, 0
            while k < count - 1 and mass[k] <= mark:
                k += 1
            if k == 0:
                break
            _join(graph, candidates.nodes[k])


@entry_point
def replay(
    graph: Growing,
    candidates: Candidates,
    picks: np.ndarray,
    row_of: np.ndarray,
    mass: np.ndarray,
    features: np.ndarray,
) -> None:
    """Make an expert's picks: each newcomer's partners, and then `STOP`.

    Where `row_of` is not -1, that choice is recorded in that row, with the expert's pick first.
    """
    for i in range(len(picks)):
        if i == 0 or picks[i - 1] == STOP:
            _arrive(graph)
        if row_of[i] >= 0:
            for k in range(_nominate(graph, candidates, picks[i])):
                place = k if picks[i] == STOP or k > 1 else 1 - k
                mass[row_of[i], place] = candidates.mass[k]
                for f in range(COUNT):
                    features[row_of[i], place, f] = candidates.features[k * (f >= SHARED), f]
        if picks[i] != STOP:
            _join(graph, picks[i])


@compiled
def _nominate(graph: Growing, candidates: Candidates, known: int) -> int:
    """Draw and describe the candidates, and return their number. A `known` node takes place 1."""
    node, cursor, random, nodes = graph.node, graph.cursor, graph.random, candidates.nodes
    u, draws = cursor[at.ACTIVE], candidates.draws
    listed = 0 if u <= len(nodes) - 2 else u - LATEST
    nodes[0], candidates.mass[0], nodes[1], k = STOP, 1.0, known, 1 + (known >= 0)
    for x in range(listed, u):
        if x != known and node[x, at.BESIDE] != u:
            nodes[k] = x
            k += 1
    certain, all_near = k, cursor[at.NEAR] <= draws
    walks = draws // 2 if cursor[at.BRIDGES] else 0
    search(graph)
    outer = draws // 2 if cursor[own.BALL] > cursor[own.INNER] else 0
    for i in range(2 * draws + walks + outer if listed else 0):
        if i >= 2 * draws + walks:
            x = draw_outer(graph)
        elif i >= 2 * draws:
            x = three_hops_away(graph)
        elif i >= draws:
            x = int((u + 1) ** uniform(random)) - 1 if i % 2 else below(random, u)
        elif i < cursor[at.NEAR]:
            x = graph.near[i] if all_near else graph.wedges[below(random, cursor[at.WEDGES])]
        else:
            continue
        is_new = x < listed and x != known and node[x, at.BESIDE] != u
        if is_new and (i < draws) == (node[x, at.HITS] > 0):
            nodes[k] = x
            k += 1

    describe_newcomer(graph, candidates.features[0])
    for i in range(1, k):
        x = nodes[i]
        arrivals = describe_partner(graph, x, candidates.features[i])
        place = place_of(graph, x)
        is_near = x >= u - LATEST or candidates.features[i, Feature.WITHIN_THREE_HOPS] > 0
        if i < certain or (all_near and node[x, at.HITS] > 0):
            expected = 1.0
        elif node[x, at.HITS] > 0:
            expected = draws * node[x, at.HITS] / cursor[at.WEDGES]
        else:
            by_rank = math.log1p(1 / (x + 1)) / math.log1p(u)
            expected = draws / 2 * (by_rank + 1 / u) + walks * arrivals / max(cursor[at.BRIDGES], 1)
            expected += outer * outer_chance(graph, place)
        candidates.mass[i] = (1.0 if is_near else 1 / (place if place else u)) / expected
    return k


@compiled
def _embed(candidates: Candidates, network: Network, count: int) -> None:
    """Run the network. The newcomer's share of the first layer is worked out once."""
    features, hidden, layers = candidates.features, candidates.hidden, candidates.layers
    for j in range(WIDTH):
        layers[0, j] = network.first_bias[j]
    for f in range(SHARED):
        _add_row(layers[0], features[0, f], network.first[f])
    for k in range(count):
        for j in range(WIDTH):
            layers[1, j], hidden[k, j] = layers[0, j], network.second_bias[j]
        for f in range(SHARED, COUNT if k else SHARED):
            _add_row(layers[1], features[k, f], network.first[f])
        for i in range(WIDTH):
            if layers[1, i] > 0:
                _add_row(hidden[k], layers[1, i], network.second[i])
        for j in range(WIDTH):
            hidden[k, j] = max(hidden[k, j], np.float32(0))


@inlined
def _add_row(total: np.ndarray, factor: float, row: np.ndarray) -> None:
    for j in range(len(total)):
        total[j] += factor * row[j]


@compiled
def _arrive(graph: Growing) -> None:
    cursor = graph.cursor
    graph.usual[0] += 0.1 * (graph.node[cursor[at.ACTIVE], own.CHOSEN] - graph.usual[0])
    forget_paths(graph)
    cursor[at.ACTIVE] += 1


@compiled
def _join(graph: Growing, v: int) -> None:
    node, cursor = graph.node, graph.cursor
    u = cursor[at.ACTIVE]
    for i in range(node[v, at.START], node[v, at.START] + node[v, at.DEGREE]):
        w = graph.neighbours[i]
        for corner in (u, v, np.int64(w)):
            node[corner, at.TRIANGLES] += node[w, at.BESIDE] == u
            node[corner, own.SQUARES] += node[w, at.PATHS]
    node[v, at.BESIDE] = node[v, own.TOUCHED] = u
    node[u, own.CHOSEN] += 1
    look_past(graph, u, v)
    _append_neighbour(graph, u, v)
    _append_neighbour(graph, v, u)
    graph.edges[cursor[at.EDGES], 0], graph.edges[cursor[at.EDGES], 1] = u, v
    cursor[at.EDGES] += 1
    ours, theirs = root_of(node, u), root_of(node, v)
    if ours != theirs:
        node[ours, at.PARENT] = theirs
        node[theirs, at.SIZE] += node[ours, at.SIZE]
        cursor[own.LARGEST] = max(cursor[own.LARGEST], node[theirs, at.SIZE])


@compiled
def _append_neighbour(graph: Growing, u: int, v: int) -> None:
    node, cursor, degree = graph.node, graph.cursor, graph.node[u, at.DEGREE]
    if degree == node[u, own.CAPACITY]:
        for i in range(degree):
            graph.neighbours[cursor[own.USED] + i] = graph.neighbours[node[u, at.START] + i]
        node[u, at.START], node[u, own.CAPACITY] = (
            cursor[own.USED],
            max(2 * degree, own.FIRST_CAPACITY),
        )
        cursor[own.USED] += node[u, own.CAPACITY]
    graph.neighbours[node[u, at.START] + degree] = v
    node[u, at.DEGREE] += 1
    cursor[own.MAX_DEGREE] = max(cursor[own.MAX_DEGREE], degree + 1)
