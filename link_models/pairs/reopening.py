"""The observed graph as a state of the formation process, with stubs still to spend."""

from dataclasses import replace

import numpy as np
from numba import njit

from graphopt.envs.degrees.process import DegreeProcess
from graphopt.envs.kernel import layout as at
from graphopt.envs.kernel.bookkeeping import begin_turn, link, withdraw
from graphopt.envs.kernel.layout import NO_ORIGINAL, GraphArrays, Original
from graphopt.envs.kernel.partial_graph import PartialGraph
from graphopt.graph_data.graph import Graph

ANY_GROUP = 0.1
"""The share of new stubs that ignore how often two groups were seen to link."""


def reopen(
    formation: DegreeProcess, graph: Graph, extra: np.ndarray, draws: int, rng: np.random.Generator
) -> PartialGraph:
    """A construction that holds the graph's edges, and in which each node has `extra` stubs."""
    conditioning = formation.conditioning
    stubs = np.bincount(conditioning.group, extra, len(conditioning.links))
    anywhere = stubs / stubs.sum()
    seen = conditioning.links + anywhere
    habit = (1 - ANY_GROUP) * seen / seen.sum(axis=1, keepdims=True) + ANY_GROUP * anywhere
    due = stubs[:, None] * habit
    wider = replace(
        conditioning,
        degree=graph.degrees + extra,
        target_size=np.full(graph.n, graph.n),
        keeps_components=False,
        is_closed=False,
        colour=None,
        periods=None,
        links=conditioning.links + (due + due.T) / 2,
    )
    partial = PartialGraph(wider, rng, draws, formation.embedded_features)
    partial.arrays.node[:, at.ENCLOSED] = 0  # A new edge is one choice, with none to follow.
    _lay(partial.arrays, NO_ORIGINAL, graph.edges)
    return partial


@njit(cache=True)
def _lay(arrays: GraphArrays, original: Original, edges: np.ndarray) -> None:
    """Add edges that are grouped by their first node. Unlike in a replay, no node retires."""
    for e in range(len(edges)):
        if edges[e, 0] != arrays.cursor[at.ACTIVE]:
            begin_turn(arrays, edges[e, 0], original)
        withdraw(arrays, edges[e, 0])
        link(arrays, edges[e, 1])
    arrays.cursor[at.ACTIVE] = -1
    # Three-hop candidates are proposed through the nodes that have had a turn, as all now have.
    arrays.node[:, at.DONE] = 1
