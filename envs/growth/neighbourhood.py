"""Find the newcomer's k-hop neighbourhood by breadth-first search, up to a fixed size.

Roads, grids and citation graphs close most of their cycles a few hops beyond three. A model that
cannot tell those partners from distant ones turns every graph into a small world.
"""

import math

from graphopt.envs.growth import layout as own
from graphopt.envs.growth.layout import GrowingGraph
from graphopt.envs.kernel import layout as at
from graphopt.envs.kernel.bookkeeping import compiled, inlined, uniform

MOST_SCANNED = 4 * own.MOST_NEAREST
"""The most edges that one search scans."""


@compiled
def search(graph: GrowingGraph) -> None:
    """List the nodes in `graph.nearest` by distance, starting with the newcomer."""
    node, nearest, u = graph.node, graph.nearest, graph.cursor[at.ACTIVE]
    nearest[0], node[u, own.PLACE], node[u, own.HOPS] = u, 0, 0
    size, inner, done, scanned = 1, 1, 0, 0
    # If the nodes within two hops already fill the list, a search would add no information.
    most = MOST_SCANNED * (graph.cursor[at.REACHED] < len(nearest))
    while done < size < len(nearest) and scanned < most:
        v = nearest[done]
        hops, start = node[v, own.HOPS] + 1, node[v, at.START]
        for i in range(start, start + node[v, at.DEGREE]):
            w = graph.neighbours[i]
            if node[w, own.PLACE] >= size or nearest[node[w, own.PLACE]] != w:
                nearest[size], node[w, own.PLACE], node[w, own.HOPS] = w, size, hops
                size += 1
                inner += hops <= 2
                if size == len(nearest):
                    break
        done, scanned = done + 1, scanned + node[v, at.DEGREE]
    graph.cursor[own.NEAREST], graph.cursor[own.INNER] = size, inner


@inlined
def place_of(graph: GrowingGraph, x: int) -> int:
    """Return how many nodes the search found before x, or 0 if it did not find x."""
    place = graph.node[x, own.PLACE]
    return place if place < graph.cursor[own.NEAREST] and graph.nearest[place] == x else 0


@inlined
def draw_outer(graph: GrowingGraph) -> int:
    """Draw a listed node beyond two hops, at a log-uniform position in the list."""
    place = graph.cursor[own.INNER] * math.exp(outer_log_range(graph) * uniform(graph.random))
    return graph.nearest[min(int(place), graph.cursor[own.NEAREST] - 1)]


@inlined
def outer_log_range(graph: GrowingGraph) -> float:
    """Return the log of the range of positions that `draw_outer` draws from."""
    return math.log(graph.cursor[own.NEAREST] / graph.cursor[own.INNER])
