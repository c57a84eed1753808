"""A table of edges as a graph."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from graphopt.common.errors import notice
from graphopt.graph_data.edge_rows import EdgeRows
from graphopt.graph_data.graph import SIDE_LETTERS, Graph, id_array
from graphopt.graph_data.io.edge_columns import flagged_columns, read_times, read_weights
from graphopt.graph_data.io.flags import NO_FLAGS, Flags
from graphopt.graph_data.io.table_layouts import (
    FEWEST_ROWS,
    ITEMS,
    SOURCES,
    TARGETS,
    USERS,
    are_numbers,
    tidied,
    with_header,
)
from graphopt.graph_data.io.tables import Table, read_table

TWO_SIDED = re.compile(r"%\s*bip\b")
"""How KONECT marks a file whose two columns are numbered apart."""


def read_edges(path: Path, nodes: Graph | None = None) -> Graph:
    """Read an edge table, among the given nodes or else those that it names."""
    return graph_of_table(tidied(read_table(path, SOURCES + TARGETS)), nodes)


def read_pairs(path: Path, flags: Flags = NO_FLAGS) -> tuple[Table, np.ndarray]:
    """Read pairs of a known graph's nodes: the table, and its ids, shape (rows, 2)."""
    table = tidied(read_table(path, SOURCES + TARGETS + flags.column_names), is_graph_file=False)
    return table, edge_ends(ends_table(table, flags))


def end_columns(table: Table) -> list[int]:
    source, target = table.find(*SOURCES), table.find(*TARGETS)
    return [0, 1] if source is None or target is None else [source, target]


def edge_ends(table: Table) -> np.ndarray:
    if table.width < 2:
        raise table.error(
            0, "only one column. An edge needs a source and a target, separated by a tab or comma."
        )
    if table.header is None and not all(table.cells[0, :2]):
        raise table.error(
            0, "this is not an edge. If it is a title, delete it or add the header source,target."
        )
    source, target = end_columns(table)
    return np.stack([table.filled(source, "source"), table.filled(target, "target")], axis=1)


def ends_table(table: Table, flags: Flags) -> Table:
    """Less its columns of weights and times."""
    flagged = flagged_columns(table, flags).values()
    others = [column for column in range(table.width) if column not in flagged]
    return table.columns(others) if flagged else table


def graph_of_table(table: Table, nodes: Graph | None = None, flags: Flags = NO_FLAGS) -> Graph:
    table = with_header(table)
    rest = ends_table(table, flags)
    ends = edge_ends(rest)
    if table.header is None:
        _check_first_edge(table, ends)
    if nodes is None:
        nodes, pairs = _two_sides(ends) if flags.bipartite else _one_side(_with_sides(rest, ends))
    elif (pairs := nodes.find_pairs(ends)).min() < 0:
        at = int(pairs.argmin())
        raise table.error(at // 2, f"{ends.flat[at]!r} is not in the node table. Add it there.")
    graph = nodes.joined(edge_rows(table, pairs, flags))
    return graph.noting(table.dropped | {"other columns, such as weights": rest.width - 2})


def edge_rows(table: Table, pairs: np.ndarray, flags: Flags) -> EdgeRows:
    columns = flagged_columns(table, flags)
    weight = read_weights(table, columns.get("weight")) if "weight" in flags.flagged else None
    time, dated = read_times(table, columns["time"]) if "time" in columns else (None, False)
    return EdgeRows(pairs, bool(flags.directed), weight, time, dated)


def _one_side(ends: np.ndarray) -> tuple[Graph, np.ndarray]:
    numbers, ids = pd.factorize(ends.ravel())
    return Graph(id_array(ids), np.empty((0, 2), np.int64)), numbers.reshape(-1, 2)


def _two_sides(ends: np.ndarray) -> tuple[Graph, np.ndarray]:
    (sources, first), (targets, second) = (pd.factorize(column) for column in ends.T)
    nodes = Graph(id_array([*first, *second]), np.empty((0, 2), np.int64), first_side=len(first))
    return nodes, np.stack([sources, len(first) + targets], axis=1)


def _check_first_edge(table: Table, ends: np.ndarray) -> None:
    first, rest = ends[0], ends[1:]
    if len(rest) and not are_numbers(first).any() and not any((rest == n).any() for n in first):
        raise table.error(
            0,
            f"{first[0]!r} and {first[1]!r} occur nowhere else, so this may be a header or an "
            "edge. If it is a header, name the two columns source and target, or give their names "
            "with --columns. If not, put the header source,target above it.",
        )


def _with_sides(table: Table, ends: np.ndarray) -> np.ndarray:
    """Without `--bipartite`, point out a table that seems to have two sides."""
    is_marked = any(map(TWO_SIDED.match, table.comments))
    is_named = None not in (table.find(*USERS), table.find(*ITEMS))
    are_apart = set(ends[:, 0]).isdisjoint(ends[:, 1])
    if is_marked or is_named or (are_apart and len(ends) >= FEWEST_ROWS):
        notice(
            f"The two columns of {table.path or 'the table'} may be two kinds of node. To keep "
            "them apart, add --bipartite."
        )
    if not is_marked or are_apart:
        return ends
    notice(f"{table.path} numbers its two sides apart, so its ids were read as L1, R1 and so on.")
    return np.array(SIDE_LETTERS, dtype=object) + ends
