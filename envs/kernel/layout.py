"""How the kernel holds a partial graph: a few flat arrays, and names for their columns."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np

from graphopt.envs.kernel.conditioning import Conditioning
from graphopt.graph_data.graph import Graph

# Columns of `GraphArrays.node`. A node's row fills one cache line.
START = 0  # where its neighbours begin in `GraphArrays.neighbours`
DEGREE = 1
OPEN = 2  # stubs that it still offers
BUDGET = 3
TRIANGLES = 4
GROUP = 5
TARGET_SIZE = 6
PARENT = 7  # union-find; the next two hold for a component, at its root
SIZE = 8
STUBS = 9
DONE = 10  # it has had its turn
BESIDE = 11  # the active node, if it is a neighbour of that node
PATHS = 12  # 2-paths from the active node; an estimate where they pass a large hub
HITS = 13  # of those, the ones that were looked at
ORIGINAL = 14  # the active node, if the two are joined in the observed graph
ENCLOSED = 15  # its clustering is 1, so its neighbours are all to be joined

# Columns of `GraphArrays.trait`.
LOG_DEGREE, CLUSTERING, PER_PAIR, PER_EDGE = range(4)

# Entries of `GraphArrays.cursor`.
EDGES, TURN, ACTIVE, EARLIER, REACHED, NEAR, WEDGES, BRIDGES, COPIES = range(9)
HOST, PAIR = 9, 10  # the enclosed node whose neighbours are being joined, and the next pair of them
ALL_MERGES = 11  # edges that join two components, in the whole graph; 0 if that is no rule
PERIOD, NEXT_DUE = 12, 13  # how many periods have begun, and the place in `GraphArrays.due`
CATEGORIES = 14  # as in the conditioning

# Entries of `GraphArrays.total`, the running statistics.
CLOSED, CLUSTERED, CYCLES, DEGREE_PRODUCT, DEGREE_SUM, LARGEST, MERGES, INSIDE = range(8)

SPARE_SLOTS = 2
"""Neighbours that a node may take past its budget, when another has nobody else left."""


class GraphArrays(NamedTuple):
    """A graph under construction."""

    node: np.ndarray
    trait: np.ndarray
    neighbours: np.ndarray
    edges: np.ndarray
    """In the order made."""
    turns: np.ndarray
    due: np.ndarray
    period_ends: np.ndarray
    """These two are `Conditioning.due`, and empty without time."""
    attributes: np.ndarray
    side: np.ndarray
    """Each group's, as -1 or 1, or 0 if there is only one."""
    pool: np.ndarray
    """The stubs as (node, slot in `neighbours`), a block for each group."""
    place: np.ndarray
    """Where each slot stands in `pool`."""
    block: np.ndarray
    """Each group's (start, length) in `pool`."""
    quota: np.ndarray
    """Stubs still due between groups."""
    floor: np.ndarray
    """See `Conditioning.floor`."""
    shortcut: np.ndarray
    """More of it for each group, whichever the chooser's is."""
    reached: np.ndarray
    """Nodes two hops from the active one, each once."""
    near: np.ndarray
    """Those of them that are open."""
    wedges: np.ndarray
    """The open ones again, once for each path."""
    bridges: np.ndarray
    """Those that have had their turn, whose neighbours are three hops away."""
    peers: np.ndarray
    """How many of the active node's neighbours have each small degree budget."""
    cursor: np.ndarray
    total: np.ndarray
    random: np.ndarray


AnyGraph: TypeAlias = Any
"""`GraphArrays`, or another process's tuple with those of its fields that a function reads."""


class Scoring(NamedTuple):
    """All that scores a pair of nodes, besides the partial graph."""

    weights: np.ndarray
    """One for each of `features.Feature`, and then for each attribute."""
    query: np.ndarray
    key: np.ndarray
    """The encoder's term is query[u] . key[v]."""
    embedded_features: np.ndarray
    """The node features' term is content[u] . content[v]. It may have no columns."""


class Original(NamedTuple):
    """The observed graph, which the kernel reads only to keep from copying it."""

    indptr: np.ndarray
    indices: np.ndarray
    allowed: int
    """After this many copies, no further observed edge is made."""

    @classmethod
    def of(cls, graph: Graph, allowed: int) -> "Original":
        adjacency = graph.adjacency().sorted_indices()
        indptr, indices = adjacency.indptr.astype(np.int32), adjacency.indices.astype(np.int32)
        return cls(read_only(indptr), read_only(indices), allowed)


def read_only(array: np.ndarray) -> np.ndarray:
    """Arrays from Ray's object store are read-only. If all are, the kernel is compiled once."""
    view = array.view()
    view.flags.writeable = False
    return view


NO_ORIGINAL = Original(read_only(np.zeros(0, np.int32)), read_only(np.zeros(0, np.int32)), 0)


def _cache_lines(n: int) -> np.ndarray:
    """Zeros of shape (n, 16), placed so that no row lies across two cache lines."""
    memory = np.zeros(16 * (n + 1), np.int32)
    first = -memory.ctypes.data % 64 // 4
    return memory[first : first + 16 * n].reshape(n, 16)


def empty_graph(conditioning: Conditioning, rng: np.random.Generator) -> GraphArrays:
    """The given nodes, with no edges yet."""
    n, degree = conditioning.n, conditioning.degree
    capacity = degree + SPARE_SLOTS
    start, slots = np.cumsum(capacity) - capacity, int(capacity.sum())
    node = _cache_lines(n)
    columns = {START: start, OPEN: degree, BUDGET: degree, STUBS: degree, GROUP: conditioning.group}
    columns |= {
        TARGET_SIZE: conditioning.target_size,
        ENCLOSED: conditioning.clustering == 1,
        PARENT: np.arange(n),
    }
    for column, values in columns.items():
        node[:, column] = values
    node[:, SIZE], node[:, BESIDE], node[:, ORIGINAL] = 1, -1, -1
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
    if len(due):  # Stubs come on offer with their period, and nobody has a single turn.
        offered, node[:, OPEN], node[:, ENCLOSED], node[:, DONE] = 0 * length, 0, 0, 1

    cursor, total = np.zeros(15, np.int64), np.zeros(8)
    cursor[ACTIVE], cursor[HOST], total[LARGEST] = -1, -1, 1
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
