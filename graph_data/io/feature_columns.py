"""The columns of a table as features: numbers parsed, categories encoded, and names left out."""

import re
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd

from graphopt.common.errors import InputError
from graphopt.graph_data.dates import dates_in
from graphopt.graph_data.io.text_rows import column_key
from graphopt.graph_data.numbers import BLANKS, THOUSANDS, numbers_in

MOST_CATEGORIES = 50
MOST_GRADES = 12
"""Of a scale such as 2, 3, 4, more. With more values, a word among numbers is a mistake."""
FEWEST_NUMBERED = 10
NAMES_SHARE = 0.8
"""Text with this many distinct values for each row names the rows, though a few share a name."""
# Digits with whatever people put around them: signs, units of money, percent, group marks.
NUMBER_LIKE = r"\W*\d[\d\s.,']*([eE][-+]?\d+)?\W*"
DATE_LIKE = r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4})([ t]\d\d?:.*)?"
BAND_OR_CODE = r"[<>≤≥#].*|.*\+"
ID_NAME = re.compile(r"(?i:(^|[\W_])(id|index|row))$|[a-z]I[dD]$")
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
    numeric: Collection[str] = ()
    literal: bool = False
    """See no names, row numbers or dates in a column, as a run of format 1 saw none."""


def encode_frame(
    frame: pd.DataFrame, reading: Reading, locate: Locate
) -> tuple[np.ndarray, list[Column]]:
    """Turn a frame into numbers, with NaN for a blank."""
    names = [str(name) for name in frame.columns]
    if not names:
        raise InputError(f"{locate(0)}: there is no feature column. Add at least one.")
    categorical = {_position(name, names) for name in reading.categorical}
    numeric = {_position(name, names) for name in reading.numeric}
    if reading.columns is None:  # New rows will find their columns by name.
        for name in {name for name in names if name and names.count(name) > 1}:
            _position(name, names)
    blocks, columns = [np.empty((len(frame), 0))], []
    for number, old in enumerate(reading.columns or [None] * len(names)):
        if old and old.categories == []:
            columns.append(old)
            continue
        name = old.name if old else names[number]
        cells = frame.iloc[:, _position(name, names) if old else number].reset_index(drop=True)
        as_text = bool(old.categories) if old else number in categorical
        typed, cells = cells, cells if as_text else _plain_numbers(cells)
        if cells is not typed:
            _check_points(typed, cells, name, locate)
        column = old or Column(name)
        if not old and number not in numeric:
            column = _describe(name, cells, as_text, reading.literal)
        block = _encode(cells, column, locate)
        infinite = np.flatnonzero(np.isinf(block).any(axis=1))
        if len(infinite) and not reading.fill_missing:
            raise InputError(f"{locate(infinite[0])}, column {name!r} is infinite. {FILL_HINT}")
        may_go = not (old or reading.literal or number in numeric) and len(names) > 1
        if may_go and column.categories is None and _numbers_the_rows(name, block[:, 0]):
            column, block = Column(name, []), block[:, :0]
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


def _describe(name: str, cells: pd.Series, categorical: bool, literal: bool) -> Column:
    if cells.isna().all():
        return Column(name, [])
    declared = categorical or isinstance(cells.dtype, pd.CategoricalDtype)
    if cells.dtype.kind in "iuf" and not declared:
        return Column(name)
    counts = _text(cells).value_counts().drop("", errors="ignore")
    if not declared:
        filled = counts.drop(list(BLANKS), errors="ignore")
        if _holds_numbers(filled) or (not literal and _holds_dates(filled.index.to_series())):
            return Column(name)
        are_names = len(filled) > max(FEWEST_NUMBERED, NAMES_SHARE * filled.sum())
        if filled.empty or (are_names and not literal):
            return Column(name, [])
    # A value that occurs once says nothing about any other row.
    common = counts[counts > 1].sort_index().sort_values(ascending=False, kind="stable")
    return Column(name, sorted(common.index[:MOST_CATEGORIES]))


def _holds_numbers(counts: pd.Series) -> bool:
    """Whether most cells look like numbers, and the others like mistakes, not like grades."""
    values = counts.index.str
    others = counts[~values.fullmatch(NUMBER_LIKE) | values.fullmatch(BAND_OR_CODE)]
    is_scale = len(counts) <= MOST_GRADES and (others.drop("inf", errors="ignore") > 1).any()
    return bool(others.sum() < counts.sum() / 2 and not is_scale)


def _holds_dates(values: pd.Series) -> bool:
    """Whether all can be read as dates, and in one way only."""
    with suppress(InputError):
        if len(values) and values.str.fullmatch(DATE_LIKE).all():
            dates_in(values.str.upper(), lambda _, problem: InputError(problem))
            return True
    return False


def _numbers_the_rows(name: str, values: np.ndarray) -> bool:
    """Distinct whole numbers, named as ids are, or so close that measurements would have ties."""
    n = len(values)
    if n < FEWEST_NUMBERED or (values != values.round()).any() or len(np.unique(values)) < n:
        return False
    # Drawn at random from that range, ten pairs would be equal.
    return bool(ID_NAME.search(name) or np.ptp(values) < max(n, n**2 / 20))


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
    """Plain numbers, percentages as shares, or dates as seconds."""

    def error(row: int, problem: str) -> InputError:
        return InputError(
            f"{locate(row)}, column {name!r}: {problem} "
            f"If the column holds categories, add --set 'categorical=[{name}]'."
        )

    values, filled = np.full(len(text), np.nan), text[text != ""]
    if filled.empty:
        return values
    if filled.str.fullmatch(DATE_LIKE).mean() > 0.5:
        values[filled.index] = dates_in(filled.str.upper(), error)
    elif filled.str.endswith("%").all():
        values[filled.index] = numbers_in(filled.str.rstrip("% ")) / 100
    else:
        values[filled.index] = numbers_in(filled)
    for row in filled.index[np.isnan(values[filled.index])][:1]:
        remedy = "Write it like 1234.5, with no unit or thousands mark."
        raise error(row, f"{text[row]!r} is not a plain number. {remedy}")
    return values
