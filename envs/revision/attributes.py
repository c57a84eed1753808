"""Assign drawn rows of attributes to a sample's nodes, by Metropolis exchanges of two rows.

The exchanges minimise a quadratic penalty on the error in each attribute's mixing, and on how far
each row is from the degree that it was drawn for. Similar rows start in the same community. No edge
changes.

Mixing is averaged both over the edges and over the nodes. With the first alone, the hubs would
account for all of it, and a node with few edges would be unlike its neighbours.
"""

from typing import NamedTuple

import numpy as np

from graphopt.envs.kernel.bookkeeping import entry_point, inlined
from graphopt.graph_data.attributes import Attribute, encode_attributes
from graphopt.graph_data.graph import Graph
from graphopt.graph_data.metrics.communities import louvain

SWEPT_EDGES, FEWEST_SWEEPS, MOST_SWEEPS = 10_000_000, 30, 400
STIFFNESS = ([100, 10], [100_000, 10_000])
"""The penalty's coefficients for mixing over (edges, nodes), in the first sweep and the last."""
DEGREE_STIFFNESS = (1, 20)
"""The coefficient for a row's error in log degree, in the first sweep and the last."""
CLEAR_MIXING, SMOOTHING = 0.1, 20


class Rows(NamedTuple):
    """Rows of attributes on the nodes of a graph."""

    indptr: np.ndarray
    indices: np.ndarray
    inverse_degree: np.ndarray
    values: np.ndarray  # The codes of the categorical columns, then the standardised numbers.
    is_known: np.ndarray
    categories: int
    held: np.ndarray  # The row that each node currently has.


def fit_mixing(graph: Graph, attributes: list[Attribute]) -> np.ndarray:
    """Return each attribute's mixing over the edges and over the nodes, shape (attributes, 2).

    Mixing is the share of neighbours in the same category, or a numeric column's assortativity.
    """
    return np.apply_along_axis(_mixing, 2, _sums(_rows(graph, attributes)))


def assign_rows(
    graph: Graph, attributes: list[Attribute], wanted: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Return the index of the row that each node takes. Rows stay on their side.

    Args:
        graph: A sample.
        attributes: The columns that were drawn for its nodes. Categorical ones come first.
        wanted: The result of `fit_mixing`. A mixing that is NaN is unconstrained.
        rng: The source of all proposals.
    """
    rows = _rows(graph, attributes)
    deficits = np.nan_to_num(wanted - fit_mixing(graph, attributes))[:, 0]
    if deficits.max() > CLEAR_MIXING:
        keys = _layout(graph, rng), _row_order(rows.values, rows.categories, deficits)
        nodes, in_line = (np.lexsort((key, graph.side)) for key in keys)
        rows.held[nodes] = in_line
    by_degree = np.lexsort((rng.random(graph.n), -graph.degrees, graph.side))
    low, high = (np.searchsorted(graph.side, graph.side, end) for end in ("left", "right"))
    sums, size = _sums(rows), np.log1p(graph.degrees)
    sweeps = int(np.clip(SWEPT_EDGES // graph.m, FEWEST_SWEEPS, MOST_SWEEPS))
    goal, is_wanted = np.nan_to_num(wanted), np.isfinite(wanted)
    for stiffness, degree_stiffness in zip(
        np.geomspace(*STIFFNESS, sweeps), np.geomspace(*DEGREE_STIFFNESS, sweeps), strict=True
    ):
        # The distance to the partner, in degree ranks, is log-uniform.
        reach = rng.choice([-1, 1], graph.n) * (high - low) ** rng.random(graph.n)
        other = low + (np.arange(graph.n) - low + reach.astype(np.int64)) % (high - low)
        pairs = rng.permutation(np.stack([by_degree, by_degree[other]], axis=1))
        penalty, slack = stiffness * graph.n * is_wanted, rng.exponential(size=graph.n)
        _sweep(
            rows,
            sums,
            goal,
            penalty,
            np.sqrt(degree_stiffness) * size,
            pairs,
            slack,
            np.zeros_like(sums),
        )
    return rows.held


def _rows(graph: Graph, attributes: list[Attribute]) -> Rows:
    adjacency = graph.adjacency()
    return Rows(
        adjacency.indptr.astype(np.int64),
        adjacency.indices.astype(np.int32),
        1 / graph.degrees.clip(1),
        encode_attributes(attributes, graph.degrees),
        np.stack([np.isfinite(one.values) for one in attributes], axis=1),
        sum(one.is_category for one in attributes),
        np.arange(graph.n),
    )


def _sums(rows: Rows) -> np.ndarray:
    """Return the sums over the edges, shape (attributes, 2, 4).

    The two weightings treat all edges alike, and all nodes alike. The four sums are the count of
    edges, and their ends' values, products and squares. A category's product is 1 if they agree.
    """
    sums = np.zeros((rows.values.shape[1], 2, 4))
    _count_all(rows, sums)
    return sums


def _layout(graph: Graph, rng: np.random.Generator) -> np.ndarray:
    """Order the nodes along a line, so that communities and neighbours lie close together."""
    adjacency, smooth = graph.adjacency(), rng.normal(size=graph.n)
    for _ in range(SMOOTHING):
        smooth = (smooth + adjacency @ smooth) / (1 + graph.degrees)
    return _ranks_by_group(louvain(adjacency, rng)[0], smooth)


def _row_order(table: np.ndarray, categories: int, deficits: np.ndarray) -> np.ndarray:
    """Order the rows along a line, by the category and the number that most lack mixing."""
    number = np.zeros(len(table))
    if deficits[categories:].max(initial=0) > CLEAR_MIXING:
        number = table[:, categories + deficits[categories:].argmax()]
    if deficits[:categories].max(initial=0) <= CLEAR_MIXING:
        return number
    return _ranks_by_group(table[:, deficits[:categories].argmax()].astype(np.int64) + 1, number)


def _ranks_by_group(group: np.ndarray, values: np.ndarray) -> np.ndarray:
    means = np.bincount(group, values) / np.bincount(group).clip(1)
    return np.lexsort((values, group, means[group])).argsort()


@inlined
def _count_edges(rows: Rows, u: int, sign: float, sums: np.ndarray) -> None:
    """Add a node's edges to the sums, weighted by `sign`."""
    own = rows.held[u]
    for slot in range(rows.indptr[u], rows.indptr[u + 1]):
        v = rows.indices[slot]
        other, share = rows.held[v], rows.inverse_degree[u] + rows.inverse_degree[v]
        for j in range(rows.values.shape[1]):
            if not (rows.is_known[own, j] and rows.is_known[other, j]):
                continue
            x, y = np.float64(rows.values[own, j]), np.float64(rows.values[other, j])
            if j < rows.categories:
                terms = 1.0, 0.0, 1.0 * (x == y), 1.0
            else:
                terms = 1.0, (x + y) / 2, x * y, (x * x + y * y) / 2
            for k in range(4):
                sums[j, 0, k] += sign * terms[k]
                sums[j, 1, k] += sign * share * terms[k]


@entry_point
def _mixing(sums: np.ndarray) -> float:
    """Return the covariance of an edge's ends over their variance, or 0 if they have none."""
    count, values, products, squares = sums[0], sums[1], sums[2], sums[3]
    variance = count * squares - values**2
    return float((count * products - values**2) / variance) if variance > 1e-6 else 0.0


@entry_point
def _count_all(rows: Rows, sums: np.ndarray) -> None:
    for u in range(len(rows.held)):
        _count_edges(rows, u, 0.5, sums)


@entry_point
def _sweep(
    rows: Rows,
    sums: np.ndarray,
    goal: np.ndarray,
    stiffness: np.ndarray,
    size: np.ndarray,
    pairs: np.ndarray,
    slack: np.ndarray,
    new: np.ndarray,
) -> None:
    """Exchange each pair's rows, and undo that if the penalty rises by more than its `slack`."""
    held = rows.held
    for i in range(len(pairs)):
        u, v = pairs[i, 0], pairs[i, 1]
        ours, theirs, cost = held[u], held[v], 0.0
        _copy(sums, new)
        for node, row in ((u, theirs), (v, ours)):
            cost += (size[node] - size[row]) ** 2 - (size[node] - size[held[node]]) ** 2
            _count_edges(rows, node, -1.0, new)
            held[node] = row
            _count_edges(rows, node, 1.0, new)
        if cost + _penalty(new, goal, stiffness) - _penalty(sums, goal, stiffness) < slack[i]:
            _copy(new, sums)
        else:
            held[u], held[v] = ours, theirs


@inlined
def _penalty(sums: np.ndarray, goal: np.ndarray, stiffness: np.ndarray) -> float:
    penalty = 0.0
    for j, k in np.ndindex(goal.shape):
        penalty += stiffness[j, k] * (_mixing(sums[j, k]) - goal[j, k]) ** 2
    return penalty


@inlined
def _copy(source: np.ndarray, target: np.ndarray) -> None:
    for index in np.ndindex(source.shape):
        target[index] = source[index]
