"""The graph type, with its node ids, features and attributes, and its edge data."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd
import scipy.sparse as sp

from graphopt.common.errors import InputError
from graphopt.graph_data.edge_rows import EdgeRows

Features: TypeAlias = sp.csr_array | np.ndarray
NO_EDGES = np.empty((0, 2), np.int64)
SIDES, SIDE_LETTERS = ("source", "target"), ("L", "R")


def id_array(ids: Iterable[Hashable]) -> np.ndarray:
    """Return `ids` as a one-dimensional object array, even if they are tuples."""
    return np.fromiter(ids, dtype=object)


def pair_keys(pairs: np.ndarray, n: int) -> np.ndarray:
    """Return one int64 key for each of `pairs` among `n` nodes. (u, v) and (v, u) share a key."""
    pairs = pairs.astype(np.int64, copy=False)
    return np.minimum(pairs[:, 0], pairs[:, 1]) * n + np.maximum(pairs[:, 0], pairs[:, 1])


def distinct(keys: np.ndarray) -> np.ndarray:
    """Return the sorted unique `keys`, many times faster than `np.unique` on millions of them."""
    keys = np.sort(keys)
    return keys[np.diff(keys, prepend=keys[:1] - 1) > 0]


def simple_edges(pairs: np.ndarray, n: int) -> np.ndarray:
    """Return `pairs` of `n` nodes sorted, smaller node first, without repeats or self-loops.

    Examples:
        >>> simple_edges(np.array([[2, 1], [1, 1], [1, 2], [0, 2]]), 3).tolist()
        [[0, 2], [1, 2]]
    """
    keys = distinct(pair_keys(pairs[pairs[:, 0] != pairs[:, 1]], n))
    return np.stack(np.divmod(keys, max(n, 1)), axis=1)


@dataclass(frozen=True, eq=False)
class Graph:
    """An immutable graph on the nodes 0 to n - 1.

    `edges` is always simple and undirected. Directions, weights and times are in `rows`.
    """

    ids: np.ndarray
    """The user's id of each node, as objects, shape (n,)."""
    edges: np.ndarray
    """Node indices as `simple_edges` returns them: int64, shape (m, 2)."""
    features: Features | None = None
    """The feature matrix as it was given, shape (n, features)."""
    labels: np.ndarray | None = None
    """Each node's class label as text, empty where unknown."""
    split: np.ndarray | None = None
    """`train`, `val`, `test` or empty for each node."""
    dropped: dict[str, int] = field(default_factory=dict)
    """Counts of what was dropped from the input, by description, such as `self-loops`."""
    member: np.ndarray | None = None
    """In a collection, the index of each node's graph, in ascending order, like PyG's `batch`."""
    files: tuple[Path, ...] = ()
    """The file that `graphopt.read` read it from."""
    attributes: pd.DataFrame | None = None
    """The node table's other columns, with empty cells where unknown."""
    rows: EdgeRows | None = None
    """The edges with their directions, weights or times, if any. Only timed rows may repeat."""
    first_side: int = 0
    """The number of sources in a bipartite graph, or 0. They come first. Sides may share ids."""
    origin: np.ndarray | None = None
    """In a sample with new ids, the observed node that each is modelled on. It is never saved."""

    flagged: dict[str, str] = field(default_factory=dict)
    """The user's names for the `source`, `target`, `weight` and `time` columns, where given."""

    @classmethod
    def from_pairs(cls, ids: np.ndarray, pairs: np.ndarray) -> "Graph":
        """Build a graph on `ids` from index `pairs`, counting dropped self-loops and repeats."""
        pairs = np.asarray(pairs, dtype=np.int64).reshape(-1, 2)
        return cls(ids, pairs[:0]).with_input_rows(EdgeRows(pairs))

    @classmethod
    def numbered(cls, n: int, pairs: np.ndarray) -> "Graph":
        """Build a graph from `pairs`, with the integers 0 to `n` - 1 as ids."""
        return cls(id_array(range(n)), simple_edges(pairs, n))

    @classmethod
    def collection(cls, graphs: Sequence["Graph"]) -> "Graph":
        """Return the disjoint union of `graphs`, with only their edges and `member`."""
        if len(graphs) == 1:
            return graphs[0]
        sizes = [graph.n for graph in graphs]
        starts = np.cumsum([0, *sizes])
        edges = np.vstack(
            [graph.edges + start for graph, start in zip(graphs, starts, strict=False)]
        )
        dropped = sum((Counter(graph.dropped) for graph in graphs), Counter[str]())
        member = np.repeat(np.arange(len(graphs)), sizes)
        return cls(id_array(range(starts[-1])), edges, dropped=dict(dropped), member=member)

    def members(self) -> list["Graph"]:
        """Return the graphs of a collection, or a list of this graph alone."""
        if self.member is None:
            return [self]
        starts = np.searchsorted(self.member, np.arange(self.member[-1] + 2))
        parts = np.split(self.edges, np.searchsorted(self.edges[:, 0], starts[1:-1]))
        return [
            Graph(id_array(range(last - first)), edges - first)
            for (first, last), edges in zip(pairwise(starts), parts, strict=True)
        ]

    @property
    def n(self) -> int:
        """The number of nodes."""
        return len(self.ids)

    @property
    def m(self) -> int:
        """The number of distinct undirected edges."""
        return len(self.edges)

    @cached_property
    def degrees(self) -> np.ndarray:
        """Each node's number of neighbours, ignoring directions."""
        return np.bincount(self.edges.ravel(), minlength=self.n)

    def names(self) -> dict[str, np.ndarray]:
        """Return the ids under the key `nodes`, to match `KnowledgeGraph.names`."""
        return {"nodes": self.ids}

    def sizes(self) -> dict[str, int]:
        """Count the nodes and edges, the graphs of a collection, and the events if pairs recur."""
        graphs = {} if self.member is None else {"graphs": int(self.member[-1]) + 1}
        events = {"events": len(self.written)} if len(self.written) > len(self.links) else {}
        return {**graphs, "nodes": self.n, "edges": len(self.links), **events}

    @property
    def is_directed(self) -> bool:
        """Whether the edges have directions."""
        return self.rows is not None and self.rows.directed

    @property
    def is_weighted(self) -> bool:
        """Whether the edges have weights."""
        return self.rows is not None and self.rows.weight is not None

    @property
    def is_timed(self) -> bool:
        """Whether the edges have times."""
        return self.rows is not None and self.rows.time is not None

    @cached_property
    def is_log(self) -> bool:
        """Whether each row is an event, as with `--time` but without `--weight count`."""
        return self.rows is not None and self.rows.are_events

    @property
    def is_bipartite(self) -> bool:
        """Whether the nodes are divided into sources and targets."""
        return self.first_side > 0

    @property
    def is_ordered(self) -> bool:
        """Whether it matters which node of a pair comes first."""
        return self.is_directed or self.is_bipartite

    @cached_property
    def side(self) -> np.ndarray:
        """For each node, 1 if it is a target in a bipartite graph, or else 0."""
        return (np.arange(self.n) >= (self.first_side or self.n)).astype(np.int64)

    @cached_property
    def links(self) -> EdgeRows:
        """One row per edge, or per direction if directed, with its first time and total weight."""
        if self.rows is None:
            return EdgeRows(self.edges)
        return self.rows.merged() if self.is_timed else self.rows

    @property
    def written(self) -> EdgeRows:
        """The rows that a file of the graph holds: a log's events, or else the links."""
        return self.rows if self.rows and self.is_log else self.links

    def keys_of(self, pairs: np.ndarray) -> np.ndarray:
        """Return an integer key per pair. Reversed pairs share a key unless `is_ordered`."""
        return pairs.astype(np.int64) @ [self.n, 1] if self.is_ordered else pair_keys(pairs, self.n)

    @cached_property
    def link_keys(self) -> np.ndarray:
        """The sorted `keys_of` the links."""
        return np.sort(self.keys_of(self.links.pairs))

    def edge_numbers(self, pairs: np.ndarray) -> np.ndarray:
        """Return the index in `edges` of each of `pairs`, which must all be edges."""
        return np.searchsorted(pair_keys(self.edges, self.n), pair_keys(pairs, self.n))

    def edges_in_order(self) -> np.ndarray:
        """Return the edges in the order in which they formed, if they have times."""
        if not self.is_timed:
            return self.edges
        return self.edges[pd.unique(self.edge_numbers(self.links.pairs))]

    def node_columns(self) -> pd.DataFrame:
        """Return the label and the other attributes as one data frame."""
        labels = {} if self.labels is None else {"label": self.labels}
        columns = pd.DataFrame(labels, range(self.n), dtype=object)
        return columns if self.attributes is None else columns.join(self.attributes)

    def frame(self, pairs: np.ndarray | EdgeRows | None = None) -> pd.DataFrame:
        """Return the edges, or the given `pairs`, as a data frame in the user's ids."""
        rows = EdgeRows(pairs) if isinstance(pairs, np.ndarray) else pairs or self.written
        ends = pd.DataFrame(self.ids[rows.pairs], columns=["source", "target"], dtype=object)
        return pd.concat([ends, pd.DataFrame(rows.columns())], axis=1)

    def adjacency(self) -> sp.csr_array:
        """Return the symmetric 0/1 adjacency matrix in float32, with sorted indices."""
        rows, columns = np.concatenate([self.edges, self.edges[:, ::-1]]).T.astype(np.int32)
        return sp.csr_array((np.ones(len(rows), np.float32), (rows, columns)), (self.n, self.n))

    def with_edges(self, pairs: np.ndarray) -> "Graph":
        """Return the same nodes and node data, with `pairs` as undirected, unweighted edges."""
        return replace(self, edges=simple_edges(pairs, self.n), rows=None, dropped={})

    def with_rows(self, rows: EdgeRows) -> "Graph":
        """Return the same nodes with `rows` as edges. Repeats without times are merged."""
        graph, rows = self.with_edges(rows.pairs), rows.with_pairs(rows.pairs)
        if rows.time is not None:
            return replace(graph, rows=rows.in_order())
        is_plain = not rows.directed and rows.weight is None
        return graph if is_plain else replace(graph, rows=rows.merged())

    def with_input_rows(self, rows: EdgeRows) -> "Graph":
        """Like `with_rows`, but drop self-loops, and count everything that is lost in `dropped`."""
        kept = rows.take(np.flatnonzero(rows.pairs[:, 0] != rows.pairs[:, 1]))
        graph = self.with_rows(kept)
        one_way = len(distinct(kept.pairs[:, 0] * self.n + kept.pairs[:, 1]))
        are_lost = not (graph.is_weighted or graph.is_timed)
        dropped = {
            "self-loops": len(rows) - len(kept),
            "repeated edges": (len(kept) - one_way) * are_lost,
        }
        both_ways = "edges also listed in the other direction" if are_lost else "directions of rows"
        dropped[both_ways] = (one_way - graph.m) * (not rows.directed)
        return graph.with_dropped(self.dropped | dropped)

    def with_node_data(self, source: "Graph", nodes: np.ndarray) -> "Graph":
        """Give node i the features, label, split and attributes of `nodes[i]` in `source`.

        An index of -1 gives the node empty values.
        """
        is_known, features, attributes = nodes >= 0, source.features, source.attributes
        labels, split = (
            None if cells is None else np.where(is_known, cells[nodes], "")
            for cells in (source.labels, source.split)
        )
        if features is not None:
            features = features[nodes]
            features = features if is_known.all() else sp.diags_array(is_known * 1.0) @ features
        if attributes is not None:
            attributes = attributes.reindex(nodes, fill_value="").reset_index(drop=True)
        return replace(self, features=features, labels=labels, split=split, attributes=attributes)

    def reordered(self, nodes: np.ndarray) -> "Graph":
        """Return the same graph, renumbered so that `nodes[i]` becomes node i."""
        origin = None if self.origin is None else self.origin[nodes]
        moved = replace(self.with_node_data(self, nodes), ids=self.ids[nodes], origin=origin)
        rows = self.rows or self.links
        return moved.with_rows(rows.with_pairs(np.argsort(nodes)[rows.pairs])).with_dropped(
            self.dropped
        )

    def with_nodes(self, ids: np.ndarray, side: np.ndarray | int = 0) -> "Graph":
        """Return the graph with `ids` added on `side`, as isolated nodes without data."""
        if not len(ids):
            return self
        side, old = np.broadcast_to(side, len(ids)), np.arange(self.n)
        more = replace(self, ids=np.concatenate([self.ids, ids]), origin=None)
        more = more.with_node_data(self, np.append(old, np.full(len(ids), -1)))
        if not self.is_bipartite:
            return more
        more = more.reordered(np.append(self.side, side).argsort(stable=True))
        return replace(more, first_side=self.first_side + int((side == 0).sum()))

    def with_dropped(self, dropped: dict[str, int]) -> "Graph":
        """Return the same graph, with the non-zero counts recorded in `dropped`."""
        return replace(self, dropped=self.dropped | {k: int(v) for k, v in dropped.items() if v})

    def find(self, ids: Iterable[Hashable], side: np.ndarray | int = 0) -> np.ndarray:
        """Return the index of each of `ids`, or -1 if it is unknown. The ids 7 and "7" match.

        In a bipartite graph, each id is looked up on its `side`.
        """
        wanted, sides = list(ids), self._numbers
        id_sides = np.broadcast_to(side * self.is_bipartite, len(wanted)).tolist()
        found = (
            sides[s].get(i, sides[s].get(str(i), -1)) for i, s in zip(wanted, id_sides, strict=True)
        )
        return np.fromiter(found, np.int64)

    def find_pairs(self, ends: np.ndarray) -> np.ndarray:
        """Apply `find` to rows of (source, target) ids."""
        return np.stack([self.find(ends[:, side], side) for side in (0, 1)], axis=1)

    def index_of(self, ids: Iterable[Hashable]) -> np.ndarray:
        """Return the index of each of `ids`. Raise InputError if one is unknown."""
        wanted = list(ids)
        found = self.find(wanted)
        if (found < 0).any():
            missing = wanted[int(found.argmin())]
            raise InputError(
                f"The graph has no node {missing!r}. Check its spelling and letter case."
            )
        return found

    @cached_property
    def _numbers(self) -> list[dict[Hashable, int]]:
        def by_id(nodes: range) -> dict[Hashable, int]:
            as_text: dict[Hashable, int] = {str(self.ids[i]): i for i in nodes}
            return as_text | {self.ids[i]: i for i in nodes}

        border = self.first_side or self.n
        return [by_id(range(border)), by_id(range(border, self.n))]
