"""A table of edges as a graph."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from graphopt.common.errors import notice
from graphopt.graph_data.graph import Graph, id_array
from graphopt.graph_data.io.table_layouts import SOURCES, TARGETS, are_numbers, tidied, with_header
from graphopt.graph_data.io.tables import Table, read_table

TWO_SIDED = re.compile(r"%\s*bip\b")
"""How KONECT marks a file whose two columns are numbered apart."""


def read_edges(path: Path, nodes: Graph | None = None) -> Graph:
    """Read an edge table, among the given nodes or else those that it names."""
    return graph_of_table(tidied(read_table(path, SOURCES + TARGETS)), nodes)


def read_pairs(path: Path) -> tuple[Table, np.ndarray]:
    """Read pairs of a known graph's nodes: the table, and its ids, shape (rows, 2)."""
    table = tidied(read_table(path, SOURCES + TARGETS), is_graph_file=False)
    return table, edge_ends(table)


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


def graph_of_table(table: Table, nodes: Graph | None = None) -> Graph:
    table = with_header(table)
    ends = edge_ends(table)
    if table.header is None:
        _check_first_edge(table, ends)
    if nodes is None:
        numbers, ids = pd.factorize(_with_sides(table, ends).ravel())
        graph = Graph.from_pairs(id_array(ids), numbers)
    else:
        numbers = nodes.find(ends.ravel())
        if (numbers < 0).any():
            at = int(numbers.argmin())
            raise table.error(at // 2, f"{ends.flat[at]!r} is not in the node table. Add it there.")
        joined = Graph.from_pairs(nodes.ids, numbers)
        graph = replace(nodes, edges=joined.edges).noting(joined.dropped)
    return graph.noting(table.dropped | {"other columns, such as weights": table.width - 2})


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
    if not any(map(TWO_SIDED.match, table.comments)) or set(ends[:, 0]).isdisjoint(ends[:, 1]):
        return ends
    notice(f"{table.path} numbers its two sides apart, so its ids were read as L1, R1 and so on.")
    return np.array(["L", "R"], dtype=object) + ends
