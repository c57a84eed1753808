"""The `why` column of `predict`: a few paths that join a predicted pair, in the user's ids."""

from itertools import pairwise

import numpy as np
from numba import njit

from graphopt.graph_data.graph import Graph, id_array
from graphopt.graph_data.signs import negative_part, positive_part
from graphopt.graph_data.splits.edges import is_link
from graphopt.link_models.pairs.history import History

SHOWN, MAX_STEPS = 3, 20_000
ARROWS = np.array([" - ", " -> ", " <- ", " <-> "], object)
NO_PATH = "no path of three edges or fewer"


def reasons(graph: Graph, pairs: np.ndarray) -> list[str]:
    """Describe each pair by any edge that it already has, and by up to three shortest paths.

    Paths use only edges of positive weight, and those through low-degree nodes come first.
    """
    rejected, graph = negative_part(graph), positive_part(graph)
    adjacency, order = graph.adjacency(), pairs[:, 0].argsort()
    inner = _best_paths(adjacency.indptr, adjacency.indices, pairs[order])[order.argsort()]
    names = id_array(map(str, graph.ids))
    against = _describe_edge(rejected, names, pairs)
    against[against != ""] += " (weight of 0 or less)"
    found = [against, _describe_edge(graph, names, pairs)]
    for first, second in inner.transpose(1, 2, 0):
        texts = np.full(len(pairs), "", object)
        for steps, rows in ((2, (first >= 0) & (second < 0)), (3, second >= 0)):
            nodes = [pairs[rows, 0], *(first[rows], second[rows])[: steps - 1], pairs[rows, 1]]
            texts[rows] = _format_path(graph, names, nodes)
        found.append(texts)
    return ["; ".join(filter(None, row)) or NO_PATH for row in zip(*found, strict=True)]


def _format_path(graph: Graph, names: np.ndarray, nodes: list[np.ndarray]) -> np.ndarray:
    text = names[nodes[0]]
    for start, end in pairwise(nodes):
        way, step = np.zeros(len(start), np.int64), np.stack([start, end], axis=1)
        if graph.is_directed and not graph.is_bipartite:
            way = is_link(graph, step) + 2 * is_link(graph, step[:, ::-1])
        text = text + ARROWS[way] + names[end]
    return text


def _describe_edge(graph: Graph, names: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    texts = np.full(len(pairs), "", object)
    rows = np.flatnonzero(is_link(graph, pairs) | is_link(graph, pairs[:, ::-1]))
    texts[rows] = _format_path(graph, names, [*pairs[rows].T])
    if graph.rows is not None and graph.is_timed and len(rows):
        history, cut = History(graph), np.full(len(rows), len(graph.rows))
        keys = pairs[rows] @ [graph.n, 1]
        counts, last = (
            history.between.before(keys, cut)[0],
            history.last(history.between, keys, cut),
        )
        times = graph.rows.columns()["time"][last]
        for row, count, time in zip(rows, counts, times, strict=True):
            texts[row] += f" ({count} so far, the last at {time})" if count else ""
    return texts


@njit(cache=True)
def _best_paths(indptr: np.ndarray, indices: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """Return the inner nodes of each pair's paths, shape (pairs, SHOWN, 2), padded with -1."""
    degree, neighbour_of = np.diff(indptr), np.full(len(indptr), -1)
    inner, cost = np.full((len(pairs), SHOWN, 2), -1), np.empty(SHOWN)
    for row in range(len(pairs)):
        u, v = pairs[row]
        if row == 0 or u != pairs[row - 1, 0]:
            neighbour_of[indices[indptr[u] : indptr[u + 1]]] = u
        cost[:], steps = np.inf, 0
        neighbours = indices[indptr[v] : indptr[v + 1] if u != v else indptr[v]]
        for last in neighbours:
            if neighbour_of[last] == u:
                _insert(inner[row], cost, degree[last], last, -1)
        for last in (
            neighbours[np.argsort(degree[neighbours])] if inner[row, 0, 0] < 0 else neighbours[:0]
        ):
            steps += int(degree[last])
            if last != u and (steps < MAX_STEPS or inner[row, 0, 0] < 0):
                for first in indices[indptr[last] : indptr[last + 1]]:
                    if neighbour_of[first] == u and first != v:
                        _insert(inner[row], cost, degree[first] * float(degree[last]), first, last)
    return inner


@njit(cache=True)
def _insert(paths: np.ndarray, costs: np.ndarray, cost: float, first: int, second: int) -> None:
    place = len(costs)
    while place and cost < costs[place - 1]:
        place -= 1
        if place + 1 < len(costs):
            costs[place + 1], paths[place + 1] = costs[place], paths[place]
    if place < len(costs):
        costs[place], paths[place, 0], paths[place, 1] = cost, first, second
