"""Read a table of rows to classify: ids, labels, split, and all other columns as features."""

from collections.abc import Sequence
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path

import numpy as np
import pandas as pd

from graphopt.common.errors import InputError, notice
from graphopt.graph_data.dates import Error
from graphopt.graph_data.graph import NO_EDGES, Graph, id_array
from graphopt.graph_data.io.feature_columns import (
    Column,
    ReadOptions,
    describe_columns,
    encode_as_before,
    position,
)
from graphopt.graph_data.io.tables import Table, read_table
from graphopt.graph_data.io.text_rows import column_key
from graphopt.graph_data.numbers import NUMBER, is_missing_value

ID_COLUMNS = ("node", "id")
LABEL_COLUMNS = ("label", "class", "target")
READ_BY_PANDAS = "Unnamed: 0"
"""The name that `pandas.read_csv` gives to a column of row names with no header."""


def read_feature_table(
    source: Path | pd.DataFrame, reading: ReadOptions
) -> tuple[Graph, list[Column], Error]:
    """Read a file or a data frame as a graph without edges.

    Args:
        source: The table.
        reading: Which column is the label, and how to encode the others.

    Returns:
        The rows, with their labels and split as they were written; the encoding of the columns;
        and a function that builds an error from a row index and a message.

    Raises:
        InputError: A column is missing, an id is used twice, or a cell cannot be read.
    """
    table = _read(source, reading)
    header, stored = table.header or [], {column.name for column in reading.columns or ()}
    # A column that was a feature in training stays one, whatever its name.
    node = replace(table, header=[name * (name not in stored) for name in header]).find(*ID_COLUMNS)
    if reading.columns is not None:
        features = encode_as_before(table, reading.columns, reading.fill_missing)
        return Graph(_ids(table, node), NO_EDGES, features), [*reading.columns], table.error

    label = _label(table, reading)
    node, split = (None if place == label else place for place in (node, table.find("split")))
    kept = [at for at in range(_index_width(table), table.width) if at not in (node, label, split)]
    others = {column_key(name) for place, name in enumerate(header) if place not in kept}
    typed = source.select_dtypes("category") if isinstance(source, pd.DataFrame) else ()
    names = [n for n in map(str, (*reading.categorical, *typed)) if column_key(n) not in others]
    features, columns = describe_columns(table.columns(kept), replace(reading, categorical=names))
    labels, parts = (None if place is None else table.cells[:, place] for place in (label, split))
    return Graph(_ids(table, node), NO_EDGES, features, labels, parts), columns, table.error


def _read(source: Path | pd.DataFrame, reading: ReadOptions) -> Table:
    if isinstance(source, pd.DataFrame):
        if reading.has_labels or reading.columns is not None:
            # Rows must align with y or the predictions. An index cell keeps blank rows in place.
            source = source.set_axis(source.index.astype(object))
        return read_table(source)
    names = [column.name for column in reading.columns or ()]
    names += [reading.label] if reading.label else LABEL_COLUMNS
    table = read_table(source, [*names, *ID_COLUMNS, "split"], reading.sheet).with_header_of(names)
    if table.header is None and len(table.cells) == 1:
        raise InputError(f"{table.path} has no rows of data under its header.")
    table = table if table.header else table.first_row_as_header()
    if table.width > 1 and is_missing_value(pd.Series(table.cells[0])).all():
        raise table.error(
            0, "this row has no values, so it may be a row of units. Delete the line."
        )
    return table


def _index_width(table: Table) -> int:
    """Return how many leading columns are an index rather than data."""
    header, levels = table.header or [], [] if table.index is None else table.index.names
    names = ["" if name is None else str(name) for name in levels]
    width = len(names) if header[: len(names)] == names else 0
    return width + any(name in ("", READ_BY_PANDAS) for name in header[width : width + 1])


def _ids(table: Table, node: int | None) -> np.ndarray:
    """Return the id column, or else the row names if they are distinct, or else 0, 1, ..."""
    if node is not None:
        ids = table.filled(node, "id")
        for row in np.flatnonzero(pd.Series(ids).duplicated())[:1]:
            raise table.error(row, f"the id {ids[row]!r} is used twice. Change one.")
        return ids
    unnamed = 0 if table.index is None and _index_width(table) else table.find(READ_BY_PANDAS)
    if unnamed is not None:
        names = table.filled(unnamed, "id")
    else:
        names = id_array(map(str, range(len(table.cells))) if table.index is None else table.index)
    return names if pd.Series(names).is_unique else id_array(range(len(names)))


def _label(table: Table, reading: ReadOptions) -> int | None:
    """Find the label column. If labels come separately, it is found only to exclude it."""
    if reading.label or not reading.has_labels:
        return label_column(table, [reading.label] if reading.label else LABEL_COLUMNS)
    chosen = set(map(column_key, (*reading.categorical, *reading.numeric, *reading.text)))
    found = table.find(*(name for name in LABEL_COLUMNS if name not in chosen))
    if found is not None:
        name = (table.header or [])[found]
        notice(
            f"The labels come from y, so the column {name!r} is ignored. If it is a feature, "
            "rename it."
        )
    return found


def label_column(table: Table, names: Sequence[str]) -> int:
    """Return the index of the first of `names` in `table`. Raise InputError if there is none."""
    found, header = table.find(*names), table.header or []
    if table.path and _is_data(table, found):
        raise InputError(
            f"{table.path} seems to have no header. Add a first line that names the columns, and "
            "give the name of the label column with --label."
        )
    if found is not None:
        return position(next(name for name in names if table.find(name) is not None), table)
    shown = ", ".join(header if len(header) <= 12 else [*header[:6], "...", *header[-5:]])
    close = get_close_matches(names[0], header, 1)
    hint = f"Did you mean --label {close[0]}?" if close else "Name it with --label COLUMN."
    where = table.path or "The data frame"
    raise InputError(f"{where} has no column {names[0]!r}; its header is {shown}. {hint}")


def _is_data(table: Table, label: int | None) -> bool:
    """Return whether the header looks like data: mostly numbers, or values that recur below it."""
    header = table.header or []
    names = [name for name in header if name]
    if names == [*map(str, range(len(names)))]:
        return False  # The names that pandas gives to the columns of a matrix.
    is_number = np.array([NUMBER.fullmatch(name.replace(",", ".")) is not None for name in header])
    recurs = (table.cells == np.array(header, object)).any(axis=0)
    is_class = label is None or recurs[label]
    return bool(is_number.all() or (is_class and (is_number | recurs).mean() > 0.5))
