"""Orders in which the observed nodes could have arrived."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numba import njit

from graphopt.envs.kernel.conditioning import communities
from graphopt.graph_data.graph import Graph


class History(NamedTuple):
    """A graph with its nodes numbered as they arrive."""

    edges: np.ndarray  # Rows of (newcomer, partner), in the order in which they were made.
    communities: np.ndarray  # The communities' sizes in order of arrival, or just n.
    side: np.ndarray | int = 0  # Each node's side as -1 or 1, or 0 if the graph has no sides.

    @property
    def partners(self) -> np.ndarray:
        """How many partners each node chose on arrival."""
        return np.bincount(self.edges[:, 0], minlength=self.communities.sum())


@dataclass(frozen=True, eq=False)
class Expert:
    """An observed graph, and an order in which it could have grown.

    - With the order "degree", communities arrive by falling mean degree, and their nodes by falling
      degree.
    - With "shell", the graph grows outwards from one node, as a mesh or a tree does.
    - With "time", nodes arrive in their true order, each with its edges to earlier nodes.
    """

    graph: Graph
    order: str
    community: np.ndarray  # Each node's community, numbered from the densest.

    def history(self, rng: np.random.Generator) -> History:
        """Return one history of the graph, with ties broken at random."""
        graph, tie, sizes = self.graph, rng.random(self.graph.n), np.bincount(self.community)
        if self.order == "shell":
            adjacency = graph.adjacency()
            place = np.argsort(_by_shell(adjacency.indptr, adjacency.indices, tie))
            renumbered = Graph.numbered(graph.n, place[graph.edges]).adjacency()
            edges = _edges_along_boundary(renumbered.indptr, renumbered.indices)
        elif self.order == "time":
            place = arrival_places(graph)
            edges = np.sort(place[graph.edges_in_order()], axis=1)[:, ::-1]
        else:
            place = np.argsort(np.lexsort((tie, -graph.degrees, self.community)))
            # Shuffle, since in a fixed order the next partner would rarely be among a few draws.
            edges = rng.permutation(np.sort(place[graph.edges], axis=1)[:, ::-1])
        side = 2 * graph.side[place.argsort()] - 1 if graph.is_bipartite else 0
        return History(edges[np.argsort(edges[:, 0], kind="stable")], sizes, side)


def arrival_places(graph: Graph) -> np.ndarray:
    """Return each node's rank by the time of its first edge. Nodes without edges come last."""
    return pd.unique(np.append(graph.edges_in_order(), np.arange(graph.n))).argsort()


def experts_of(graphs: Sequence[Graph], order: str, rng: np.random.Generator) -> list[Expert]:
    """Return an `Expert` with this order for each graph."""

    def ranked_communities(graph: Graph) -> np.ndarray:
        if order == "degree" and graph.m:
            found, are_real = communities(graph, rng)
            if are_real:
                mean_degree = np.bincount(found, graph.degrees) / np.bincount(found)
                return np.argsort(np.argsort(-mean_degree, kind="stable"))[found]
        return np.zeros(graph.n, np.int64)

    return [Expert(graph, order, ranked_communities(graph)) for graph in graphs]


@njit(cache=True, nogil=True)
def _by_shell(indptr: np.ndarray, indices: np.ndarray, tie: np.ndarray) -> np.ndarray:
    """Order the nodes so that the next one is the one with the most placed neighbours.

    A node waits until those neighbours are joined to each other. If it would close a cycle, it also
    waits until its other neighbours are, since it might otherwise enclose some of them.
    """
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


@njit(cache=True, nogil=True)
def _edges_along_boundary(indptr: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """Order each newcomer's edges: its oldest partner, then the lowest degree next to a pick."""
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
