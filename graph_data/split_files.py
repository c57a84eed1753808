"""Pairs and ready-made splits as users give them, checked against the graph."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from graph_data.convert import as_graph, kind_of
from graph_data.edge_tables import SOURCES, TARGETS, read_pairs
from graph_data.errors import InputError
from graph_data.folders import find_file, read_edges, read_nodes
from graph_data.graph import Graph, id_array, simple_edges
from graph_data.splits import LinkSplit, among, sample_non_edges
from graph_data.tables import column_key

YES, NO = {"1", "1.0", "true", "yes"}, {"0", "0.0", "-1", "false", "no"}


@dataclass(frozen=True, eq=False)
class NamedPairs:
    """Pairs in the user's ids, in the order given."""

    ids: np.ndarray
    """Objects, shape (rows, 2)."""
    others: np.ndarray
    """The table's remaining columns."""
    error: Callable[[int, str], InputError]
    """Makes an error that says where a row stands."""
    lacks_header: bool = False

    def check_first_row(self, graph: Graph) -> None:
        """Refuse a first row of two unknown names, which may be a header of the user's own."""
        if self.lacks_header and (graph.find(self.ids[0]) < 0).all():
            source, target = self.ids[0]
            remedy = "If this is a header, name the columns source and target; if not, add one."
            raise self.error(0, f"the graph has no node {source!r} or {target!r}. {remedy}")

    def numbers(self, graph: Graph, remedy: str) -> np.ndarray:
        """The pairs as node numbers. An unknown id is an error that names it."""
        self.check_first_row(graph)
        found = graph.find(self.ids.ravel())
        if (found < 0).any():
            at = int(found.argmin())
            raise self.error(at // 2, f"the graph has no node {self.ids.flat[at]!r}. {remedy}")
        return found.reshape(-1, 2)


def named_pairs(data: Any) -> NamedPairs:
    """Read pairs from a table's path, a data frame, a graph or any sequence of two ids."""
    if isinstance(data, str | os.PathLike):
        table, ids = read_pairs(Path(data), queries=True)
        others = np.delete(table.cells, _ends(table.header), axis=1)
        return NamedPairs(ids, others, table.error, lacks_header=table.header is None)
    if isinstance(data, nx.Graph):
        data = data.edges()
    elif kind_of(data) in ("pyg", "scipy"):
        data = as_graph(data).edges
    if isinstance(data, pd.DataFrame):
        cells, ends = data.to_numpy(object), _ends(list(data.columns))
    else:
        rows = data.tolist() if hasattr(data, "tolist") else list(data)
        if not all(isinstance(row, list | tuple) and len(row) == 2 for row in rows):
            raise InputError("Give pairs as rows of two ids, such as [('a', 'b'), ('a', 'c')].")
        cells, ends = id_array(name for row in rows for name in row).reshape(-1, 2), [0, 1]
    if cells.shape[1] < 2:
        raise InputError("A data frame of pairs needs two columns, source and target.")

    def error(row: int, message: str) -> InputError:
        return InputError(f"Pair {row + 1}: {message}")

    return NamedPairs(cells[:, ends], np.delete(cells, ends, axis=1), error)


def _ends(header: list[str] | None) -> list[int]:
    keys = [column_key(name) for name in header or []]
    named = [[keys.index(key) for key in names if key in keys] for names in (SOURCES, TARGETS)]
    return [found[0] for found in named] if all(named) else [0, 1]


def read_split_folder(data: Any) -> tuple[Graph, Path | None]:
    """The known graph, and the test table if `data` is a folder with train.tsv and test.tsv.

    The known edges are then those of train.tsv and valid.tsv.
    """
    folder = Path(data) if isinstance(data, str | os.PathLike) else None
    if folder is None or not folder.is_dir():
        return as_graph(data), None
    train, valid, test = (find_file(folder, name) for name in ("train", "valid", "test"))
    if train is None or (test is None and find_file(folder, "edges")):
        return as_graph(data), test
    graph = read_edges(train, read_nodes(folder))
    if valid is not None:
        graph, pairs, is_edge = _placed(graph, named_pairs(valid), _lists_nodes(folder))
        graph = replace(
            graph, edges=simple_edges(np.vstack([graph.edges, pairs[is_edge]]), graph.n)
        )
    return graph, test


def own_split(graph: Graph, test: Any, seed: int, data: Any = None) -> LinkSplit:
    """Check a user's test pairs against the known graph, which was read from `data`.

    A column of ones and zeros tells edges from non-edges. Without one, all rows are edges, and
    as many non-edges are drawn. A node that only the test names joins the graph without edges,
    unless the nodes have a table or features of their own.
    """
    given = named_pairs(test)
    graph, pairs, is_edge = _placed(graph, given, _lists_nodes(data))

    def refuse(rows: np.ndarray, problem: str) -> None:
        if rows.any():
            row, count = int(rows.argmax()), int(rows.sum())
            source, target = given.ids[row]
            more = f" So are {count - 1:,} more." if count > 1 else ""
            remedy = "Remove the overlap, or the scores would mean nothing."
            raise given.error(row, f"{source!r} - {target!r} is {problem}.{more} {remedy}")

    held_out, non_edges = (simple_edges(pairs[rows], graph.n) for rows in (is_edge, ~is_edge))
    refuse(among(pairs, graph.edges, graph.n), "also among the training edges")
    refuse(~is_edge & among(pairs, held_out, graph.n), "listed both as an edge and as a non-edge")
    if len(held_out) == 0:
        raise InputError("The test pairs hold no edge between two different nodes. Add some.")
    unused = len(pairs) - len(held_out) - len(non_edges)
    if len(non_edges) == 0:
        whole = graph.with_edges(np.vstack([graph.edges, held_out]))
        non_edges = sample_non_edges(whole, len(held_out), np.random.default_rng(seed))
    graph = graph.noting({"repeated or self-loop test pairs": unused})
    return LinkSplit(graph, held_out, non_edges)


def _lists_nodes(data: Any) -> bool:
    is_folder = isinstance(data, str | os.PathLike) and Path(data).is_dir()
    return is_folder and find_file(Path(data), "nodes") is not None


def _placed(graph: Graph, given: NamedPairs, closed: bool) -> tuple[Graph, np.ndarray, np.ndarray]:
    """The graph with any new nodes, the pairs' numbers in it, and which of them are edges."""
    given.check_first_row(graph)
    names = given.ids.ravel()
    new = pd.unique(names[graph.find(names) < 0])
    if len(new) and not closed and graph.features is None:
        graph = Graph(id_array([*graph.ids, *new]), graph.edges, dropped=graph.dropped)
    pairs = given.numbers(graph, "Add it to the nodes, or delete the pair.")
    for column in given.others.T:
        words = pd.Series(column).astype(str).str.lower()
        if words.isin(YES | NO).all() and words.isin(NO).any():
            return graph, pairs, words.isin(YES).to_numpy()
    return graph, pairs, np.ones(len(pairs), bool)
