"""The flat arrays in which the kernel holds a partial graph, and names for their columns."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np

from graphopt.envs.kernel.conditioning import Conditioning
from graphopt.graph_data.graph import Graph

# Columns of `GraphArrays.node`. A node's row fills one cache line.
START = 0  # where its neighbours begin in `GraphArrays.neighbours`
DEGREE = 1  # its degree so far
OPEN = 2  # stubs that it still offers
BUDGET = 3  # the degree that it should reach
TRIANGLES = 4
GROUP = 5
TARGET_SIZE = 6
PARENT = 7  # its union-find parent
SIZE = 8  # at a root: the nodes in the component
STUBS = 9  # at a root: the unused stubs in the component
DONE = 10  # 1 once its turn has begun
ADJACENT = 11  # equals the active node if the two are adjacent
PATHS = 12  # 2-paths from the active node; an estimate if they pass through a large hub
SEEN_PATHS = 13  # how many of those paths were scanned
ORIGINAL = 14  # equals the active node if the two are adjacent in the observed graph
FULLY_CLUSTERED = 15  # 1 if its clustering is 1, so that its neighbours must form a clique

# Columns of `GraphArrays.trait`. For a budget d, the last two are 1 / (d choose 2) and 1 / d.
LOG_DEGREE, CLUSTERING, PER_PAIR, PER_EDGE = range(4)

# Entries of `GraphArrays.cursor`: the edges made, the position in `turns`, the active node, its
# degree when its turn began, the lengths of four lists, and the observed edges that were copied.
EDGES, TURN, ACTIVE, EARLIER, REACHED, NEAR, WEDGES, BRIDGES, COPIES = range(9)
CLIQUE_CENTRE, PAIR = 9, 10  # the node whose neighbours are being joined, and their next pair
ALL_MERGES = 11  # edges that must join two components in all; 0 if that is not enforced
PERIOD, NEXT_DUE = 12, 13  # how many periods have begun, and the position in `GraphArrays.due`
CATEGORIES = 14  # see `Conditioning.categories`

# Entries of `GraphArrays.total`: triangles, summed clustering, 4-cycles, the sums over edges of the
# ends' budgets multiplied and added, the largest component, merges, and edges within groups.
CLOSED, CLUSTERED, CYCLES, DEGREE_PRODUCT, DEGREE_SUM, LARGEST, MERGES, INSIDE = range(8)

SPARE_SLOTS = 2
"""How far a node may exceed its budget, when another node has no other partner left."""


class GraphArrays(NamedTuple):
    """A graph under construction."""

    node: np.ndarray  # Integers for each node, in the columns named above.
    trait: np.ndarray  # Constant floats for each node.
    neighbours: np.ndarray  # All adjacency lists. Each position is called a slot.
    edges: np.ndarray  # In the order in which they were made.
    turns: np.ndarray  # The nodes in the order in which they act.
    due: np.ndarray
    period_ends: np.ndarray  # This and `due` come from `Conditioning.due`; empty without time.
    attributes: np.ndarray
    side: np.ndarray  # Each group's side as -1 or 1, or 0 if the graph has no sides.
    pool: np.ndarray  # The open stubs as (node, slot), in one block for each group.
    place: np.ndarray  # Each slot's position in `pool`.
    block: np.ndarray  # Each group's (start, length) in `pool`.
    quota: np.ndarray  # How many stubs are still to be joined between each pair of groups.
    floor: np.ndarray  # See `Conditioning.floor`.
    shortcut: np.ndarray  # Extra prior for each group, whatever the chooser's group is.
    reached: np.ndarray  # The nodes two hops from the active node, each listed once.
    near: np.ndarray  # The reached nodes that are open.
    wedges: np.ndarray  # The same nodes, listed once for each 2-path.
    bridges: np.ndarray  # The reached nodes that have had their turn. 3-hop walks pass them.
    peers: np.ndarray  # How many of the active node's neighbours have each small budget.
    cursor: np.ndarray
    total: np.ndarray
    random: np.ndarray  # The state of the random generator.


AnyGraph: TypeAlias = Any
"""`GraphArrays`, or another process's tuple that has the fields which a function reads."""


class Scoring(NamedTuple):
    """Everything besides the partial graph that is needed to score a pair of nodes."""

    weights: np.ndarray  # One for each `features.Feature`, and then one for each attribute.
    query: np.ndarray
    key: np.ndarray  # The encoder's feature is query[u] . key[v].
    embedded_features: np.ndarray  # Two nodes' dot product is a feature. It may have no columns.


class Original(NamedTuple):
    """The observed graph in CSR form, which the kernel reads only to limit copying."""

    indptr: np.ndarray
    indices: np.ndarray
    allowed: int  # After this many copies, no further observed edge is added.

    @classmethod
    def of(cls, graph: Graph, allowed: int) -> "Original":
        """Index a graph, of whose edges a sample may copy `allowed`."""
        adjacency = graph.adjacency().sorted_indices()
        indptr, indices = adjacency.indptr.astype(np.int32), adjacency.indices.astype(np.int32)
        return cls(read_only(indptr), read_only(indices), allowed)


def read_only(array: np.ndarray) -> np.ndarray:
    """Return a read-only view, like Ray's arrays, so that numba compiles one variant only."""
    view = array.view()
    view.flags.writeable = False
    return view


NO_ORIGINAL = Original(read_only(np.zeros(0, np.int32)), read_only(np.zeros(0, np.int32)), 0)


def _cache_lines(n: int) -> np.ndarray:
    """Return zeros of shape (n, 16), aligned so that each row is one cache line."""
    memory = np.zeros(16 * (n + 1), np.int32)
    first = -memory.ctypes.data % 64 // 4
    return memory[first : first + 16 * n].reshape(n, 16)


def empty_graph(conditioning: Conditioning, rng: np.random.Generator) -> GraphArrays:
    """Allocate a graph with the given nodes and no edges. `rng` orders turns and seeds draws."""
    n, degree = conditioning.n, conditioning.degree
    capacity = degree + SPARE_SLOTS
    start, slots = np.cumsum(capacity) - capacity, int(capacity.sum())
    node = _cache_lines(n)
    columns = {START: start, OPEN: degree, BUDGET: degree, STUBS: degree, GROUP: conditioning.group}
    columns |= {
        TARGET_SIZE: conditioning.target_size,
        FULLY_CLUSTERED: conditioning.clustering == 1,
        PARENT: np.arange(n),
    }
    for column, values in columns.items():
        node[:, column] = values
    node[:, SIZE], node[:, ADJACENT], node[:, ORIGINAL] = 1, -1, -1
    per_pair = (degree > 1) * 2 / np.maximum(degree * (degree - 1.0), 1)
    trait = np.stack(
        [conditioning.log_degree, conditioning.clustering, per_pair, 1 / np.maximum(degree, 1)], 1
    )

    by_group = np.argsort(conditioning.group, kind="stable")
    counts = degree[by_group]
    owner = np.repeat(by_group, counts)
    slot = np.arange(len(owner)) + np.repeat(start[by_group] - np.cumsum(counts) + counts, counts)
    place = np.zeros(slots, np.int32)
    place[slot] = np.arange(len(slot))
    length = np.bincount(conditioning.group, degree, len(conditioning.links)).astype(np.int64)

    side = np.zeros(len(length), np.int64)
    if conditioning.side is not None:
        side[conditioning.group] = 2 * conditioning.side - 1
    due, period_ends = conditioning.due(rng)
    offered = length
    if len(due):  # Stubs open with their period, and nodes act one edge at a time.
        offered, node[:, OPEN], node[:, FULLY_CLUSTERED], node[:, DONE] = 0 * length, 0, 0, 1

    cursor, total = np.zeros(15, np.int64), np.zeros(8)
    cursor[ACTIVE], cursor[CLIQUE_CENTRE], total[LARGEST] = -1, -1, 1
    cursor[CATEGORIES] = conditioning.categories
    if conditioning.keeps_components:
        cursor[ALL_MERGES] = n - round((1 / conditioning.target_size).sum())
    return GraphArrays(
        node=node,
        trait=trait.astype(np.float32),
        neighbours=np.zeros(slots, np.int32),
        edges=np.zeros((conditioning.m, 2), np.int32),
        turns=conditioning.turns(rng),
        due=due,
        period_ends=period_ends,
        attributes=read_only(conditioning.attributes),
        side=side,
        pool=np.stack([owner, slot], axis=1).astype(np.int32),
        place=place,
        block=np.stack([np.cumsum(length) - length, offered], axis=1),
        quota=conditioning.links.astype(np.float64),
        floor=read_only(conditioning.floor),
        shortcut=np.zeros(len(length)),
        reached=np.empty(n, np.int32),
        near=np.empty(n, np.int32),
        wedges=np.empty(slots, np.int32),
        bridges=np.empty(n, np.int32),
        peers=np.zeros(16, np.int32),
        cursor=cursor,
        total=total,
        random=rng.integers(1, 2**63, size=1, dtype=np.uint64),
    )
