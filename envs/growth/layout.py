"""The arrays of a growing graph. Parts shared with `kernel.layout` have the same names."""

from typing import NamedTuple

import numpy as np

from graphopt.envs.kernel import layout as at

# Columns of `node` that only the process given degrees needs, reused here.
CHOSEN = at.BUDGET  # how many partners it chose when it arrived
TOUCHED = at.GROUP  # the last newcomer to choose it
CAPACITY = at.STUBS  # the length of its block in `neighbours`
SQUARES = at.ORIGINAL  # 4-cycles, each counted at the ends of its last edge and one more corner
PLACE = at.TARGET_SIZE  # its position in `nearest`, when it was last listed there
HOPS = at.FULLY_CLUSTERED  # its distance from the newcomer at that time

# Further columns.
OPENED, MEMBERS = 16, 17  # the first node of its community, and that community's size
LINKED_BY, LINKS = 18, 19  # at a first node: the last community to link to it, and how often
FIRST_EDGE = 20  # where the edges that it chose begin in `edges`
FACES = 21  # see `GrowingGraph.faces`
STEP = 22  # the step in which it arrives
USUAL = 23  # the mean partners of the expert's newcomers in that step, times 16
SIDE = 24  # -1 or 1, or 0 if the graph has no sides

# Entries of `cursor` that are reused here, and two more.
USED = at.TURN  # the slots of `neighbours` that are allocated
MAX_DEGREE = at.COPIES
LARGEST = at.CLIQUE_CENTRE  # the size of the largest component
NEAREST, INNER = at.PAIR, at.EARLIER  # the nodes in `nearest`, and those within two hops
OUTSIDE = 11  # the newcomer's partners in other communities
SHORTCUTS = 12  # edges within a component to a partner beyond three hops and outside `nearest`

FIRST_CAPACITY = 4
MOST_NEAREST = 384


class Schedule(NamedTuple):
    """The steps of an episode. The expert made the same number of choices in each."""

    times: np.ndarray  # The share of the nodes that has arrived before each step, and at the end.
    partners: np.ndarray  # The mean number of partners of a newcomer in each step.
    most_partners: np.ndarray  # The maximum. Without this cap, a dense region can keep growing.
    edges_per_node: np.ndarray  # One number. It is 0 for one graph, where it would leak the time.
    nearest_size: np.ndarray  # One number: the capacity of `GrowingGraph.nearest`.

    def arrived(self, n: int) -> np.ndarray:
        """Return how many of n nodes have arrived before each step, and at the end."""
        return np.maximum((n * self.times).round().astype(np.int64), 1)


class GrowingGraph(NamedTuple):
    """A graph whose nodes are numbered as they arrive. The newcomer is the active node."""

    node: np.ndarray
    neighbours: np.ndarray  # A block for each node. A full block moves to one twice as large.
    edges: np.ndarray  # Rows of (newcomer, partner), in the order in which they were made.
    faces: np.ndarray
    """Each edge's faces, as in a mesh. A choice makes at most one triangle a face."""
    reached: np.ndarray
    near: np.ndarray
    wedges: np.ndarray
    bridges: np.ndarray
    nearest: np.ndarray  # The newcomer's k-hop neighbourhood, by distance.
    cursor: np.ndarray
    usual: np.ndarray  # A moving average of newcomers' partners, then `Schedule.edges_per_node`.
    random: np.ndarray


def empty_graph(
    communities: np.ndarray,
    schedule: Schedule,
    most_edges: int,
    rng: np.random.Generator,
    side: np.ndarray | int = 0,
) -> GrowingGraph:
    """Allocate a graph for consecutive communities of these sizes. The first node has arrived."""
    ends = np.cumsum(communities)
    n = int(ends[-1])
    node = np.zeros((n, 25), np.int32)
    node[:, SIDE] = side
    node[:, at.PARENT] = node[:, TOUCHED] = np.arange(n)
    node[:, at.SIZE] = node[:, at.OPEN] = node[:, at.DONE] = 1
    node[:, at.ADJACENT] = -1
    node[:, [OPENED, MEMBERS]] = np.c_[ends - communities, communities].repeat(communities, 0)
    node[1:, STEP] = np.arange(len(schedule.most_partners)).repeat(np.diff(schedule.arrived(n)))
    node[1:, USUAL] = (16 * schedule.partners[node[1:, STEP]]).round()
    cursor = np.zeros(13, np.int64)
    cursor[LARGEST] = 1
    return GrowingGraph(
        node=node,
        neighbours=np.empty(8 * most_edges + FIRST_CAPACITY * n, np.int32),
        edges=np.empty((most_edges, 2), np.int32),
        faces=np.zeros(most_edges, np.int8),
        reached=np.empty(n, np.int32),
        near=np.empty(n, np.int32),
        wedges=np.empty(2 * most_edges, np.int32),
        bridges=np.empty(n, np.int32),
        nearest=np.zeros(schedule.nearest_size, np.int32),
        cursor=cursor,
        usual=np.append(0.0, schedule.edges_per_node),
        random=rng.integers(1, 2**63, size=1, dtype=np.uint64),
    )
