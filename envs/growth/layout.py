"""How a growing graph is held. Where it has the same part as the kernel's, it has the same name."""

from typing import NamedTuple

import numpy as np

from graphopt.envs.kernel import layout as at

# Columns of `node` that only a given degree needs, put to other uses.
CHOSEN = at.BUDGET  # how many partners it chose when it arrived
TOUCHED = at.GROUP  # the last newcomer to choose it
CAPACITY = at.STUBS  # of its block in `neighbours`
SQUARES = at.ORIGINAL  # 4-cycles, each counted at the ends of its last edge and one more corner
PLACE = at.TARGET_SIZE  # in `ball`, when it was last there
HOPS = at.ENCLOSED  # from the newcomer, likewise

# Further columns.
OPENED, MEMBERS = 16, 17  # the first node of its community, and the size of that
LINKED_BY, LINKS = 18, 19  # at such a first node: the latest community to link here, and how often
FIRST_EDGE = 20  # where those that it chose begin in `edges`
FACES = 21  # see `Growing.faces`
STEP = 22  # in which it arrives
USUAL = 23  # the partners that the expert's newcomers chose in that step, in sixteenths
SIDE = 24  # -1 or 1, or 0 if the graph has only one

# Entries of `cursor` that are put to other uses, and two more.
USED = at.TURN  # slots of `neighbours` that are handed out
MAX_DEGREE = at.COPIES
LARGEST = at.HOST  # the size of the largest component
BALL, INNER = at.PAIR, at.EARLIER  # the nodes in `ball`, and those of them within two hops
OUTSIDE = 11  # the newcomer's partners in other communities
SHORTCUTS = 12  # edges within a component whose partner lay outside the ball

FIRST_CAPACITY = 4
BALL_SIZE = 384


class Schedule(NamedTuple):
    """The steps of an episode, each of which took the expert as many choices."""

    times: np.ndarray
    """The share of the nodes that has arrived before each step, and after the last."""
    partners: np.ndarray
    """How many a newcomer chose in each step, on average."""
    most: np.ndarray
    """The most that any did. Without this limit, a dense spot can feed on itself."""
    pace: np.ndarray
    """One number: a collection's edges per node. 0 for one graph, where it would tell the time."""
    ball: np.ndarray
    """One number: how many nodes `Growing.ball` holds."""

    def arrived(self, n: int) -> np.ndarray:
        return np.maximum((n * self.times).round().astype(np.int64), 1)


class Growing(NamedTuple):
    """A graph whose nodes are numbered as they arrive. The newcomer is the active node."""

    node: np.ndarray
    neighbours: np.ndarray
    """A block for each node, which moves to one twice as large when it is full."""
    edges: np.ndarray
    """(newcomer, partner), in the order made."""
    faces: np.ndarray
    """On each edge. Of the triangles that one choice closes, only one counts as a face."""
    reached: np.ndarray
    near: np.ndarray
    wedges: np.ndarray
    bridges: np.ndarray
    ball: np.ndarray
    """The nodes nearest to the newcomer."""
    cursor: np.ndarray
    usual: np.ndarray
    """How many partners a newcomer chooses: a running mean of the last, and `Schedule.pace`."""
    random: np.ndarray


def empty_graph(
    communities: np.ndarray,
    schedule: Schedule,
    most_edges: int,
    rng: np.random.Generator,
    side: np.ndarray | int = 0,
) -> Growing:
    """Space for communities of these sizes, one after another. The first node has arrived."""
    ends = np.cumsum(communities)
    n = int(ends[-1])
    node = np.zeros((n, 25), np.int32)
    node[:, SIDE] = side
    node[:, at.PARENT] = node[:, TOUCHED] = np.arange(n)
    node[:, at.SIZE] = node[:, at.OPEN] = node[:, at.DONE] = 1
    node[:, at.BESIDE] = -1
    node[:, [OPENED, MEMBERS]] = np.c_[ends - communities, communities].repeat(communities, 0)
    node[1:, STEP] = np.arange(len(schedule.most)).repeat(np.diff(schedule.arrived(n)))
    node[1:, USUAL] = (16 * schedule.partners[node[1:, STEP]]).round()
    cursor = np.zeros(13, np.int64)
    cursor[LARGEST] = 1
    return Growing(
        node=node,
        neighbours=np.empty(8 * most_edges + FIRST_CAPACITY * n, np.int32),
        edges=np.empty((most_edges, 2), np.int32),
        faces=np.zeros(most_edges, np.int8),
        reached=np.empty(n, np.int32),
        near=np.empty(n, np.int32),
        wedges=np.empty(2 * most_edges, np.int32),
        bridges=np.empty(n, np.int32),
        ball=np.zeros(schedule.ball, np.int32),
        cursor=cursor,
        usual=np.append(0.0, schedule.pace),
        random=rng.integers(1, 2**63, size=1, dtype=np.uint64),
    )
