"""The observed graph as a state of the formation process, with edge ends still to spend."""

from dataclasses import replace

import numpy as np
from numba import njit

from envs.construction import Construction
from envs.formation import Formation
from envs.kernel import layout as at
from envs.kernel.bookkeeping import begin_turn, link, withdraw
from envs.kernel.layout import NO_ORIGINAL, Original, Site
from graph_data.graph import Graph

ANY_GROUP = 0.1
"""The share of new edge ends that ignore how often two groups were seen to link."""


def reopen(
    formation: Formation, graph: Graph, extra: np.ndarray, draws: int, rng: np.random.Generator
) -> Construction:
    """A construction that holds the graph's edges, and in which each node has `extra` open ends."""
    plan = formation.plan
    ends = np.bincount(plan.group, extra, len(plan.links))
    anywhere = ends / ends.sum()
    seen = plan.links + anywhere
    habit = (1 - ANY_GROUP) * seen / seen.sum(axis=1, keepdims=True) + ANY_GROUP * anywhere
    due = ends[:, None] * habit
    wider = replace(
        plan,
        degree=graph.degrees + extra,
        room=np.full(graph.n, graph.n),
        links=plan.links + (due + due.T) / 2,
    )
    building = Construction(wider, rng, draws, formation.content)
    building.site.node[:, at.ENCLOSED] = 0  # A new edge is one choice, with none to follow.
    _lay(building.site, NO_ORIGINAL, graph.edges)
    return building


@njit(cache=True)
def _lay(site: Site, original: Original, edges: np.ndarray) -> None:
    """Add edges that are grouped by their first node. Unlike in a replay, no node retires."""
    for e in range(len(edges)):
        if edges[e, 0] != site.cursor[at.ACTIVE]:
            begin_turn(site, edges[e, 0], original)
        withdraw(site, edges[e, 0])
        link(site, edges[e, 1])
    site.cursor[at.ACTIVE] = -1
    # Three-hop candidates are proposed through the nodes that have had a turn, as all now have.
    site.node[:, at.DONE] = 1
