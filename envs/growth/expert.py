"""Expert trajectories: an order in which the observed nodes could have arrived."""

import heapq
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numba import njit

from graphopt.envs.growth.arrivals import Choices, replay
from graphopt.envs.growth.candidates import STOP, new_candidates
from graphopt.envs.growth.features import COUNT
from graphopt.envs.growth.layout import Growing, empty_graph
from graphopt.envs.growth.node_inputs import snapshot
from graphopt.envs.growth.process import arrived, reported
from graphopt.envs.pooled import Snapshot
from graphopt.graph_data.graph import Graph


@njit(cache=True, nogil=True)
def _by_core(indptr: np.ndarray, indices: np.ndarray, tie: np.ndarray) -> np.ndarray:
    """The reverse of peeling off the node of least degree: the densest part comes first."""
    degree = np.diff(indptr).astype(np.int64)
    heap: Any = [(degree[v], tie[v], v) for v in range(len(tie))]
    heapq.heapify(heap)
    order, left = np.empty(len(tie), np.int64), len(tie)
    while left:
        key, _, v = heapq.heappop(heap)
        if key == degree[v]:
            left -= 1
            order[left], degree[v] = v, -1
            for w in indices[indptr[v] : indptr[v + 1]]:
                if degree[w] > 0:
                    degree[w] -= 1
                    heapq.heappush(heap, (degree[w], tie[w], np.int64(w)))
    return order


@njit(cache=True, nogil=True)
def _by_shell(indptr: np.ndarray, indices: np.ndarray, tie: np.ndarray) -> np.ndarray:
    """Next is the node with most placed neighbours, but it waits until those are joined up."""
    n = len(tie)
    placed, joined, reached = np.zeros(n, np.int64), np.zeros(n, np.int64), n + tie
    order, done, beside = np.empty(n, np.int64), np.zeros(n, np.bool_), np.full(n, -1)
    heap: Any = [(np.int64(n), np.int64(0), reached[v], v) for v in range(n)]
    count = 0
    heapq.heapify(heap)
    while count < n:
        _, key, _, v = heapq.heappop(heap)
        if done[v] or key != -placed[v]:
            continue
        order[count], done[v] = v, True
        count += 1
        around = indices[indptr[v] : indptr[v + 1]]
        beside[around] = v
        for w in around:
            if not done[w]:
                for x in indices[indptr[w] : indptr[w + 1]]:
                    joined[w] += done[x] and beside[x] == v
                placed[w] += 1
                reached[w] = min(reached[w], count + tie[w])
                heapq.heappush(
                    heap, (max(placed[w] - joined[w], 1), -placed[w], reached[w], np.int64(w))
                )
    return order


def _by_degree(indptr: np.ndarray, indices: np.ndarray, tie: np.ndarray) -> np.ndarray:
    return np.lexsort((tie, -np.diff(indptr)))


ORDERS: dict[str, Callable[..., np.ndarray]] = {
    "degree": _by_degree,
    "core": _by_core,
    "shell": _by_shell,
}


def arrival_edges(graph: Graph, order: str, rng: np.random.Generator) -> np.ndarray:
    """The graph's edges as (newcomer, partner), with its nodes numbered as they arrive."""
    adjacency = graph.adjacency()
    place = np.argsort(ORDERS[order](adjacency.indptr, adjacency.indices, rng.random(graph.n)))
    if order == "shell":
        renumbered = Graph.numbered(graph.n, place[graph.edges]).adjacency()
        return _along_the_rim(renumbered.indptr, renumbered.indices)
    # In any fixed order, the next partner would be one that a few draws rarely include.
    edges = rng.permutation(np.sort(place[graph.edges], axis=1)[:, ::-1])
    return edges[np.argsort(edges[:, 0], kind="stable")]


@njit(cache=True, nogil=True)
def _along_the_rim(indptr: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """A newcomer picks its oldest partner first, and then those beside one that it has."""
    edges, count = np.empty((len(indices) // 2, 2), np.int64), 0
    near, taken = np.full(len(indptr), -1), np.full(len(indptr), -1)
    for u in range(len(indptr) - 1):
        partners = indices[indptr[u] : indptr[u + 1]]
        partners = partners[partners < u]
        for _ in partners:
            pick = -1
            for v in partners:
                if taken[v] != u and (pick < 0 or (near[v] == u and near[pick] != u)):
                    pick = v
            edges[count], taken[pick] = (u, pick), u
            count += 1
            if len(partners) > 2:
                near[indices[indptr[pick] : indptr[pick + 1]]] = u
    return edges


def step_times(
    graphs: Sequence[Graph], order: str, steps: int, rng: np.random.Generator
) -> np.ndarray:
    """The share of nodes that has arrived at each step, if all steps take as many choices."""
    times = []
    for graph in graphs:
        choices = 1 + np.bincount(arrival_edges(graph, order, rng)[:, 0], minlength=graph.n)
        made = np.append(0, choices.cumsum()) / choices.sum()
        times.append(np.interp(np.linspace(0, 1, steps + 1), made, np.linspace(0, 1, len(made))))
    return np.mean(times, axis=0)


def expert_choices(
    n: int, edges: np.ndarray, draws: int, share: float, rng: np.random.Generator
) -> Choices:
    """Replay `arrival_edges`, and record a `share` of the choices."""
    picks = _picks(edges, 1, n)
    return _replayed(empty_graph(n, len(edges), rng), picks, rng.random(len(picks)) < share, draws)


def expert_trajectory(
    graph: Graph, order: str, times: np.ndarray, rng: np.random.Generator
) -> tuple[list[Snapshot], np.ndarray]:
    """The partial graph before each step and after the last, and its `reported` values then."""
    edges, partial = arrival_edges(graph, order, rng), empty_graph(graph.n, graph.m, rng)
    snapshots = [snapshot(partial)]
    for first, last in pairwise(arrived(graph.n, times)):
        picks = _picks(edges, first, last)
        _replayed(partial, picks, np.zeros(len(picks), bool), draws=2)
        snapshots.append(snapshot(partial))
    return snapshots, reported(partial)


def _picks(edges: np.ndarray, first: int, last: int) -> np.ndarray:
    """The partners of the newcomers in this range, with `STOP` after each one's."""
    bounds = np.searchsorted(edges[:, 0], np.arange(first, last + 1))
    return np.insert(edges[bounds[0] : bounds[-1], 1], bounds[1:] - bounds[0], STOP)


def _replayed(graph: Growing, picks: np.ndarray, watched: np.ndarray, draws: int) -> Choices:
    candidates = new_candidates(draws)
    mass = np.zeros((watched.sum(), len(candidates.nodes)), np.float32)
    features = np.zeros((*mass.shape, COUNT), np.float32)
    choices = Choices(features, mass, np.zeros(mass.shape, bool))
    replay(graph, candidates, picks, np.where(watched, np.cumsum(watched) - 1, -1), choices)
    return choices
