"""Measure a graph with noise. In a private fit, no other module looks at the edges.

Two graphs are neighbours if they have the same nodes and differ in one edge. Each step says how far
that can move its query, and OpenDP turns this sensitivity into the epsilon that the step spends.
OpenDP's noise is exact, and comes from the system's secure source. `docs/guides/privacy.md` has
the proof.
"""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
import opendp.prelude as dp
import scipy.sparse as sp

from graphopt.common.arrays import Arrays
from graphopt.graph_data.graph import Graph
from graphopt.graph_data.metrics.counting import triangles_per_node

SHARES = {"degrees": 0.18, "groups": 0.64, "links": 0.05, "triangles": 0.13}
"""The share of epsilon for each measurement, in the order in which they are made."""
ROUNDING_MARGIN = 1 - 1e-9
MOST_GROUPS, SCORE_UNIT = 16, 64
CANDIDATES, BLOCK_ROWS = 10_000, 256


def measure(graph: Graph, epsilon: float) -> Arrays:
    """Return the noisy `degrees`, `groups`, `links` and `triangles`, and the epsilon each `spent`.

    Args:
        graph: An undirected graph, whose nodes and their order must not depend on its edges.
        epsilon: The whole budget.

    Returns:
        Arrays that are `epsilon`-differentially private, for one edge.
    """
    budget = {name: ROUNDING_MARGIN * share * epsilon for name, share in SHARES.items()}
    adjacency = graph.adjacency()
    # An edge raises two degrees by 1.
    add_noise, on_degrees = _laplace(2, budget["degrees"])
    degrees = np.array(add_noise(graph.degrees))
    count = _group_count(degrees, budget["groups"])
    # An edge raises one score of the later of its two nodes, and is not read for the earlier one.
    choose, on_groups = _noisy_max(SCORE_UNIT, budget["groups"], only_rises=True)
    groups = _groups(adjacency, degrees, count, choose)
    # An edge raises the count of one pair of groups by 1.
    add_noise, on_links = _laplace(1, budget["links"])
    cells = np.sort(groups[graph.edges], axis=1) @ [count, 1]
    exact = np.bincount(cells, minlength=count**2).reshape(count, count)
    links = np.zeros_like(exact)
    links[np.triu_indices(count)] = add_noise(exact[np.triu_indices(count)])
    # An edge moves each candidate up or down the ladder by at most one rung.
    choose, on_triangles = _noisy_max(1, budget["triangles"], only_rises=False)
    candidates = _triangle_grid(degrees)
    triangles = candidates[choose(-rungs(adjacency, candidates))]
    spent = np.array([on_degrees, on_groups, on_links, on_triangles])
    return {
        "degrees": degrees,
        "groups": groups,
        "links": links,
        "triangles": np.array([triangles]),
        "spent": spent,
    }


@lru_cache(maxsize=8)
def _laplace(sensitivity: int, epsilon: float) -> tuple[Any, float]:
    """Return OpenDP's discrete Laplace mechanism for a vector of counts, and what it spends."""
    dp.enable_features("contrib")
    space = dp.vector_domain(dp.atom_domain(T="i64")), dp.l1_distance(T="i64")
    mechanism = dp.m.make_laplace(*space, scale=sensitivity / epsilon)
    return mechanism, mechanism.map(sensitivity)


@lru_cache(maxsize=8)
def _noisy_max(sensitivity: int, epsilon: float, only_rises: bool) -> tuple[Any, float]:
    """Return OpenDP's noisy choice of the highest score, and what it spends."""
    dp.enable_features("contrib")
    space = dp.vector_domain(dp.atom_domain(T="i64")), dp.linf_distance("i64", only_rises)
    scale = (1 if only_rises else 2) * sensitivity / epsilon
    mechanism = dp.m.make_noisy_max(*space, dp.max_divergence(), scale)
    return mechanism, mechanism.map(sensitivity)


def _group_count(degrees: np.ndarray, epsilon: float) -> int:
    """Return how many groups can be told apart, which grows with the evidence for each node."""
    return int(np.clip(round(math.sqrt(epsilon * max(degrees.mean(), 1))), 2, MOST_GROUPS))


def _groups(
    adjacency: sp.csr_array, degrees: np.ndarray, count: int, choose: Callable[[np.ndarray], int]
) -> np.ndarray:
    """Let each node, by falling noisy degree, join the group that most raises the modularity.

    A node counts only the neighbours that have chosen before it, so each edge is read once.
    """
    weights, volumes = degrees.clip(1).astype(float), np.zeros(count)
    groups, total = np.full(len(degrees), count), weights.sum()
    for node in np.argsort(-degrees, stable=True):
        around = groups[adjacency.indices[adjacency.indptr[node] : adjacency.indptr[node + 1]]]
        by_chance = (SCORE_UNIT * weights[node] * volumes / total).astype(np.int64)
        groups[node] = choose(
            SCORE_UNIT * np.bincount(around, minlength=count + 1)[:-1] - by_chance
        )
        volumes[groups[node]] += weights[node]
    return groups


def _triangle_grid(degrees: np.ndarray) -> np.ndarray:
    """Return the candidate counts of triangles, up to the most that the noisy degrees allow."""
    likely = degrees.clip(1, len(degrees) - 1).astype(float)
    most = min((likely * (likely - 1)).sum() / 6, 2**53)
    return np.unique(np.linspace(0, most, CANDIDATES).astype(np.int64))


def rungs(adjacency: sp.csr_array, candidates: np.ndarray) -> np.ndarray:
    """Return a lower bound on the edge changes needed to reach each count of triangles.

    This is the ladder of Zhang et al. (2015). The change number t + 1 can add or remove at most
    `widest + t` triangles, where `widest` is the most neighbours that any two nodes share.
    """
    exact = int(triangles_per_node(adjacency.indptr, adjacency.indices).sum()) // 3
    widest, distance = _most_shared(adjacency), abs(candidates - exact)
    low, high = np.zeros_like(distance), np.full_like(distance, 2**28)
    while (low < high).any():  # Bisect in integers, since rounding could break the sensitivity.
        middle = (low + high) // 2
        reaches = middle * widest + middle * (middle - 1) // 2 >= distance
        low, high = np.where(reaches, low, middle + 1), np.where(reaches, middle, high)
    return low


def _most_shared(adjacency: sp.csr_array) -> int:
    degrees, most = np.diff(adjacency.indptr), 0
    order, whole = np.argsort(-degrees), adjacency.astype(np.int64)
    for first in range(0, len(order), BLOCK_ROWS):
        if degrees[order[first]] <= most:
            break
        nodes = order[first : first + BLOCK_ROWS]
        shared = (whole[nodes] @ whole).tocoo()
        most = max(most, int(shared.data[nodes[shared.row] != shared.col].max(initial=0)))
    return most
