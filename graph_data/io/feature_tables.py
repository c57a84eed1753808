"""A table of rows to classify: their ids, labels and split, and all other columns as features."""

from collections.abc import Sequence
from difflib import get_close_matches
from pathlib import Path

import numpy as np
import pandas as pd

from graphopt.common.errors import InputError
from graphopt.graph_data.graph import Graph, id_array
from graphopt.graph_data.io.feature_columns import Column, Reading, encode_frame
from graphopt.graph_data.io.node_tables import SPLIT_NAMES
from graphopt.graph_data.io.tables import TITLE_ROWS, Table, read_table
from graphopt.graph_data.io.text_rows import column_key

ID_COLUMNS = ("node", "id")
LABEL_COLUMNS = ("label", "class", "target")


def read_feature_table(path: Path, reading: Reading) -> tuple[Graph, list[Column]]:
    """Read a table as a graph without edges. Its ids are a `node` or `id` column, or 0, 1, ..."""
    label_names = [reading.label] if reading.label else LABEL_COLUMNS
    names = [column.name for column in reading.columns or ()] + [*label_names]
    table = _with_header(
        read_table(path, [*names, *ID_COLUMNS, "split"], sheet=reading.sheet), names
    )
    training = reading.columns is None
    label = label_column(table, label_names) if training else None
    split = table.find("split")
    index = 0 if table.header and not table.header[0] else None  # As pandas and R write theirs.
    node = table.find(*ID_COLUMNS)
    node = index if node is None else node
    ids = id_array(map(str, range(len(table.cells)))) if node is None else table.filled(node, "id")
    repeated = np.flatnonzero(pd.Index(ids).duplicated())
    if len(repeated):
        raise table.error(repeated[0], f"the id {ids[repeated[0]]!r} is used twice. Change one.")

    frame = pd.DataFrame(table.cells, columns=table.header, dtype=object)
    others = (index, node, label, split, None if reading.columns else table.find(*label_names))
    frame = frame.iloc[:, [i for i in range(frame.shape[1]) if i not in others]]
    features, columns = encode_frame(frame, reading, lambda row: f"{path}, line {table.lines[row]}")
    labels = None if label is None else table.cells[:, label]
    parts = None
    if split is not None and any(table.cells[:, split]):
        parts = id_array(SPLIT_NAMES.get(s.lower(), s.lower()) for s in table.cells[:, split])
    return Graph(ids, np.empty((0, 2), np.int64), features, labels, parts), columns


def _with_header(table: Table, names: Sequence[str]) -> Table:
    """Take as the header the first row with one of `names`, or else the very first."""
    if table.header is not None:
        return table
    keys = set(map(column_key, names))
    tops = table.cells[:TITLE_ROWS]
    at = next((i for i, row in enumerate(tops) if keys & set(map(column_key, row))), 0)
    if at + 1 == len(table.cells):
        raise InputError(f"{table.path} has no rows of data under its header.")
    return Table(table.path, list(table.cells[at]), table.cells[at + 1 :], table.lines[at + 1 :])


def label_column(table: Table, names: Sequence[str]) -> int:
    """The first of these columns that the table has. Having none is an error."""
    found, header = table.find(*names), table.header or []
    if found is not None:
        return found
    shown = ", ".join(header if len(header) <= 12 else [*header[:6], "...", *header[-5:]])
    close = get_close_matches(names[0], header, 1)
    hint = f"Did you mean --label {close[0]}?" if close else "Name it with --label COLUMN."
    raise InputError(f"{table.path} has no column {names[0]!r}; its header is {shown}. {hint}")
