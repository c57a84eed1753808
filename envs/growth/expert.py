"""Expert trajectories: an order in which the observed nodes could have arrived."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numba import njit

from graphopt.envs.growth.arrivals import Choices, replay
from graphopt.envs.growth.candidates import STOP, new_candidates
from graphopt.envs.growth.features import COUNT
from graphopt.envs.growth.layout import Growing, empty_graph
from graphopt.envs.growth.node_inputs import snapshot
from graphopt.envs.growth.process import arrived, reported
from graphopt.envs.kernel.conditioning import communities
from graphopt.envs.pooled import Snapshot
from graphopt.graph_data.graph import Graph


ORDERS = ("degree", "shell")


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


class History(NamedTuple):
    """A graph with its nodes numbered as they arrive."""

    edges: np.ndarray
    """(newcomer, partner), in the order made."""
    communities: np.ndarray
    """The sizes of those that arrive one after another: just one, if there are none."""

    @property
    def partners(self) -> np.ndarray:
        """How many each node chose."""
        return np.bincount(self.edges[:, 0], minlength=self.communities.sum())


@dataclass(frozen=True, eq=False)
class Expert:
    """An observed graph, and an order in which it could have grown.

    By `degree`, communities arrive from the largest down, and so do the nodes of each.
    By `shell`, the graph grows outwards from one node, as a mesh or a tree does.
    """

    graph: Graph
    order: str
    community: np.ndarray
    """Each node's, numbered from the largest."""

    @classmethod
    def of(cls, graph: Graph, order: str, rng: np.random.Generator) -> "Expert":
        found, are_real = communities(graph, rng) if order == "degree" and graph.m else (0, False)
        if not are_real:
            return cls(graph, order, np.zeros(graph.n, np.int64))
        return cls(graph, order, np.argsort(np.argsort(-np.bincount(found), kind="stable"))[found])

    def history(self, rng: np.random.Generator) -> History:
        """Ties fall differently each time."""
        graph, tie, sizes = self.graph, rng.random(self.graph.n), np.bincount(self.community)
        if self.order == "shell":
            adjacency = graph.adjacency()
            place = np.argsort(_by_shell(adjacency.indptr, adjacency.indices, tie))
            renumbered = Graph.numbered(graph.n, place[graph.edges]).adjacency()
            return History(_along_the_rim(renumbered.indptr, renumbered.indices), sizes)
        place = np.argsort(np.lexsort((tie, -graph.degrees, self.community)))
        # In any fixed order, the next partner would be one that a few draws rarely include.
        edges = rng.permutation(np.sort(place[graph.edges], axis=1)[:, ::-1])
        return History(edges[np.argsort(edges[:, 0], kind="stable")], sizes)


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


def step_times(histories: Sequence[History], steps: int) -> np.ndarray:
    """The share of nodes that has arrived at each step, if all steps take as many choices."""
    times = []
    for history in histories:
        choices = 1 + history.partners
        made = np.append(0, choices.cumsum()) / choices.sum()
        times.append(np.interp(np.linspace(0, 1, steps + 1), made, np.linspace(0, 1, len(made))))
    return np.mean(times, axis=0)


def expert_choices(history: History, draws: int, share: float, rng: np.random.Generator) -> Choices:
    """Replay a history, and record a `share` of its choices."""
    partial = empty_graph(history.communities, len(history.edges), rng)
    picks = _picks(history.edges, 1, len(partial.node))
    return _replayed(partial, picks, rng.random(len(picks)) < share, draws)


def expert_trajectory(
    history: History, times: np.ndarray, rng: np.random.Generator
) -> tuple[list[Snapshot], np.ndarray]:
    """The partial graph before each step and after the last, and its `reported` values then."""
    partial = empty_graph(history.communities, len(history.edges), rng)
    snapshots = [snapshot(partial)]
    for first, last in pairwise(arrived(len(partial.node), times)):
        picks = _picks(history.edges, first, last)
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
