"""The nodes nearest to the newcomer, by breadth-first search.

Roads, grids and citations close most of their cycles within a few hops more than three. A model
that cannot tell those partners from far ones makes a small world of every graph.
"""

import math

from graphopt.envs.growth import layout as own
from graphopt.envs.growth.layout import Growing
from graphopt.envs.kernel import layout as at
from graphopt.envs.kernel.bookkeeping import compiled, inlined, uniform

MOST_SCANNED = 4 * own.BALL_SIZE
"""Edges in one search."""


@compiled
def search(graph: Growing) -> None:
    """List them in `graph.ball`, the newcomer first."""
    node, ball, u = graph.node, graph.ball, graph.cursor[at.ACTIVE]
    ball[0], node[u, own.PLACE], node[u, own.HOPS] = u, 0, 0
    size, inner, done, scanned = 1, 1, 0, 0
    # Where two hops already hold more than fit, the ball would tell nothing.
    most = MOST_SCANNED * (graph.cursor[at.REACHED] < len(ball))
    while done < size < len(ball) and scanned < most:
        v = ball[done]
        hops, start = node[v, own.HOPS] + 1, node[v, at.START]
        for i in range(start, start + node[v, at.DEGREE]):
            w = graph.neighbours[i]
            if node[w, own.PLACE] >= size or ball[node[w, own.PLACE]] != w:
                ball[size], node[w, own.PLACE], node[w, own.HOPS] = w, size, hops
                size += 1
                inner += hops <= 2
                if size == len(ball):
                    break
        done, scanned = done + 1, scanned + node[v, at.DEGREE]
    graph.cursor[own.BALL], graph.cursor[own.INNER] = size, inner


@inlined
def place_of(graph: Growing, x: int) -> int:
    """How many nodes the search found before x, or 0 if it did not find x."""
    place = graph.node[x, own.PLACE]
    return place if place < graph.cursor[own.BALL] and graph.ball[place] == x else 0


@inlined
def draw_outer(graph: Growing) -> int:
    """A node past two hops. Each doubling of the place is as likely as the next."""
    place = graph.cursor[own.INNER] * math.exp(outer_log_range(graph) * uniform(graph.random))
    return graph.ball[min(int(place), graph.cursor[own.BALL] - 1)]


@inlined
def outer_log_range(graph: Growing) -> float:
    return math.log(graph.cursor[own.BALL] / graph.cursor[own.INNER])
