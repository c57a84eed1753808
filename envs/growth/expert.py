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
from graphopt.envs.growth.layout import Growing, Schedule, empty_graph
from graphopt.envs.growth.node_inputs import snapshot
from graphopt.envs.growth.process import reported
from graphopt.envs.kernel.conditioning import communities
from graphopt.envs.pooled import Snapshot
from graphopt.graph_data.graph import Graph


@njit(cache=True, nogil=True)
def _by_shell(indptr: np.ndarray, indices: np.ndarray, tie: np.ndarray) -> np.ndarray:
    """Next is the node with most placed neighbours. It waits until those are joined up, and if it
    would close a cycle, until the others are too: else it might wall some of them in."""
    n = len(tie)
    placed, joined, reached = np.zeros(n, np.int64), np.zeros(n, np.int64), n + tie
    order, done, beside = np.empty(n, np.int64), np.zeros(n, np.bool_), np.full(n, -1)
    heap: Any = [(float(n), np.int64(0), reached[v], v, np.int64(0)) for v in range(n)]
    count = 0
    heapq.heapify(heap)
    while count < n:
        pieces, key, _, v, seen = heapq.heappop(heap)
        if done[v] or seen != placed[v]:
            continue
        around = indices[indptr[v] : indptr[v + 1]]
        beside[around], waiting = v, around[~done[around]]
        if pieces == 1 and placed[v] > 1:
            ends = 0
            for w in waiting:
                for x in indices[indptr[w] : indptr[w + 1]]:
                    ends += not done[x] and beside[x] == v
            if len(waiting) - ends // 2 > 1:
                heapq.heappush(heap, (1.5, key, reached[v], v, seen))
                continue
        order[count], done[v] = v, True
        count += 1
        for w in waiting:
            for x in indices[indptr[w] : indptr[w + 1]]:
                joined[w] += done[x] and beside[x] == v
            placed[w] += 1
            reached[w] = min(reached[w], count + tie[w])
            pieces = float(max(placed[w] - joined[w], 1))
            heapq.heappush(heap, (pieces, -placed[w], reached[w], np.int64(w), placed[w]))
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

    By `degree`, communities arrive from the highest mean degree down, and so do their nodes.
    By `shell`, the graph grows outwards from one node, as a mesh or a tree does.
    """

    graph: Graph
    order: str
    community: np.ndarray
    """Each node's, numbered from the densest."""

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


def experts_of(graphs: Sequence[Graph], order: str, rng: np.random.Generator) -> list[Expert]:
    def ranked_communities(graph: Graph) -> np.ndarray:
        if order == "degree" and graph.m:
            found, are_real = communities(graph, rng)
            if are_real:
                mean_degree = np.bincount(found, graph.degrees) / np.bincount(found)
                return np.argsort(np.argsort(-mean_degree, kind="stable"))[found]
        return np.zeros(graph.n, np.int64)

    return [Expert(graph, order, ranked_communities(graph)) for graph in graphs]


@njit(cache=True, nogil=True)
def _along_the_rim(indptr: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """A newcomer picks its oldest partner first, and then the least beside one that it has."""
    edges, count = np.empty((len(indices) // 2, 2), np.int64), 0
    near, taken = np.full(len(indptr), -1), np.full(len(indptr), -1)
    degree = np.zeros(len(indptr), np.int64)
    for u in range(len(indptr) - 1):
        partners = indices[indptr[u] : indptr[u + 1]]
        partners = partners[partners < u]
        for _ in partners:
            pick = -1
            for v in partners:
                is_next = near[v] == u and (near[pick] != u or degree[v] < degree[pick])
                if taken[v] != u and (pick < 0 or is_next):
                    pick = v
            edges[count], taken[pick] = (u, pick), u
            count += 1
            degree[u], degree[pick] = degree[u] + 1, degree[pick] + 1
            if len(partners) > 2:
                near[indices[indptr[pick] : indptr[pick + 1]]] = u
    return edges


def schedule_of(histories: Sequence[History], steps: int, is_collection: bool) -> Schedule:
    times, edges = [], []
    for history in histories:
        made = np.append(0, history.partners.cumsum())
        choices, n = made + np.arange(len(made)), len(history.partners)
        cuts = np.interp(np.linspace(0, choices[-1], steps + 1), choices, np.arange(n + 1))
        times.append(cuts / n)
        edges.append(np.interp(cuts, np.arange(n + 1), made) / n)
    time, per_node = np.mean(times, axis=0), np.mean(edges, axis=0)
    most = np.ones(steps, np.int64)
    for history in histories:
        partners = history.partners
        cuts = time * len(partners)
        for step, (first, last) in enumerate(pairwise(cuts)):
            most[step] = partners[int(first) : int(last) + 1].max(initial=most[step])
    return Schedule(time, np.diff(per_node) / np.diff(time), most, is_collection * per_node[-1:])


def expert_choices(
    history: History, schedule: Schedule, draws: int, share: float, rng: np.random.Generator
) -> Choices:
    """Replay a history, and record a `share` of its choices."""
    partial = empty_graph(history.communities, schedule, len(history.edges), rng)
    picks = _picks(history.edges, 1, len(partial.node))
    return _replayed(partial, picks, rng.random(len(picks)) < share, draws)


def expert_trajectory(
    history: History, schedule: Schedule, rng: np.random.Generator
) -> tuple[list[Snapshot], np.ndarray]:
    """The partial graph before each step and after the last, and its `reported` values then."""
    partial = empty_graph(history.communities, schedule, len(history.edges), rng)
    snapshots = [snapshot(partial)]
    for first, last in pairwise(schedule.arrived(len(partial.node))):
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
