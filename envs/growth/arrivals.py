"""The compiled loop, in which a newcomer repeatedly chooses a partner or chooses to stop.

A choice x has probability proportional to measure(x) exp(logit(x)). See `candidates`.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import njit

from graphopt.envs.growth import layout as own
from graphopt.envs.growth.candidates import STOP, Candidates, describe, draw_candidates
from graphopt.envs.growth.features import COUNT, MOST_FACES, SHARED, Feature, edge_of, faces_on
from graphopt.envs.growth.layout import GrowingGraph
from graphopt.envs.growth.neighbourhood import place_of, search
from graphopt.envs.kernel import layout as at
from graphopt.envs.kernel.bookkeeping import (
    clear_path_marks,
    compiled,
    entry_point,
    inlined,
    mark_two_paths,
    root_of,
    uniform,
)
from graphopt.envs.kernel.choice import draw, weigh

WIDTH = 48


class Network(NamedTuple):
    """The choice network: two ReLU layers that map a candidate's features to learned features."""

    first: np.ndarray
    first_bias: np.ndarray  # A row for each step.
    second: np.ndarray
    second_bias: np.ndarray


class Choices(NamedTuple):
    """Recorded expert choices. Each lists the stop, the drawn candidates, and the expert's pick."""

    features: np.ndarray  # Shape (choices, candidates, features).
    mass: np.ndarray  # Importance weights. They are 0 for padding, and for a pick of stop.
    is_pick: np.ndarray  # Which of the drawn candidates equal the pick.
    step: np.ndarray


@entry_point
def grow(
    graph: GrowingGraph,
    candidates: Candidates,
    network: Network,
    layers: np.ndarray,
    readout: np.ndarray,
    weights: np.ndarray,
    most_partners: int,
    until: int,
) -> None:
    """Let nodes arrive until there are `until`. None takes more than `most_partners`.

    `weights` add a linear term in the features to the network's logits. A partner's features count
    only after the newcomer has chosen not to stop, so they do not change the number of edges.
    `layers` is working space, shape (2, candidates, WIDTH).
    """
    mass, features = candidates.mass, candidates.features
    while graph.cursor[at.ACTIVE] + 1 < until:
        _arrive(graph)
        step = graph.node[graph.cursor[at.ACTIVE], own.STEP]
        for _ in range(min(most_partners, len(graph.edges) - graph.cursor[at.EDGES])):
            count = draw_candidates(graph, candidates)
            _embed(features, network, step, layers, count)
            total = weigh(mass, layers[1], readout, count)
            going_on = (total - mass[0]) * math.exp(weights[Feature.IS_NODE])
            weigh(mass, features, weights, count)
            stop, mass[0] = mass[0], 0
            if count == 1 or uniform(graph.random) * (stop + going_on) < stop:
                break
            _join(graph, candidates.nodes[draw(mass, count, graph.random)])


@entry_point
def replay(
    graph: GrowingGraph, candidates: Candidates, picks: np.ndarray, row_of: np.ndarray, out: Choices
) -> None:
    """Apply an expert's picks, which are each newcomer's partners followed by `STOP`.

    If `row_of[i]` is not -1, choice i is recorded in that row of `out`.
    """
    last = len(candidates.nodes) - 1
    for i in range(len(picks)):
        if i == 0 or picks[i - 1] == STOP:
            _arrive(graph)
        if row_of[i] >= 0:
            out.step[row_of[i]] = graph.node[graph.cursor[at.ACTIVE], own.STEP]
            for k in range(draw_candidates(graph, candidates)):
                _record(candidates, k, out, row_of[i])
                out.is_pick[row_of[i], k] = candidates.nodes[k] == picks[i]
            if picks[i] != STOP:
                candidates.nodes[last] = picks[i]
                describe(graph, candidates, last, last + 1)
                _record(candidates, last, out, row_of[i])
        if picks[i] != STOP:
            _join(graph, picks[i])


@inlined
def _record(candidates: Candidates, k: int, out: Choices, row: int) -> None:
    out.mass[row, k] = candidates.mass[k]
    for f in range(COUNT):
        out.features[row, k, f] = candidates.features[k * (f >= SHARED), f]


@njit(nogil=True, _nrt=True)
def _multiply(rows: np.ndarray, matrix: np.ndarray, out: np.ndarray, count: int) -> None:
    """BLAS is several times faster than a loop, but needs numba's reference counts."""
    np.dot(rows[:count], matrix, out[:count])


@compiled
def _embed(
    features: np.ndarray, network: Network, step: int, layers: np.ndarray, count: int
) -> None:
    """Run the network. The stop's row has the newcomer's features, which all rows share."""
    first, second = layers[0], layers[1]
    _multiply(features, network.first, first, count)
    for j in range(WIDTH):
        second[0, j], first[0, j] = first[0, j] + network.first_bias[step, j], 0
    for k in range(count):
        for j in range(WIDTH):
            first[k, j] = max(first[k, j] + second[0, j], np.float32(0))
    _multiply(first, network.second, second, count)
    for k in range(count):
        for j in range(WIDTH):
            second[k, j] = max(second[k, j] + network.second_bias[j], np.float32(0))


@compiled
def _arrive(graph: GrowingGraph) -> None:
    cursor = graph.cursor
    graph.usual[0] += 0.1 * (graph.node[cursor[at.ACTIVE], own.CHOSEN] - graph.usual[0])
    clear_path_marks(graph)
    cursor[at.ACTIVE], cursor[own.OUTSIDE] = cursor[at.ACTIVE] + 1, 0
    graph.node[cursor[at.ACTIVE], own.FIRST_EDGE] = cursor[at.EDGES]
    search(graph)


@compiled
def _join(graph: GrowingGraph, v: int) -> None:
    node, cursor = graph.node, graph.cursor
    u = cursor[at.ACTIVE]
    is_far = not place_of(graph, v)
    for i in range(node[v, at.START], node[v, at.START] + node[v, at.DEGREE]):
        w = graph.neighbours[i]
        is_far &= not node[w, at.PATHS] and node[w, at.ADJACENT] != u
        for corner in (u, v, np.int64(w)):
            node[corner, at.TRIANGLES] += node[w, at.ADJACENT] == u
            node[corner, own.SQUARES] += node[w, at.PATHS]
    _add_face(graph, u, v)
    node[v, at.ADJACENT] = node[v, own.TOUCHED] = u
    node[u, own.CHOSEN] += 1
    _link_communities(graph, u, v)
    mark_two_paths(graph, u, v)
    _append_neighbour(graph, u, v)
    _append_neighbour(graph, v, u)
    graph.edges[cursor[at.EDGES], 0], graph.edges[cursor[at.EDGES], 1] = u, v
    ours, theirs = root_of(node, u), root_of(node, v)
    cursor[own.SHORTCUTS] += is_far and ours == theirs
    cursor[at.EDGES] += 1
    search(graph)
    if ours != theirs:
        node[ours, at.PARENT] = theirs
        node[theirs, at.SIZE] += node[ours, at.SIZE]
        cursor[own.LARGEST] = max(cursor[own.LARGEST], node[theirs, at.SIZE])


@compiled
def _add_face(graph: GrowingGraph, u: int, v: int) -> None:
    """Record a face on the edge with the fewest faces from v to an earlier partner of u."""
    node, corner, fewest = graph.node, -1, MOST_FACES
    for i in range(node[v, at.START], node[v, at.START] + node[v, at.DEGREE]):
        w = graph.neighbours[i]
        if node[w, at.ADJACENT] == u and faces_on(graph, v, w) <= fewest:
            corner, fewest = w, faces_on(graph, v, w)
    if corner < 0:
        return
    for edge in (edge_of(graph, v, corner), edge_of(graph, u, corner), graph.cursor[at.EDGES]):
        if edge >= 0:
            graph.faces[edge] = min(graph.faces[edge] + 1, MOST_FACES)
    for one in (np.int64(u), np.int64(v), corner):
        node[one, own.FACES] += 1


@inlined
def _link_communities(graph: GrowingGraph, u: int, v: int) -> None:
    node = graph.node
    ours, theirs = node[u, own.OPENED], node[v, own.OPENED]
    if ours != theirs:
        so_far = node[theirs, own.LINKS] * (node[theirs, own.LINKED_BY] == ours)
        node[theirs, own.LINKED_BY], node[theirs, own.LINKS] = ours, so_far + 1
        graph.cursor[own.OUTSIDE] += 1


@compiled
def _append_neighbour(graph: GrowingGraph, u: int, v: int) -> None:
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
