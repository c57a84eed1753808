"""The graph type: simple, undirected, and aware of the user's own node ids."""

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

Features: TypeAlias = sp.csr_array | np.ndarray


def id_array(ids: Iterable[Hashable]) -> np.ndarray:
    """Hold ids as Python objects, one to a cell even if they are tuples."""
    return np.fromiter(ids, dtype=object)


def pair_keys(pairs: np.ndarray, n: int) -> np.ndarray:
    """Number each pair of nodes, the same either way round."""
    pairs = pairs.astype(np.int64, copy=False)
    return np.minimum(pairs[:, 0], pairs[:, 1]) * n + np.maximum(pairs[:, 0], pairs[:, 1])


def distinct(keys: np.ndarray) -> np.ndarray:
    """`np.unique`, which for millions of whole numbers is many times slower than sorting."""
    keys = np.sort(keys)
    return keys[np.diff(keys, prepend=keys[:1] - 1) > 0]


def simple_edges(pairs: np.ndarray, n: int) -> np.ndarray:
    """Sorted, distinct edges with the smaller node first and no self-loops."""
    keys = distinct(pair_keys(pairs[pairs[:, 0] != pairs[:, 1]], n))
    return np.stack(np.divmod(keys, max(n, 1)), axis=1)


@dataclass(frozen=True, eq=False)
class Graph:
    """A simple undirected graph on nodes 0 to n - 1."""

    ids: np.ndarray
    """The user's name for each node: objects, shape (n,)."""
    edges: np.ndarray
    """As `simple_edges` returns them: int64, shape (m, 2)."""
    features: Features | None = None
    """One row for each node, as given."""
    labels: np.ndarray | None = None
    """Text for each node, empty where unknown."""
    split: np.ndarray | None = None
    """`train`, `val`, `test` or empty for each node."""
    dropped: dict[str, int] = field(default_factory=dict)
    """What the input held that this graph does not, and how many of each."""
    member: np.ndarray | None = None
    """In a collection, which of its graphs each node is in, rising from 0. Like PyG's `batch`."""
    files: tuple[Path, ...] = ()
    """The file that `graphopt.read` took it from."""

    @classmethod
    def from_pairs(cls, ids: np.ndarray, pairs: np.ndarray) -> "Graph":
        """Build a graph from any pairs of node numbers, counting those that it cannot keep."""
        n = len(ids)
        pairs = np.asarray(pairs, dtype=np.int64).reshape(-1, 2)
        edges = simple_edges(pairs, n)
        links = pairs[pairs[:, 0] != pairs[:, 1]]
        directed = len(distinct(links[:, 0] * n + links[:, 1]))
        dropped = {
            "self-loops": len(pairs) - len(links),
            "repeated edges": len(links) - directed,
            "edges also listed in the other direction": directed - len(edges),
        }
        return cls(ids, edges).noting(dropped)

    @classmethod
    def numbered(cls, n: int, pairs: np.ndarray) -> "Graph":
        """Build a graph whose ids are the numbers 0 to n - 1."""
        return cls(id_array(range(n)), simple_edges(pairs, n))

    @classmethod
    def collection(cls, graphs: Sequence["Graph"]) -> "Graph":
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
        """The graphs of a collection, or else this one alone."""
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
        return len(self.ids)

    @property
    def m(self) -> int:
        return len(self.edges)

    @cached_property
    def degrees(self) -> np.ndarray:
        return np.bincount(self.edges.ravel(), minlength=self.n)

    def names(self) -> dict[str, np.ndarray]:
        """The user's names, by what they name."""
        return {"nodes": self.ids}

    def sizes(self) -> dict[str, int]:
        graphs = {} if self.member is None else {"graphs": int(self.member[-1]) + 1}
        return {**graphs, "nodes": self.n, "edges": self.m}

    def frame(self, pairs: np.ndarray | None = None) -> pd.DataFrame:
        """The edges, or other pairs, in the user's ids."""
        ends = self.ids[self.edges if pairs is None else pairs]
        return pd.DataFrame(ends, columns=["source", "target"], dtype=object)

    def adjacency(self) -> sp.csr_array:
        """The symmetric 0/1 matrix in float32, with sorted indices."""
        rows, columns = np.concatenate([self.edges, self.edges[:, ::-1]]).T.astype(np.int32)
        return sp.csr_array((np.ones(len(rows), np.float32), (rows, columns)), (self.n, self.n))

    def with_edges(self, pairs: np.ndarray) -> "Graph":
        """The same nodes, with their features and labels, joined by other edges."""
        return replace(self, edges=simple_edges(pairs, self.n), dropped={})

    def noting(self, dropped: dict[str, int]) -> "Graph":
        """The same graph, with more on its record of what was dropped."""
        return replace(self, dropped=self.dropped | {k: int(v) for k, v in dropped.items() if v})

    def find(self, ids: Iterable[Hashable]) -> np.ndarray:
        """The number of each id, or -1 if there is no such node. 7 finds "7", and the reverse."""
        numbers = self._numbers
        return np.fromiter((numbers.get(i, numbers.get(str(i), -1)) for i in ids), np.int64)

    def index_of(self, ids: Iterable[Hashable]) -> np.ndarray:
        """The number of each id. An unknown id is an error that names it."""
        wanted = list(ids)
        found = self.find(wanted)
        if (found < 0).any():
            raise InputError(f"The graph has no node {wanted[int(found.argmin())]!r}.")
        return found

    @cached_property
    def _numbers(self) -> dict[Hashable, int]:
        as_text: dict[Hashable, int] = {str(name): i for i, name in enumerate(self.ids)}
        return as_text | {name: i for i, name in enumerate(self.ids)}
