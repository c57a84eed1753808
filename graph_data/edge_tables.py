"""Which columns of a table are an edge's two ends."""

from pathlib import Path

import numpy as np
import pandas as pd

from graph_data.tables import Table, read_table

SOURCES = ("source", "src", "from", "node1", "id1", "fromnodeid", "sourceid")
TARGETS = ("target", "dst", "to", "node2", "id2", "tonodeid", "targetid", "destination")


def read_pairs(path: Path, queries: bool = False) -> tuple[Table, np.ndarray]:
    """Read an edge table, and return it with its (source, target) ids, shape (rows, 2).

    With `queries` the ids come from a known graph, so a first row of names needs no second look.
    """
    return edge_ends(read_table(path, SOURCES + TARGETS), queries)


def edge_ends(table: Table, queries: bool = False) -> tuple[Table, np.ndarray]:
    if table.cells.shape[1] < 2:
        raise table.error(
            0, "only one column. An edge needs a source and a target, separated by a tab or comma."
        )
    if table.header is None:
        table = _settle_first_row(table, queries)
    source, target = table.find(*SOURCES), table.find(*TARGETS)
    if source is None or target is None:
        source, target = 0, 1
    return table, np.stack([table.filled(source, "source"), table.filled(target, "target")], 1)


def _settle_first_row(table: Table, queries: bool) -> Table:
    """Decide whether a first row with no known column name is a header or an edge."""
    first, rest = table.cells[0, :2], table.cells[1:, :2]
    if not all(first):
        raise table.error(
            0, "this is not an edge. If it is a title, delete it or add the header source,target."
        )
    if len(rest) == 0 or any((rest == name).any() for name in first) or _are_numbers(first).any():
        return table
    if _are_numbers(rest.ravel()).all():
        return table.first_row_as_header()
    if queries:
        return table
    raise table.error(
        0,
        f"{first[0]!r} and {first[1]!r} occur nowhere else, so this may be a header or an edge. "
        "Put the header source,target above the edges, or name the columns with --columns.",
    )


def _are_numbers(cells: np.ndarray) -> np.ndarray:
    return pd.Series(cells).str.fullmatch(r"[-+]?\d+(\.\d*)?").to_numpy(bool)
