"""Importance sampling of a few candidates from all the nodes that the active node could join.

A partner x has probability proportional to prior(x) exp(weights . features(x)). The prior is x's
open stubs times the remaining quota per stub between the two groups. Candidates are drawn from the
nodes two hops away, from the prior, and from the nodes three hops away. Each has the mass prior /
proposal. So an edge's cost does not grow with the graph, and more draws approach the exact
distribution.
"""

import math
from typing import NamedTuple

import numpy as np

from graphopt.envs.kernel import features
from graphopt.envs.kernel import layout as at
from graphopt.envs.kernel.bookkeeping import compiled, inlined, prefetch, random_below, uniform
from graphopt.envs.kernel.layout import AnyGraph, GraphArrays, Scoring
from graphopt.envs.kernel.rules import may_join

CACHED_NODES = 100_000
"""Up to this many nodes, all their rows fit in the CPU cache."""


class Candidates(NamedTuple):
    """Working space for one choice."""

    nodes: np.ndarray
    mass: np.ndarray  # Each candidate's importance weight.
    features: np.ndarray
    cumulative: np.ndarray  # The cumulative sum of the prior over the groups.
    affinity: np.ndarray  # Each group's log prior per stub against chance; 99 until computed.
    draws: int


def new_candidates(groups: int, draws: int, attributes: int) -> Candidates:
    """Allocate `draws` near and `draws` far candidates, half as many at 3 hops, and one extra."""
    size = 1 + 2 * draws + draws // 2
    return Candidates(
        np.zeros(size, np.int64),
        np.zeros(size),
        np.zeros((size, features.COUNT + attributes), np.float32),
        np.zeros(groups),
        np.zeros(groups),
        draws,
    )


@inlined
def _group_prior(graph: GraphArrays, group: int, other: int) -> float:
    due = graph.quota[group, other] + graph.floor[group, other] + graph.shortcut[other]
    return due * may_join(graph, group, other)


@compiled
def weigh_groups(graph: GraphArrays, candidates: Candidates) -> float:
    """Store the active node's prior over the groups in `candidates`, and return its sum."""
    group, running = graph.node[graph.cursor[at.ACTIVE], at.GROUP], 0.0
    for other in range(len(graph.block)):
        running += (graph.block[other, 1] > 0) * _group_prior(graph, group, other)
        candidates.cumulative[other], candidates.affinity[other] = running, 99.0
    return running


@inlined
def describe_candidate(
    graph: GraphArrays, scoring: Scoring, candidates: Candidates, k: int, x: int
) -> float:
    """Store node x as candidate k, with its features and with its prior as its mass.

    Call `weigh_groups` first. The result is that of `features.describe`.
    """
    node = graph.node
    group, other = node[graph.cursor[at.ACTIVE], at.GROUP], node[x, at.GROUP]
    per_stub = _group_prior(graph, group, other) / (
        graph.block[other, 1] * candidates.cumulative[-1]
    )
    if candidates.affinity[other] == 99.0:
        stubs = 2 * (len(graph.edges) - graph.cursor[at.EDGES])
        candidates.affinity[other] = max(math.log(per_stub * stubs), -4.0) / 2
    candidates.nodes[k], candidates.mass[k] = x, node[x, at.OPEN] * per_stub
    return features.describe(graph, scoring, x, candidates.affinity[other], candidates.features[k])


@compiled
def draw_candidates(
    graph: GraphArrays, scoring: Scoring, candidates: Candidates, known: int
) -> int:
    """Draw and describe the active node's candidates.

    Args:
        graph: The partial graph.
        scoring: The embeddings that some features need.
        candidates: Receives the nodes, their masses and their features.
        known: A node that must be candidate 0, such as the expert's choice, or -1.

    Returns:
        The number of candidates.
    """
    node, cursor, random = graph.node, graph.cursor, graph.random
    u, draws, k = cursor[at.ACTIVE], candidates.draws, 0
    total = weigh_groups(graph, candidates)
    if total == 0:
        return 0
    if known >= 0:
        candidates.nodes[0], k = known, 1

    # In a bipartite graph, nodes two hops away are on the wrong side, so draw more 3-hop walks.
    all_near, near_draws = cursor[at.NEAR] <= draws, draws * (graph.side[0] == 0)
    for i in range(min(cursor[at.NEAR], near_draws)):
        x = graph.near[i] if all_near else graph.wedges[random_below(random, cursor[at.WEDGES])]
        if x != known and node[x, at.ADJACENT] != u:
            candidates.nodes[k] = x
            k += 1
    walks = draws // 2 + draws - near_draws if cursor[at.BRIDGES] else 0
    drawn = k
    for i in range(draws + walks):
        x = _from_prior(graph, candidates, total) if i < draws else three_hops_away(graph)
        candidates.nodes[drawn + i] = x
        prefetch(node, x)
    for i in range(drawn, drawn + draws + walks):
        x = candidates.nodes[i]
        is_new = x != known and x != u and node[x, at.ADJACENT] != u
        if is_new and node[x, at.SEEN_PATHS] == 0 and node[x, at.OPEN] > 0:
            candidates.nodes[k] = x
            k += 1

    _prefetch_candidates(graph, scoring, candidates, k)
    for i in range(k):
        arrivals, hits = (
            describe_candidate(graph, scoring, candidates, i, candidates.nodes[i]),
            node[candidates.nodes[i], at.SEEN_PATHS],
        )
        if candidates.nodes[i] == known:
            continue
        if hits == 0:
            candidates.mass[i] /= draws * candidates.mass[i] + walks * arrivals / max(
                cursor[at.BRIDGES], 1
            )
        elif not all_near:
            candidates.mass[i] *= cursor[at.WEDGES] / (draws * hits)
    return k


@inlined
def _prefetch_candidates(
    graph: GraphArrays, scoring: Scoring, candidates: Candidates, count: int
) -> None:
    """Prefetch the data of all candidates at once, so that the memory latencies overlap."""
    node = graph.node
    for i in range(count):
        x = candidates.nodes[i]
        prefetch(graph.neighbours, node[x, at.START])
        prefetch(graph.trait, x)
        prefetch(scoring.key, x)
        prefetch(scoring.embedded_features, x)
        prefetch(node, node[x, at.PARENT])
    for i in range(count if len(node) > CACHED_NODES else 0):
        first, degree = node[candidates.nodes[i], at.START], node[candidates.nodes[i], at.DEGREE]
        for j in range(first, first + degree * (degree <= features.PARTNER_SCAN)):
            prefetch(node, graph.neighbours[j])


@inlined
def _from_prior(graph: GraphArrays, candidates: Candidates, total: float) -> int:
    mark, group = uniform(graph.random) * total, 0
    for other in range(len(graph.block) - 1):  # Groups are few, so this is faster than bisection.
        group += candidates.cumulative[other] <= mark
    return graph.pool[graph.block[group, 0] + random_below(graph.random, graph.block[group, 1]), 0]


@inlined
def three_hops_away(graph: AnyGraph) -> int:
    """Return a random neighbour of a random bridge. See `GraphArrays.bridges`."""
    bridge = graph.bridges[random_below(graph.random, graph.cursor[at.BRIDGES])]
    first, degree = graph.node[bridge, at.START], graph.node[bridge, at.DEGREE]
    return graph.neighbours[first + random_below(graph.random, degree)]
