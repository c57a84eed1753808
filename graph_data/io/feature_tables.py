"""A table of rows to classify: their ids, labels and split, and all other columns as features."""

from collections.abc import Sequence
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path

import numpy as np
import pandas as pd

from graphopt.common.errors import InputError, notice
from graphopt.graph_data.dates import Error
from graphopt.graph_data.graph import Graph, id_array
from graphopt.graph_data.io.feature_columns import (
    Column,
    Reading,
    describe_columns,
    encode_as_before,
    position,
)
from graphopt.graph_data.io.formats import format_of, opener
from graphopt.graph_data.io.tables import TITLE_ROWS, Table, read_table
from graphopt.graph_data.io.text_rows import column_key
from graphopt.graph_data.numbers import NUMBER

ID_COLUMNS = ("node", "id")
LABEL_COLUMNS = ("label", "class", "target")
UNNAMED = ("", "Unnamed: 0")
"""The header of row names that pandas or R wrote, and what `pandas.read_csv` makes of it."""
NO_EDGES = np.empty((0, 2), np.int64)


def read_feature_table(
    source: Path | pd.DataFrame, reading: Reading
) -> tuple[Graph, list[Column], Error]:
    """Read a file or a data frame as a graph without edges.

    Returns:
        The rows, with their labels and split as they were written; the encoding of the columns;
        and a function that makes an error about a row.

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
    first = int(header[0] in UNNAMED)
    kept = [place for place in range(first, table.width) if place not in (node, label, split)]
    others = {column_key(name) for place, name in enumerate(header) if place not in kept}
    typed = source.select_dtypes("category") if isinstance(source, pd.DataFrame) else ()
    names = [n for n in map(str, (*reading.categorical, *typed)) if column_key(n) not in others]
    features, columns = describe_columns(table.columns(kept), replace(reading, categorical=names))
    labels, parts = (None if place is None else table.cells[:, place] for place in (label, split))
    return Graph(_ids(table, node), NO_EDGES, features, labels, parts), columns, table.error


def _read(source: Path | pd.DataFrame, reading: Reading) -> Table:
    """A Parquet file is read as its data frame, whose index becomes the table's `lines`."""
    names = [column.name for column in reading.columns or ()]
    names += [reading.label] if reading.label else LABEL_COLUMNS
    known = [*names, *ID_COLUMNS, "split"]
    if isinstance(source, Path):
        table = read_table(source, known, sheet=reading.sheet)
        if format_of(source) != "parquet":
            return _with_header(table, names)
        with opener(source)(source, "rb") as file:
            source = pd.read_parquet(file)
    if source.empty:
        raise InputError(f"The data frame has no rows or no columns: its shape is {source.shape}.")
    is_column = not {*map(column_key, known)}.isdisjoint(map(column_key, source.index.names))
    table = Table.of_frame(source if is_column else source.reset_index(drop=True))
    return replace(table, lines=id_array(source.index))


def _with_header(table: Table, names: Sequence[str]) -> Table:
    """Take as the header the first row with one of `names`, or else the very first."""
    if table.header is not None:
        return table
    keys = set(map(column_key, names))
    tops = table.cells[:-1][:TITLE_ROWS]
    at = next((i for i, row in enumerate(tops) if keys & set(map(column_key, row))), 0)
    if len(table.cells) == 1:
        raise InputError(f"{table.path} has no rows of data under its header.")
    return table.rows(slice(at, None)).first_row_as_header()


def _ids(table: Table, node: int | None) -> np.ndarray:
    """The id column, or else the row names if they are distinct, or else 0, 1, ..."""
    if node is not None:
        ids = table.filled(node, "id")
        for row in np.flatnonzero(pd.Series(ids).duplicated())[:1]:
            raise table.error(row, f"the id {ids[row]!r} is used twice. Change one.")
        return ids
    if (table.header or [None])[0] in UNNAMED:
        names = table.filled(0, "id")
    else:
        names = table.lines if table.path is None else id_array(map(str, range(len(table.cells))))
    return names if pd.Series(names).is_unique else id_array(range(len(names)))


def _label(table: Table, reading: Reading) -> int | None:
    """The label column. If the labels come separately, it is only kept out of the features."""
    if reading.label or not reading.has_labels:
        return label_column(table, [reading.label] if reading.label else LABEL_COLUMNS)
    chosen = set(map(column_key, (*reading.categorical, *reading.numeric)))
    found = table.find(*(name for name in LABEL_COLUMNS if name not in chosen))
    if found is not None:
        name = (table.header or [])[found]
        notice(f"y replaces the column {name!r}. If it is a feature, rename it.")
    return found


def label_column(table: Table, names: Sequence[str]) -> int:
    """The first of these columns that the table has. Having none, or no header, is an error."""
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
    """Whether the names in the header are mostly numbers, or values that their columns repeat."""
    header = table.header or []
    names = [name for name in header if name]
    if names == [*map(str, range(len(names)))]:
        return False  # The names that pandas gives to the columns of a matrix.
    is_number = np.array([NUMBER.fullmatch(name.replace(",", ".")) is not None for name in header])
    recurs = (table.cells == np.array(header, object)).any(axis=0)
    is_class = label is None or recurs[label]
    return bool(is_number.all() or (is_class and (is_number | recurs).mean() > 0.5))
