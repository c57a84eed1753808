"""Turn the observed graph into a state of the formation process, with free stubs to link."""

from dataclasses import replace

import numpy as np
from numba import njit

from graphopt.envs.degrees.process import DegreeProcess
from graphopt.envs.kernel import layout as at
from graphopt.envs.kernel.bookkeeping import begin_turn, link, withdraw_stub
from graphopt.envs.kernel.layout import NO_ORIGINAL, GraphArrays, Original
from graphopt.envs.kernel.partial_graph import PartialGraph
from graphopt.graph_data.graph import Graph

ANY_GROUP = 0.1
"""The share of new stubs that ignore the observed mixing between groups."""


def reopen(
    formation: DegreeProcess, graph: Graph, extra: np.ndarray, draws: int, rng: np.random.Generator
) -> PartialGraph:
    """Return a partial graph that holds the graph's edges, with `extra` free stubs per node."""
    conditioning = formation.conditioning
    stubs = np.bincount(conditioning.group, extra, len(conditioning.links))
    anywhere = stubs / stubs.sum()
    seen = conditioning.links + anywhere
    mixing = (1 - ANY_GROUP) * seen / seen.sum(axis=1, keepdims=True) + ANY_GROUP * anywhere
    expected = stubs[:, None] * mixing
    extended = replace(
        conditioning,
        degree=graph.degrees + extra,
        target_size=np.full(graph.n, graph.n),
        keeps_components=False,
        is_closed=False,
        colour=None,
        periods=None,
        links=conditioning.links + (expected + expected.T) / 2,
    )
    partial = PartialGraph(extended, rng, draws, formation.embedded_features)
    # Each new edge is a single choice, with no follow-up edges.
    partial.arrays.node[:, at.FULLY_CLUSTERED] = 0
    _add_edges(partial.arrays, NO_ORIGINAL, graph.edges)
    return partial


@njit(cache=True)
def _add_edges(arrays: GraphArrays, original: Original, edges: np.ndarray) -> None:
    """Add edges that are grouped by their first node. Every node stays available as a partner."""
    for e in range(len(edges)):
        if edges[e, 0] != arrays.cursor[at.ACTIVE]:
            begin_turn(arrays, edges[e, 0], original)
        withdraw_stub(arrays, edges[e, 0])
        link(arrays, edges[e, 1])
    arrays.cursor[at.ACTIVE] = -1
    # Three-hop candidates are proposed through the nodes that have had a turn, as all now have.
    arrays.node[:, at.DONE] = 1
