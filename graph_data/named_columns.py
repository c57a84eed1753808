"""Read a table by the columns and the sheet that the user names."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from graph_data.edge_tables import SOURCES, TARGETS
from graph_data.errors import InputError
from graph_data.folders import graph_of_table
from graph_data.graph import Graph
from graph_data.tables import Table, read_table
from graph_data.triple_tables import COLUMNS, HEADS, RELATIONS, TAILS, is_triple_table, triple_cells


def read_columns(path: Path, columns: Sequence[str], sheet: str | None) -> Graph | pd.DataFrame:
    """Two columns give a graph, and three a frame of triples. With none, the table decides."""
    if len(columns) not in (0, 2, 3):
        raise InputError("Name two columns (source, target) or three (head, relation, tail).")
    names = [name for name in columns if not name.isdecimal()]
    table = read_table(path, names or SOURCES + TARGETS + HEADS + RELATIONS + TAILS, sheet=sheet)
    if columns:
        chosen = [_position(table, name) for name in columns]
        if len(set(chosen)) < len(chosen):
            raise InputError(f"A column is named twice in {', '.join(columns)}.")
        header = ["source", "target"] if len(chosen) == 2 else COLUMNS
        is_headed = table.header is not None or len(chosen) == 3
        table = replace(table, header=header if is_headed else None, cells=table.cells[:, chosen])
    if is_triple_table(table):
        return pd.DataFrame(np.asarray(triple_cells(table)), columns=COLUMNS, dtype=object)
    return graph_of_table(table)


def _position(table: Table, name: str) -> int:
    """A column by its name, or by its number from 1."""
    found, width = table.find(name), table.cells.shape[1]
    if found is None and name.isdecimal() and 1 <= int(name) <= width:
        return int(name) - 1
    if found is None:
        first = ", ".join(table.header or table.cells[0])
        raise InputError(f"{table.path} has no column {name!r}. Its first row is: {first}.")
    return found
