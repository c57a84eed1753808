"""Give a sample's edges directions, by Metropolis edits that each change one edge's direction.

The edits minimise a quadratic penalty on the errors in two sets of counts. One is each node's
outgoing, incoming and mutual edges. The other is the census: the number of edges, wedges and
triangles of each directed type. A stiffness is the coefficient of such a penalty.
"""

from typing import NamedTuple

import numpy as np

from graphopt.common.arrays import Arrays
from graphopt.envs.kernel.bookkeeping import entry_point, inlined
from graphopt.graph_data.edge_rows import EdgeRows
from graphopt.graph_data.graph import Graph
from graphopt.graph_data.metrics.directed import (
    CLOSED_TRIADS,
    DOWN,
    MUTUAL,
    REVERSED,
    UP,
    closed_census,
    closed_types,
    degrees_by_direction,
    directions,
    sample_triangles,
)

STIFFNESS = np.geomspace(0.1, 8, 60)
"""The factor on the whole penalty in each sweep."""
CENSUS_STIFFNESS = 1000.0
"""In a sweep with factor 1, a typical edit gains 1 by correcting a type that is 0.1% off."""
WEDGES, TRIADS, TYPES = 2, 8, 8 + len(CLOSED_TRIADS)
"""The census starts with one-way and mutual edges. Wedges and triangles start at these indices."""
WEDGE_TYPES = WEDGES + np.array([[0, 1, 2], [1, 3, 4], [2, 4, 5]])
"""A wedge's index in the census, by the directions of its two edges as seen from its centre."""


class Penalty(NamedTuple):
    """The errors in some counts. Each costs `stiffness * excess**2 / 2`."""

    excess: np.ndarray
    stiffness: np.ndarray


class Triangles(NamedTuple):
    """The triangles on each edge."""

    start: np.ndarray  # Where each edge's rows of `sides` begin.
    sides: np.ndarray  # The three edges of each triangle.
    types: np.ndarray  # A triangle's index in the census, by the directions of its edges.


def fit_directions(graph: Graph) -> Arrays:
    """Return the share of each type among the graph's edges, its wedges and its triangles."""
    census = _census(graph, sample_triangles(graph)[0], directions(graph))
    with np.errstate(invalid="ignore"):
        return {"census": census / _count_of_kind(census)}


def orient_edges(
    graph: Graph, model: Arrays, mutual: np.ndarray, outgoing: np.ndarray, rng: np.random.Generator
) -> EdgeRows:
    """Give each edge one direction or both.

    Args:
        graph: An undirected sample.
        model: The result of `fit_directions`. A type whose share is NaN is unconstrained.
        mutual: The share of each node's edges that should go both ways.
        outgoing: The share of each node's other edges that should leave it.
        rng: The source of all proposals.

    Returns:
        A row for each direction of each edge.
    """
    edges, triangles, share = graph.edges, sample_triangles(graph)[0], model["census"][1]
    direction = rng.choice(3, graph.m, p=[(1 - share) / 2, (1 - share) / 2, share])
    by_edge = triangles.ravel().argsort(stable=True)
    start = np.searchsorted(triangles.ravel()[by_edge], np.arange(graph.m + 1))
    around = Triangles(start, triangles[by_edge // 3], TRIADS + closed_types())

    degrees = degrees_by_direction(graph, direction)
    shares = np.stack([(1 - mutual) * outgoing, (1 - mutual) * (1 - outgoing), mutual], axis=1)
    wanted = shares * graph.degrees[:, None]
    nodes = Penalty(degrees - wanted, 1 / np.sqrt(1 + wanted))

    counts = _census(graph, triangles, direction)
    wanted = model["census"] * _count_of_kind(counts)
    per_edge = np.maximum(_count_of_kind(counts) / graph.m, 1)
    stiffness = CENSUS_STIFFNESS / (per_edge * (wanted + per_edge))
    census = Penalty(np.nan_to_num(counts - wanted), np.nan_to_num(stiffness))
    for scale in STIFFNESS:
        order, steps = rng.permutation(graph.m), rng.integers(1, 3, graph.m)
        slack = rng.exponential(1 / scale, graph.m)
        _sweep(
            edges, direction, degrees, around, nodes, census, order, steps, slack, np.zeros(TYPES)
        )
    return EdgeRows(
        np.vstack([edges[direction != DOWN], edges[direction != UP, ::-1]]), directed=True
    )


def _census(graph: Graph, triangles: np.ndarray, direction: np.ndarray) -> np.ndarray:
    degrees = degrees_by_direction(graph, direction).astype(float)
    wedges = (degrees.T @ degrees - np.diag(degrees.sum(axis=0))) / 2
    census = np.bincount(WEDGE_TYPES.ravel(), wedges.ravel(), TYPES)
    census[:WEDGES] = np.bincount(direction == MUTUAL, minlength=2)
    census[TRIADS:] = closed_census(triangles, direction)
    return census


def _count_of_kind(census: np.ndarray) -> np.ndarray:
    """For each type in the census, return the number of all edges, wedges or triangles."""
    firsts = [0, WEDGES, TRIADS]
    return np.add.reduceat(census, firsts).repeat(np.diff([*firsts, TYPES]))


@entry_point
def _sweep(
    edges: np.ndarray,
    direction: np.ndarray,
    degrees: np.ndarray,
    around: Triangles,
    nodes: Penalty,
    census: Penalty,
    order: np.ndarray,
    steps: np.ndarray,
    slack: np.ndarray,
    change: np.ndarray,
) -> None:
    """Redirect each edge, and undo that if the penalty rises by more than its random `slack`."""
    for e in order:
        for j in range(TYPES):
            change[j] = 0
        old, new = direction[e], (direction[e] + steps[e]) % 3
        cost = _count_ends(edges[e], old, -1, degrees, nodes, change)
        _count_triangles(e, direction, -1, around, change)
        direction[e] = new
        cost += _count_ends(edges[e], new, 1, degrees, nodes, change)
        _count_triangles(e, direction, 1, around, change)
        for j in range(TYPES):
            cost += census.stiffness[j] * change[j] * (census.excess[j] + change[j] / 2)
        if cost < slack[e]:
            for j in range(TYPES):
                census.excess[j] += change[j]
        else:
            _count_ends(edges[e], new, -1, degrees, nodes, change)
            _count_ends(edges[e], old, 1, degrees, nodes, change)
            direction[e] = old


@inlined
def _count_ends(
    ends: np.ndarray,
    direction: int,
    sign: int,
    degrees: np.ndarray,
    nodes: Penalty,
    change: np.ndarray,
) -> float:
    """Count an edge and its wedges with this sign. Return the rise in its two nodes' penalty."""
    change[int(direction == MUTUAL)] += sign
    cost = 0.0
    for v, seen in ((ends[0], direction), (ends[1], REVERSED[direction])):
        cost += nodes.stiffness[v, seen] * (sign * nodes.excess[v, seen] + 0.5)
        nodes.excess[v, seen] += sign
        for other in range(3):
            is_itself = sign < 0 and other == seen
            change[WEDGE_TYPES[seen, other]] += sign * (degrees[v, other] - is_itself)
        degrees[v, seen] += sign
    return cost


@inlined
def _count_triangles(
    e: int, direction: np.ndarray, sign: int, around: Triangles, change: np.ndarray
) -> None:
    for i in range(around.start[e], around.start[e + 1]):
        sides = around.sides[i]
        change[around.types[direction[sides[0]], direction[sides[1]], direction[sides[2]]]] += sign
