"""Turn table columns into features: parse numbers, one-hot encode categories, and skip names."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import pandas as pd

from graphopt.common.errors import InputError, notice
from graphopt.graph_data.attributes import MAX_ORDINAL_LEVELS
from graphopt.graph_data.dates import DATE, Error, parse_dates
from graphopt.graph_data.io.tables import Table
from graphopt.graph_data.io.text_rows import column_key
from graphopt.graph_data.numbers import (
    BLANKS,
    CURRENCY,
    PLAIN_NUMBER,
    is_missing_value,
    parse_numbers,
)

MOST_CATEGORIES, FEWEST_CATEGORIES = 2000, 50
MOST_CELLS = 20_000_000
"""The limit on categories times rows. Columns over `FEWEST_CATEGORIES` share both limits."""
FEWEST_NUMBERED = 10
NAMES_SHARE = 0.8
"""A text column with more distinct values per row than this holds names, even if a few repeat."""
FEWEST_COMPARED = 5
"""With fewer new rows than this, blank or extreme values may be due to chance."""
SCALE_TOLERANCE = 3.0
# Digits with any signs, currency symbols, percent signs and thousands separators.
NUMBER_LIKE = r"\W*\d[\d\s.,']*(e[-+]?\d+)?\W*"
WITH_UNIT = rf"(usd|eur|gbp|chf|[a-z]+\$)?{NUMBER_LIKE}(\b[a-z]+|[kmc]?[gm]|k|ml|lbs?|oz|m?s|h)?"
UNIT = re.compile(rf"{CURRENCY}|%|(?<=[ \d])[^\W\d]+$")
DATE_OR_MONTH = rf"{DATE}|(19|20)\d\d-(0[1-9]|1[0-2])"
BAND_OR_CODE = r"[<>≤≥#].*|.*\+"
ID_NAME = re.compile(r"(?i:(^|[\W_])(id|index|row))$|[a-z]I[dD]$")
FILL_HINT = "Fill it in, or add --fill-missing (in Python, fill_missing=True)."


@dataclass(frozen=True)
class Profile:
    """A summary of a column in training, which new rows are checked against."""

    unknown: float
    """The share of rows that were blank, or in a category without a feature."""
    unit: str = ""
    """`date`, `%`, a currency sign or a word. It is empty for plain numbers."""
    low: float = 0.0
    high: float = 0.0
    """The first percentile and the maximum of the absolute values that are not zero."""


@dataclass(frozen=True)
class Column:
    """How one column of a table becomes features."""

    name: str
    categories: list[str] | None = None
    """The values that get a 0/1 feature each. None means numeric, and an empty list unused."""
    profile: Profile | None = field(default=None, compare=False)
    """None if the column is unused, or its run was stored without profiles."""

    def record(self) -> dict[str, str | list[str] | None]:
        """Return the name and categories, as they are stored in a run."""
        return {"name": self.name, "categories": self.categories}


@dataclass(frozen=True)
class ReadOptions:
    """Options for reading a feature table. New rows set `columns` to reuse training's encoding."""

    label: str | None = None
    fill_missing: bool = False
    categorical: Collection[str] = ()
    columns: Sequence[Column] | None = None
    sheet: str | None = None
    numeric: Collection[str] = ()
    literal: bool = False
    """Do not detect columns of names, row numbers or dates, to match runs of format 1."""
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


def describe_columns(table: Table, reading: ReadOptions) -> tuple[np.ndarray, list[Column]]:
    """Choose each column's encoding. Return the features (NaN for blanks) and the encodings."""
    categorical = {position(name, table) for name in reading.categorical}
    numeric = {position(name, table) for name in reading.numeric}
    blocks, columns, n = [np.empty((len(table.cells), 0))], [], len(table.cells)
    filled = [_filled(table, place) for place in range(table.width)]
    repeated = {
        place: _repeated_values(cells, reading.literal or place in categorical)
        for place, cells in enumerate(filled)
        if place not in numeric
        and (place in categorical or not _is_numeric(cells, reading.literal))
    }
    wide = max(1, sum(len(counts) > FEWEST_CATEGORIES for counts in repeated.values()))
    limit = max(FEWEST_CATEGORIES, min(MOST_CATEGORIES, MOST_CELLS // n) // wide)
    for place, (name, cells) in enumerate(zip(table.header or [], filled, strict=True)):
        if place not in repeated:
            error = partial(_error, table, name)
            block, profile = _numbers(cells, n, error, reading.fill_missing)
            may_drop = not (reading.literal or place in numeric) and table.width > 1
            is_unused = may_drop and _is_row_id(name, block[:, 0])
            column = Column(name, []) if is_unused else Column(name, None, profile)
        else:
            categories = _categories(name, repeated[place], limit)
            block, profile = _indicators(cells, n, categories, BLANKS)
            column = Column(name, categories, profile if categories else None)
        if column.categories != []:
            position(name, table)  # New rows will find the column by its name.
            blocks.append(block)
        columns.append(column)
    return np.concatenate(blocks, axis=1), columns


def encode_as_before(table: Table, columns: Sequence[Column], fill_missing: bool) -> np.ndarray:
    """Encode new rows as in training. Raise InputError if a column's type or unit has changed."""
    blocks, n = [np.empty((len(table.cells), 0))], len(table.cells)
    for column in (column for column in columns if column.categories != []):
        name, before = column.name, column.profile
        cells, error = _filled(table, position(name, table)), partial(_error, table, name)
        if column.categories:
            block, now = _indicators(cells, n, column.categories, BLANKS if before else ())
        else:
            block, now = _numbers(cells, n, error, fill_missing)
        if before and not column.categories and now.unknown < 1:
            _check_unit(block[:, 0], before, now, error)
        if before and not fill_missing and _is_mostly_missing(n, before.unknown, now.unknown):
            known = ", ".join(map(repr, (column.categories or [])[:3]))
            raise InputError(
                f"{table.path or 'The table'}: the column {name!r} is blank"
                + (f", or has none of the values seen in training ({known}, ...)," if known else "")
                + f" in {round(now.unknown * n):,} of {n:,} rows. {FILL_HINT}"
            )
        if now.unknown:
            count = f"{round(now.unknown * n):,} of {n:,} rows"
            notice(f"The column {name!r} is blank, or has a value too rare to learn, in {count}.")
        blocks.append(block)
    return np.concatenate(blocks, axis=1)


def _error(table: Table, name: str, row: int, problem: str) -> InputError:
    return table.error(row, f"in the column {name!r}, {problem}")


def _filled(table: Table, place: int) -> pd.Series:
    """Return a column's non-empty cells by row index, as text unless they are already numbers."""
    cells = pd.Series(table.cells[:, place], dtype=object)
    cells = cells[table.cells[:, place] != ""].infer_objects()
    return cells if cells.dtype.kind in "iuf" else cells.astype(str)


def _lower(cells: pd.Series) -> pd.Series:
    codes, found = pd.factorize(cells)
    text = pd.Series(found).astype(str).str.normalize("NFKC").str.strip().str.lower()
    return pd.Series(text.to_numpy(object)[codes], cells.index, object)


def _is_numeric(cells: pd.Series, literal: bool) -> bool:
    """Return whether most cells are numbers or dates, and the rest are typos rather than levels."""
    if cells.empty or cells.dtype.kind in "iuf" or not np.isnan(parse_numbers(cells)).any():
        return not cells.empty
    counts = _lower(cells).value_counts()
    counts = counts[~is_missing_value(counts.index.to_series())]
    values, is_short = counts.index.astype(object).str, len(counts) <= MAX_ORDINAL_LEVELS
    if counts[values.fullmatch(DATE_OR_MONTH)].sum() > counts.sum() / 2:
        return not literal
    is_number = values.fullmatch(NUMBER_LIKE if is_short else WITH_UNIT)
    others = counts[~is_number | values.fullmatch(BAND_OR_CODE)]
    is_scale = is_short and (others.drop("inf", errors="ignore") > 1).any()
    return bool(others.sum() < counts.sum() / 2 and not is_scale)


def _numbers(
    cells: pd.Series, n: int, error: Error, fill_missing: bool
) -> tuple[np.ndarray, Profile]:
    """Parse one numeric feature. Percentages become fractions, and dates become seconds."""
    values, unit = np.full(n, np.nan), ""
    values[cells.index] = cells if cells.dtype.kind in "iuf" else parse_numbers(cells)
    unread = cells[np.isnan(values[cells.index])].astype(str)
    unread = unread[~is_missing_value(unread)]
    remedy = "If the column holds categories, train with --set 'categorical=[NAME]'."
    if unread.astype(object).str.fullmatch(DATE_OR_MONTH).sum() > np.isfinite(values).sum():
        dates = cells[~is_missing_value(cells)]
        values[dates.index] = parse_dates(dates, lambda row, why: error(row, f"{why} {remedy}"))
        unit = "date"
    elif len(unread):
        problem = f"{unread.iloc[0]!r} is not a plain number. {PLAIN_NUMBER} {remedy}"
        raise error(unread.index[0], problem)
    elif len(cells) and (found := UNIT.search(str(cells.get(np.isfinite(values).argmax())))):
        unit = found[0].lower()
    if np.isinf(values).any() and not fill_missing:
        raise error(int(np.isinf(values).argmax()), f"the value is infinite. {FILL_HINT}")
    profile = Profile(float(np.mean(~np.isfinite(values))), unit)
    if len(sizes := _sizes(values)):
        profile = replace(profile, low=float(np.percentile(sizes, 1)), high=float(sizes.max()))
    return values[:, None], profile


def _sizes(values: np.ndarray) -> np.ndarray:
    return np.asarray(np.abs(values[np.isfinite(values) & (values != 0)]))


def _is_row_id(name: str, values: np.ndarray) -> bool:
    """Detect distinct integers that are named like ids, or too dense to be untied measurements."""
    n = len(values)
    if n < FEWEST_NUMBERED or (values != values.round()).any() or len(np.unique(values)) < n:
        return False
    # Among n random integers in a range of n**2 / 20, about ten pairs would be equal.
    return bool(ID_NAME.search(name) or np.ptp(values) < max(n, n**2 / 20))


def normalise_spelling(cells: pd.Series) -> pd.Series:
    """Lower the case and drop a final full stop. 007 and 7.0 become 7, as in a spreadsheet."""
    return _lower(cells).str.replace(r"^0*(\d+)\.0*$|^0+(\d+)$|\.$", r"\1\2", regex=True)


def _repeated_values(cells: pd.Series, declared: bool) -> pd.Series:
    """Count the values that repeat, most common first. A column of names has none."""
    counts = normalise_spelling(cells).value_counts().drop(list(BLANKS), errors="ignore")
    if not declared and len(counts) > max(FEWEST_NUMBERED, NAMES_SHARE * counts.sum()):
        return counts.iloc[:0]
    # A value that occurs once says nothing about any other row.
    return counts[counts > 1].sort_index().sort_values(ascending=False, kind="stable")


def _categories(name: str, common: pd.Series, limit: int) -> list[str]:
    if len(common) > limit:
        notice(
            f"The column {name!r} has {len(common):,} categories. The {limit:,} most common get a "
            f"feature each. The others, in {common.iloc[limit:].sum():,} rows, are treated as one "
            "category."
        )
    return sorted(common.index[:limit])


def _indicators(
    cells: pd.Series, n: int, categories: list[str], blanks: Collection[str]
) -> tuple[np.ndarray, Profile]:
    """One-hot encode the cells. A value outside `categories` gets zeros, and a blank gets NaN."""
    text, block = normalise_spelling(cells), np.full((n, len(categories)), np.nan)
    text = text[~text.isin(["", *blanks])]
    stored = pd.Series(categories, dtype=str)
    exact, alike = (
        dict(zip(s, stored.index, strict=True)) for s in (stored, normalise_spelling(stored))
    )
    known = _lower(cells).map(exact).fillna(text.map(alike)).dropna()
    block[text.index] = 0
    block[known.index, known.astype(int)] = 1
    return block, Profile(1 - len(known) / n)


def _is_mostly_missing(n: int, before: float, now: float) -> bool:
    """Return whether nearly all `n` new rows lack a value, and too many to be chance."""
    return n >= FEWEST_COMPARED and now > max(0.9, (1 + before) / 2) and before**n < 0.001


def _check_unit(values: np.ndarray, before: Profile, now: Profile, error: Error) -> None:
    """Reject a change of unit. A currency sign or unit word may be absent, as in spreadsheets."""
    row, units, sizes = int(np.isfinite(values).argmax()), {before.unit, now.unit}, _sizes(values)
    remedy = "Write the column as it was in training, or train again."
    if len(units) > 1 and ("" not in units or units & {"%", "date"}):
        names = {"": "plain numbers", "%": "percentages", "date": "dates"}
        new, old = (names.get(one.unit, f"in {one.unit}") for one in (now, before))
        raise error(row, f"the values are {new}, but in training they were {old}. {remedy}")
    if len(sizes) < FEWEST_COMPARED or not before.high or before.unit == "date":
        return
    if not before.low / SCALE_TOLERANCE <= np.median(sizes) <= before.high * SCALE_TOLERANCE:
        raise error(
            row,
            f"the values are around {np.median(sizes):.3g}, but in training they ranged from "
            f"{before.low:.3g} to {before.high:.3g}, so the unit seems to differ. {remedy}",
        )
