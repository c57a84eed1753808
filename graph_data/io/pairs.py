"""Read the user's node pairs and ready-made link splits, and check them against the graph."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from graphopt.common.errors import InputError
from graphopt.graph_data.edge_rows import EdgeRows
from graphopt.graph_data.graph import Graph, id_array
from graphopt.graph_data.io.edge_columns import flagged_columns, read_weights
from graphopt.graph_data.io.edge_tables import edge_rows, end_columns, read_pairs
from graphopt.graph_data.io.flags import COUNT, NO_FLAGS, Flags
from graphopt.graph_data.io.notices import announce_skipped
from graphopt.graph_data.io.objects import from_object, kind_of
from graphopt.graph_data.io.table_layouts import ITEMS, TARGETS
from graphopt.graph_data.io.tables import Table, read_table
from graphopt.graph_data.splits.edges import LinkSplit, is_link, sample_non_edges

YES, NO = {"1", "1.0", "true", "yes"}, {"0", "0.0", "-1", "false", "no"}


@dataclass(frozen=True, eq=False)
class NamedPairs:
    """Pairs in the user's ids, in the order given."""

    ids: np.ndarray
    """Objects, shape (rows, 2)."""
    error: Callable[[int, str], InputError]
    """Builds an error from a row index and a message, adding the file and line."""
    table: Table | None = None

    def are_positive(self, graph: Graph) -> np.ndarray:
        """Return a mask of the rows whose weight is positive. All are, if there are no weights."""
        if graph.is_weighted and (table := self.table):
            name = graph.flagged.get("weight", "weight")
            for column in (table.find(name, "weight"), table.position(name)):
                if column is not None:
                    return read_weights(table, column) > 0
        return np.ones(len(self.ids), bool)

    def check_first_row(self, graph: Graph) -> None:
        """Reject a first row of two unknown ids, which may be an unrecognised header."""
        if self.table and self.table.header is None and (graph.find_pairs(self.ids[:1]) < 0).all():
            source, target = self.ids[0]
            remedy = (
                "If this is a header, rename the columns to source and target. If it is a pair, "
                "add the header source,target above it."
            )
            raise self.error(0, f"the graph has no node {source!r} or {target!r}. {remedy}")

    def known(self, graph: Graph) -> np.ndarray:
        """Return the pairs as node indices, skipping those with an unknown id, with a notice."""
        found = graph.find_pairs(self.ids)
        is_skipped = found.min(axis=1) < 0
        announce_skipped(self.ids[found < 0], is_skipped, "pairs")
        return found[~is_skipped]

    def numbers(self, graph: Graph, remedy: str) -> np.ndarray:
        """Return the pairs as node indices. An unknown id raises InputError, ending in `remedy`."""
        self.check_first_row(graph)
        found = graph.find_pairs(self.ids)
        if (found < 0).any():
            at = int(found.argmin())
            raise self.error(at // 2, f"the graph has no node {self.ids.flat[at]!r}. {remedy}")
        return found


def named_pairs(data: Any, flags: Flags = NO_FLAGS, ends: Sequence[str] = ()) -> NamedPairs:
    """Read pairs from `data`: a table's path, a data frame, a graph or a sequence of id pairs.

    `flags` and `ends` apply to a table, as in `read_pairs`.
    """
    if isinstance(data, str | os.PathLike) or (isinstance(data, pd.DataFrame) and len(data)):
        table, ids = read_pairs(data, flags, ends)
        return NamedPairs(ids, table.error, table)
    if isinstance(data, nx.Graph):
        data = data.edges()
    elif kind_of(data) != "networkx":
        data = [] if kind_of(data) == "frame" else from_object(data).links.pairs
    rows = data.tolist() if hasattr(data, "tolist") else list(data)
    if not all(isinstance(row, list | tuple) and len(row) == 2 for row in rows):
        raise InputError("Give pairs as rows of two ids, such as [('a', 'b'), ('a', 'c')].")
    ids = id_array(name for row in rows for name in row).reshape(-1, 2)
    return NamedPairs(ids, lambda row, text: InputError(f"Pair {row + 1}: {text}"))


def read_partners(data: Any, graph: Graph, skip_unknown: bool) -> np.ndarray:
    """Return the node indices of the candidate targets in `data`, a list or a table.

    A table's ids are in its column `node` or `target`, or else in its first. An unknown id raises
    InputError, unless `skip_unknown` is set.
    """
    names = ("node", "id", "candidate", *TARGETS, *ITEMS)
    is_table = isinstance(data, str | os.PathLike | pd.DataFrame)
    if not is_table and not len(data := id_array(data)):
        raise InputError("The list of candidates is empty. Name at least one.")
    table = read_table(data, names) if is_table else Table.of_frame(pd.DataFrame({"node": data}))
    ids = table.filled(table.find(*names) or 0, "candidate")
    found = graph.find(ids, side=1)
    if skip_unknown:
        announce_skipped(ids[found < 0], found < 0, "candidates")
    elif found.min() < 0:
        remedy = "Check its spelling, or add --skip-unknown. If it is a header, change it to node."
        raise table.error(
            row := int(found.argmin()), f"the graph has no node {ids[row]!r}. {remedy}"
        )
    return np.unique(found[found >= 0])


def with_valid_pairs(graph: Graph, valid: Path, closed: bool, flags: Flags) -> Graph:
    """Add the edges of a folder's valid.tsv to `graph`, since they are known edges too."""
    table, ids = read_pairs(valid, flags)
    if flags.weight is None and graph.is_weighted:
        flags = replace(flags, weight=COUNT if table.find("weight") is None else "weight")
    graph, pairs = _index_pairs(graph, NamedPairs(ids, table.error, table), closed)
    is_kept = _are_edges(table, flags) & (pairs[:, 0] != pairs[:, 1])
    more = edge_rows(table, pairs, flags).take(np.flatnonzero(is_kept))
    return graph.with_rows((graph.rows or graph.links).followed_by(more)).with_dropped(
        graph.dropped
    )


def split_from_test_pairs(
    graph: Graph, given: NamedPairs, seed: int, closed: bool = False
) -> LinkSplit:
    """Build a link split from the user's test pairs.

    A column of ones and zeros separates edges from non-edges. Without one, all rows are edges, and
    as many non-edges are sampled. An edge without a positive weight is left out.

    Args:
        graph: The training graph.
        given: The test pairs.
        seed: The seed for sampling non-edges.
        closed: Whether a node table fixes the nodes. If not, and there are no features, nodes that
            occur only in the test pairs are added as isolated nodes.

    Returns:
        The training graph, test edges and test non-edges.

    Raises:
        InputError: The pairs overlap the training edges, contradict each other or hold no edge.
    """
    graph, pairs = _index_pairs(graph, given, closed)
    is_edge = _are_edges(given.table) if given.table else np.ones(len(pairs), bool)

    def refuse(rows: np.ndarray, problem: str) -> None:
        if rows.any():
            row, count = int(rows.argmax()), int(rows.sum())
            source, target = given.ids[row]
            more = f" So are {count - 1:,} more." if count > 1 else ""
            remedy = "Remove the overlap, because it would make the test scores invalid."
            raise given.error(row, f"{source!r} - {target!r} is {problem}.{more} {remedy}")

    def only(rows: np.ndarray) -> Graph:
        return graph.with_rows(EdgeRows(rows[rows[:, 0] != rows[:, 1]], graph.is_directed))

    is_hit = is_edge & given.are_positive(graph)
    held_out, non_edges = (only(pairs[rows]).links.pairs for rows in (is_hit, ~is_edge))
    refuse(is_link(graph, pairs) & (not graph.is_timed), "also among the training edges")
    refuse(~is_edge & is_link(only(held_out), pairs), "listed both as an edge and as a non-edge")
    if len(held_out) == 0:
        raise InputError("The test pairs hold no edge between two different nodes. Add some.")
    unused = int(np.sum(is_hit | ~is_edge)) - len(held_out) - len(non_edges)
    if len(non_edges) == 0:
        whole = only(np.vstack([graph.links.pairs, held_out]))
        non_edges = sample_non_edges(whole, len(held_out), np.random.default_rng(seed))
    graph = graph.with_dropped({"repeated or self-loop test pairs": unused})
    return LinkSplit(graph, held_out, non_edges)


def _index_pairs(graph: Graph, given: NamedPairs, closed: bool) -> tuple[Graph, np.ndarray]:
    """Return the graph with any new nodes added, and the pairs as indices into it."""
    given.check_first_row(graph)
    is_new = graph.find_pairs(given.ids) < 0
    sides = [np.arange(2) == side for side in (0, 1)] if graph.is_bipartite else [np.array(True)]
    for side, is_there in enumerate(sides if not closed and graph.features is None else ()):
        graph = graph.with_nodes(pd.unique(given.ids[is_new & is_there]), side)
    return graph, given.numbers(graph, "Add it to the node table, or delete the pair.")


def _are_edges(table: Table, flags: Flags = NO_FLAGS) -> np.ndarray:
    """Return a mask of the edges, from the first unused column of ones and zeros."""
    used = [*end_columns(table, flags), *flagged_columns(table, flags).values()]
    for column in np.delete(table.cells, used, axis=1).T:
        words = pd.Series(column).astype(str).str.lower()
        if words.isin(YES | NO).all() and words.isin(NO).any():
            return np.asarray(words.isin(YES))
    return np.ones(len(table.cells), bool)
