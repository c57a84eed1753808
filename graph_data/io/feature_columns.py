"""Turn a table's columns into features: numbers, categories, lists and text."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from typing import Any, Literal

import numpy as np
import pandas as pd
import scipy.sparse as sp

from graphopt.common.errors import InputError, notice
from graphopt.graph_data import text
from graphopt.graph_data.graph import Features
from graphopt.graph_data.io.numeric_columns import (
    FEWEST_COMPARED,
    FEWEST_NUMBERED,
    FILL_HINT,
    Profile,
    check_unit,
    is_numeric,
    is_row_id,
    lower_case,
    read_numbers,
)
from graphopt.graph_data.io.tables import Table
from graphopt.graph_data.io.text_rows import column_key
from graphopt.graph_data.numbers import BLANKS
from graphopt.graph_data.text_models import TextModel

Kind = Literal["plain", "codes", "list", "text", "embedding"]

MOST_CATEGORIES = 50
"""A column with more categories than this holds codes, whose features are sparse."""
NAMES_SHARE = 0.8
"""A column with more distinct values per row than this holds names, even if a few repeat."""
SEVERAL = r"\S ?\| ?\S|^[\[(]?\d+, \d|\d,\d\d?,\d\d?(?:,|$)"
"""Matches a cell of several items, and no way of writing one number."""
TOKENISERS: dict[Kind, text.Tokeniser] = {
    "codes": lambda cell: [cell],
    "list": text.list_items,
    "text": text.text_tokens,
}


@dataclass(frozen=True)
class Column:
    """How one column of a table becomes features.

    The features of the `plain` columns, which are numbers and categories, come first in a row. Each
    other column follows as a block of its own.
    """

    name: str
    categories: list[str] | None = None
    """The values or tokens that get a feature each. An empty list means that the column is unused,
    and None that it is a number or an embedding."""
    profile: Profile | None = field(default=None, compare=False)
    """None if the column is unused, or its run was stored without profiles."""
    kind: Kind = "plain"
    model: TextModel | None = None

    @property
    def width(self) -> int:
        """The number of features."""
        if self.categories is not None:
            return len(self.categories)
        return self.model.width if self.model else 1

    def record(self) -> dict[str, Any]:
        """Return the encoding, without the profile, as it is stored in a run."""
        record: dict[str, Any] = {"name": self.name, "categories": self.categories}
        record |= {} if self.kind == "plain" else {"kind": self.kind}
        return record | ({"model": asdict(self.model)} if self.model else {})

    @classmethod
    def from_record(cls, record: Mapping[str, Any], profile: Profile | None = None) -> Column:
        """Rebuild a column from its `record`."""
        model = TextModel(**record["model"]) if "model" in record else None
        return cls(**{**record, "profile": profile, "model": model})


@dataclass(frozen=True)
class ReadOptions:
    """Options for reading a feature table. New rows set `columns` to reuse training's encoding."""

    label: str | None = None
    fill_missing: bool = False
    categorical: Collection[str] = ()
    columns: Sequence[Column] | None = None
    sheet: str | None = None
    numeric: Collection[str] = ()
    text: Collection[str] = ()
    text_model: str | None = None
    literal: bool = False
    """Do not detect columns of names, row numbers, dates or text, to match runs of format 1."""
    resumed: Sequence[Column] = ()
    """The encodings with which an interrupted run of an earlier format began."""
    has_labels: bool = False
    """The labels come separately, so the table needs no label column."""


def position(name: str, table: Table) -> int:
    """Return the index of the one column `name`, by exact match or else ignoring letter case."""
    names = table.header or []
    found = [i for i, other in enumerate(names) if other == name]
    found = found or [i for i, other in enumerate(names) if column_key(other) == column_key(name)]
    if len(found) != 1:
        problem = "is missing. Add it" if not found else "occurs twice. Rename one"
        raise InputError(f"{table.path or 'The table'}: the column {name!r} {problem}.")
    return found[0]


def describe_columns(table: Table, reading: ReadOptions) -> tuple[Features, list[Column]]:
    """Choose each column's encoding.

    Returns:
        The features, which are sparse if a column has tokens; and the encodings. A blank number,
        category or embedding is NaN.

    Raises:
        InputError: A named column is missing, a cell cannot be read, or no column suits the text
            model.
    """
    declared = {
        position(name, table): kind
        for kind in ("numeric", "categorical", "text")
        for name in getattr(reading, kind)
    }
    resumed = {column.name: column for column in reading.resumed}
    blocks, columns = [], []
    for place, name in enumerate(table.header or []):
        cells = _filled(table, place)
        column = resumed.get(name) or _choose(name, cells, declared.get(place), reading)
        block, profile = _encode(column, cells, table, reading.fill_missing, BLANKS)
        may_drop = not (reading.literal or place in declared) and table.width > 1
        if column == Column(name) and may_drop and is_row_id(name, block[:, 0]):
            column, block = Column(name, []), block[:, :0]
        if column.width:
            position(name, table)  # New rows will find the column by its name.
            column = replace(column, profile=profile)
        blocks.append(block)
        columns.append(column)
    if reading.text_model and not any(column.model for column in columns):
        raise InputError(
            f"{table.path or 'The table'} has no column that looks like text, so --text-model "
            "has nothing to embed. Name the column with --set 'text=[NAME]'."
        )
    return _join(blocks, columns, len(table.cells)), columns


def encode_as_before(table: Table, columns: Sequence[Column], fill_missing: bool) -> Features:
    """Encode new rows as in training. Raise InputError if a column's type or unit has changed."""
    blocks, used, n = [], [column for column in columns if column.width], len(table.cells)
    for column in used:
        name, before = column.name, column.profile
        cells = _filled(table, position(name, table))
        block, now = _encode(column, cells, table, fill_missing, BLANKS if before else ())
        if before and column == Column(name) and now.unknown < 1:
            check_unit(block[:, 0], before, now, partial(_error, table, name))
        if before and not fill_missing and _is_mostly_missing(n, before.unknown, now.unknown):
            known = ", ".join([repr(c) for c in column.categories or () if c[:1] != "#"][:3])
            raise InputError(
                f"{table.path or 'The table'}: the column {name!r} is blank"
                + (f", or has none of the values seen in training ({known}, ...)," if known else "")
                + f" in {round(now.unknown * n):,} of {n:,} rows. {FILL_HINT}"
            )
        if now.unknown:
            count = f"{round(now.unknown * n):,} of {n:,} rows"
            notice(f"The column {name!r} is blank, or has a value too rare to learn, in {count}.")
        blocks.append(block)
    return _join(blocks, used, n)


def _choose(name: str, cells: pd.Series, declared: str | None, reading: ReadOptions) -> Column:
    """Return the encoding of a column that the user has `declared` to be of some kind, or not."""
    detects = not (declared or reading.literal)
    # A list of numbers has many cells with just one, but it is not a numeric column.
    may_be_list = detects and cells.dtype.kind not in "iuf" and cells.str.contains(SEVERAL).any()
    if declared == "numeric" or (
        not (declared or may_be_list) and is_numeric(cells, reading.literal)
    ):
        return Column(name)
    phrases = _phrases(cells)
    if detects and text.is_list(phrases):
        return Column(name, text.vocabulary(phrases, text.list_items), kind="list")
    if declared == "text" or (detects and text.is_text(phrases)):
        if reading.text_model:
            return Column(name, kind="embedding", model=TextModel.named(reading.text_model))
        tokens = text.vocabulary(phrases, text.text_tokens, text.MOST_TOKENS)
        return Column(name, tokens, kind="text")
    if may_be_list and is_numeric(cells, False):
        return Column(name)  # Reading it reports the cell that is not a number.
    counts = normalise_spelling(cells).value_counts().drop(list(BLANKS), errors="ignore")
    if detects and len(counts) > max(FEWEST_NUMBERED, NAMES_SHARE * counts.sum()):
        return Column(name, [])
    # A value that occurs once says nothing about any other row.
    values = sorted(counts.index[counts > 1])
    is_plain = len(values) <= MOST_CATEGORIES or reading.literal
    return Column(name, values, kind="plain" if is_plain else "codes")


def _encode(
    column: Column, cells: pd.Series, table: Table, fill_missing: bool, blanks: Collection[str]
) -> tuple[Features, Profile]:
    """Return the features of a column's non-empty `cells`, with a row for each of the table's."""
    n = len(table.cells)
    if column.model:
        cells, block = _phrases(cells), np.full((n, column.width), np.nan)
        places, distinct = pd.factorize(cells)
        block[cells.index] = column.model(list(distinct))[places]
        return block, Profile(1 - len(cells) / n)
    if column.categories is None:
        return read_numbers(cells, n, partial(_error, table, column.name), fill_missing)
    if column.kind == "plain":
        return _indicators(cells, n, column.categories, blanks)
    cells = normalise_spelling(cells) if column.kind == "codes" else _phrases(cells)
    counts = text.count_tokens(cells, n, column.categories, TOKENISERS[column.kind])
    return counts, Profile(float(np.mean(np.diff(counts.indptr) == 0)))


def _join(blocks: Sequence[Features], columns: Sequence[Column], n: int) -> Features:
    order = sorted(range(len(blocks)), key=lambda at: columns[at].kind != "plain")
    ordered = [np.empty((n, 0)), *(blocks[at] for at in order if columns[at].width)]
    if any(map(sp.issparse, ordered)):
        return sp.hstack([*map(sp.csr_array, ordered)], format="csr")
    return np.hstack(ordered)


def _error(table: Table, name: str, row: int, problem: str) -> InputError:
    return table.error(row, f"in the column {name!r}, {problem}")


def _filled(table: Table, place: int) -> pd.Series:
    """Return a column's non-empty cells by row index, as text unless they are already numbers."""
    cells = pd.Series(table.cells[:, place], dtype=object)
    cells = cells[table.cells[:, place] != ""].infer_objects()
    return cells if cells.dtype.kind in "iuf" else cells.astype(str)


def _phrases(cells: pd.Series) -> pd.Series:
    """Return the cells as stripped text, without those that mark a missing value."""
    return cells.astype(str).str.strip()[~lower_case(cells).isin(BLANKS)]


def normalise_spelling(cells: pd.Series) -> pd.Series:
    """Lower the case and drop a final full stop. 007 and 7.0 become 7, as in a spreadsheet."""
    return lower_case(cells).str.replace(r"^0*(\d+)\.0*$|^0+(\d+)$|\.$", r"\1\2", regex=True)


def _indicators(
    cells: pd.Series, n: int, categories: list[str], blanks: Collection[str]
) -> tuple[np.ndarray, Profile]:
    """One-hot encode the cells. A value outside `categories` gets zeros, and a blank gets NaN."""
    values, block = normalise_spelling(cells), np.full((n, len(categories)), np.nan)
    values = values[~values.isin(["", *blanks])]
    stored = pd.Series(categories, dtype=str)
    exact, alike = (
        dict(zip(s, stored.index, strict=True)) for s in (stored, normalise_spelling(stored))
    )
    known = lower_case(cells).map(exact).fillna(values.map(alike)).dropna()
    block[values.index] = 0
    block[known.index, known.astype(int)] = 1
    return block, Profile(1 - len(known) / n)


def _is_mostly_missing(n: int, before: float, now: float) -> bool:
    """Return whether nearly all `n` new rows lack a value, and too many to be chance."""
    return n >= FEWEST_COMPARED and now > max(0.9, (1 + before) / 2) and before**n < 0.001
