"""A table of rows to classify, with its numbers parsed and its categories encoded."""

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path

import numpy as np
import pandas as pd

from graphopt.common.errors import InputError
from graphopt.graph_data.graph import Graph, id_array
from graphopt.graph_data.io.node_tables import SPLIT_NAMES
from graphopt.graph_data.io.tables import TITLE_ROWS, Table, read_table
from graphopt.graph_data.io.text_rows import column_key
from graphopt.graph_data.numbers import BLANKS, THOUSANDS, numbers_in

ID_COLUMNS = ("node", "id")
LABEL_COLUMNS = ("label", "class", "target")
MOST_CATEGORIES = 50
# Digits with whatever people put around them: signs, units of money, percent, group marks.
NUMBER_LIKE = r"\W*\d[\d\s.,']*([eE][-+]?\d+)?\W*"
FILL_HINT = "Fill it in, or add --fill-missing (in Python, fill_missing=True)."

Locate = Callable[[int], str]


@dataclass(frozen=True)
class Column:
    """How one column of a table becomes features."""

    name: str
    categories: list[str] | None = None
    """The values that get a 0/1 feature each, or None for numbers. Without any, it is unused."""


@dataclass(frozen=True)
class Reading:
    """How to read a table. For new rows, which need no label, `columns` repeats an encoding."""

    label: str | None = None
    fill_missing: bool = False
    categorical: Collection[str] = ()
    columns: Sequence[Column] | None = None
    sheet: str | None = None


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


def encode_frame(
    frame: pd.DataFrame, reading: Reading, locate: Locate
) -> tuple[np.ndarray, list[Column]]:
    """Turn a frame into numbers. If blanks are allowed, a blank number stays NaN."""
    names = [str(name) for name in frame.columns]
    if not names:
        raise InputError(f"{locate(0)}: there is no feature column. Add at least one.")
    categorical = {_position(name, names) for name in reading.categorical}
    if reading.columns is None:  # New rows will find their columns by name.
        for name in {name for name in names if name and names.count(name) > 1}:
            _position(name, names)
    blocks, columns = [np.empty((len(frame), 0))], []
    for number, old in enumerate(reading.columns or [None] * len(names)):
        if old and old.categories == []:
            columns.append(old)
            continue
        cells = frame.iloc[:, _position(old.name, names) if old else number].reset_index(drop=True)
        as_text = bool(old.categories) if old else number in categorical
        typed, cells = cells, cells if as_text else _plain_numbers(cells)
        if cells is not typed:
            _check_points(typed, cells, old.name if old else names[number], locate)
        column = old or _describe(names[number], cells, as_text)
        block = _encode(cells, column, locate)
        blank = np.flatnonzero(~np.isfinite(block).all(axis=1))
        if len(blank) and not reading.fill_missing:
            value = "infinite" if np.isinf(block[blank[0]]).any() else "blank"
            raise InputError(f"{locate(blank[0])}, column {column.name!r} is {value}. {FILL_HINT}")
        blocks.append(block)
        columns.append(column)
    return np.concatenate(blocks, axis=1), columns


def _position(name: str, names: list[str]) -> int:
    found = [i for i, other in enumerate(names) if other == name]
    found = found or [i for i, other in enumerate(names) if column_key(other) == column_key(name)]
    if len(found) != 1:
        problem = "is missing. Add it" if not found else "occurs twice. Rename one"
        raise InputError(f"The table's column {name!r} {problem}.")
    return found[0]


def _plain_numbers(cells: pd.Series) -> pd.Series:
    """Text as floats if every cell is a plain number: the usual case, and the fast one."""
    if pd.api.types.infer_dtype(cells) == "string":
        with suppress(ValueError, TypeError):
            return pd.Series(cells.to_numpy(object).astype(float))
    return cells


def _check_points(typed: pd.Series, values: pd.Series, name: str, locate: Locate) -> None:
    """Refuse a column such as 850, 1.723, 2.104, whose points may well mark thousands."""
    if not 100 <= values.max() < 1000:
        return
    pointed = typed[typed.str.contains(".", regex=False)]
    if 2 < len(pointed) < len(typed) and pointed.str.fullmatch(THOUSANDS).all():
        raise InputError(
            f"{locate(pointed.index[0])}, column {name!r}: the point in {pointed.iloc[0]!r} may "
            "mark thousands. Remove such marks, or give the column's whole numbers decimals too."
        )


def _text(cells: pd.Series) -> pd.Series:
    """Cells as lower-case text, empty where missing."""
    text = cells.astype(object).where(cells.notna(), "").astype(str)
    return text.str.normalize("NFKC").str.strip().str.lower()


def _describe(name: str, cells: pd.Series, categorical: bool) -> Column:
    """A column holds numbers if most of its cells look like them."""
    if cells.isna().all():
        return Column(name, [])
    if not (categorical or isinstance(cells.dtype, pd.CategoricalDtype)):
        if cells.dtype.kind in "iuf":
            return Column(name)
        text = _text(cells)
        filled = text[~text.isin(BLANKS)]
        if filled.empty:
            return Column(name, [])
        if filled.str.fullmatch(NUMBER_LIKE).mean() > 0.5:
            return Column(name)
    counts = _text(cells).value_counts().drop("", errors="ignore")
    # A value that occurs once, such as a name, says nothing about any other row.
    common = counts[counts > 1].sort_index().sort_values(ascending=False, kind="stable")
    return Column(name, sorted(common.index[:MOST_CATEGORIES]))


def _encode(cells: pd.Series, column: Column, locate: Locate) -> np.ndarray:
    if column.categories is None and cells.dtype.kind in "iuf":
        return cells.to_numpy(float, na_value=np.nan)[:, None]
    text = _text(cells)
    if column.categories is None:
        return _numbers(text.mask(text.isin(BLANKS), ""), column.name, locate)[:, None]
    codes = pd.Index(column.categories).get_indexer(text)
    block = (codes[:, None] == np.arange(len(column.categories))).astype(float)
    block[(text == "").to_numpy()] = np.nan
    return block


def _numbers(text: pd.Series, name: str, locate: Locate) -> np.ndarray:
    values = numbers_in(text)
    unread = np.flatnonzero(np.isnan(values) & (text != "").to_numpy())
    if len(unread):
        raise InputError(
            f"{locate(unread[0])}, column {name!r}: {text[unread[0]]!r} is not a plain number. "
            "Write it like 1234.5, with no unit or thousands mark. "
            f"If the column holds categories, add --set 'categorical=[{name}]'."
        )
    return values
