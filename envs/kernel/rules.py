"""Hard constraints, which forbid an edge whatever its logit."""

from graphopt.envs.kernel import layout as at
from graphopt.envs.kernel.bookkeeping import inlined, root_of
from graphopt.envs.kernel.layout import GraphArrays


@inlined
def may_join(graph: GraphArrays, group: int, other: int) -> bool:
    """Whether two groups may be joined. In a bipartite graph, they must be on different sides."""
    return bool(graph.side[group] * graph.side[other] <= 0)


@inlined
def keeps_components(graph: GraphArrays, x: int) -> bool:
    """Whether every component can still reach its target size if the active node joins x.

    As long as all edges pass this test, a graph that is to be connected always has a further edge
    that passes it.
    """
    node, cursor = graph.node, graph.cursor
    u, due = cursor[at.ACTIVE], cursor[at.ALL_MERGES] - graph.total[at.MERGES]
    if cursor[at.ALL_MERGES] == 0:
        return True
    own_root, other_root = root_of(node, u), root_of(node, x)
    apart = own_root != other_root
    size = node[own_root, at.SIZE] + apart * node[other_root, at.SIZE]
    stubs = node[own_root, at.STUBS] + apart * node[other_root, at.STUBS] - 2
    if node[u, at.FULLY_CLUSTERED] and node[u, at.DEGREE] + 1 == node[u, at.BUDGET]:
        # Its neighbours will now be joined to each other.
        pairs = node[u, at.BUDGET] * node[u, at.DEGREE] // 2
        stubs -= 2 * (pairs - node[u, at.TRIANGLES] - node[x, at.SEEN_PATHS])
    target = node[u, at.TARGET_SIZE]
    fits = node[x, at.TARGET_SIZE] == target and (size <= target or not apart)
    is_spare = apart or len(graph.edges) - cursor[at.EDGES] > due
    return bool(fits and is_spare and (stubs > 0 or size >= target))
