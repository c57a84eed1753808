"""Edges that a graph's shape rules out, whatever their logit."""

from graphopt.envs.kernel import layout as at
from graphopt.envs.kernel.bookkeeping import inlined, root_of
from graphopt.envs.kernel.layout import GraphArrays


@inlined
def may_join(graph: GraphArrays, group: int, other: int) -> bool:
    """In a two-sided graph, only groups on different sides may."""
    return bool(graph.side[group] * graph.side[other] <= 0)


@inlined
def keeps_components(graph: GraphArrays, x: int) -> bool:
    """Whether each component can still end at its size, if the active node joins x.

    While no edge breaks this, a graph that is to be connected always has one that does not.
    """
    node, cursor = graph.node, graph.cursor
    u, due = cursor[at.ACTIVE], cursor[at.ALL_MERGES] - graph.total[at.MERGES]
    if cursor[at.ALL_MERGES] == 0:
        return True
    home, away = root_of(node, u), root_of(node, x)
    apart = home != away
    size = node[home, at.SIZE] + apart * node[away, at.SIZE]
    stubs = node[home, at.STUBS] + apart * node[away, at.STUBS] - 2
    if node[u, at.ENCLOSED] and node[u, at.DEGREE] + 1 == node[u, at.BUDGET]:
        # Its neighbours will now be joined to each other.
        pairs = node[u, at.BUDGET] * node[u, at.DEGREE] // 2
        stubs -= 2 * (pairs - node[u, at.TRIANGLES] - node[x, at.HITS])
    target = node[u, at.TARGET_SIZE]
    fits = node[x, at.TARGET_SIZE] == target and (size <= target or not apart)
    is_spare = apart or len(graph.edges) - cursor[at.EDGES] > due
    return bool(fits and is_spare and (stubs > 0 or size >= target))
