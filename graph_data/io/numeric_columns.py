"""Recognise and parse a table's columns of numbers and dates, and check their units."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from graphopt.graph_data.attributes import MAX_ORDINAL_LEVELS
from graphopt.graph_data.dates import DATE, Error, parse_dates
from graphopt.graph_data.numbers import CURRENCY, PLAIN_NUMBER, is_missing_value, parse_numbers

FEWEST_NUMBERED = 10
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


def lower_case(cells: pd.Series) -> pd.Series:
    """Return the cells as stripped text in lower case."""
    codes, found = pd.factorize(cells)
    text = pd.Series(found).astype(str).str.normalize("NFKC").str.strip().str.lower()
    return pd.Series(text.to_numpy(object)[codes], cells.index, object)


def is_numeric(cells: pd.Series, literal: bool) -> bool:
    """Return whether most cells are numbers or dates, and the rest are typos rather than levels."""
    if cells.empty or cells.dtype.kind in "iuf" or not np.isnan(parse_numbers(cells)).any():
        return not cells.empty
    counts = lower_case(cells).value_counts()
    counts = counts[~is_missing_value(counts.index.to_series())]
    values, is_short = counts.index.astype(object).str, len(counts) <= MAX_ORDINAL_LEVELS
    if counts[values.fullmatch(DATE_OR_MONTH)].sum() > counts.sum() / 2:
        return not literal
    is_number = values.fullmatch(NUMBER_LIKE if is_short else WITH_UNIT)
    others = counts[~is_number | values.fullmatch(BAND_OR_CODE)]
    is_scale = is_short and (others.drop("inf", errors="ignore") > 1).any()
    return bool(others.sum() < counts.sum() / 2 and not is_scale)


def read_numbers(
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


def is_row_id(name: str, values: np.ndarray) -> bool:
    """Detect distinct integers that are named like ids, or too dense to be untied measurements."""
    n = len(values)
    if n < FEWEST_NUMBERED or (values != values.round()).any() or len(np.unique(values)) < n:
        return False
    # Among n random integers in a range of n**2 / 20, about ten pairs would be equal.
    return bool(ID_NAME.search(name) or np.ptp(values) < max(n, n**2 / 20))


def check_unit(values: np.ndarray, before: Profile, now: Profile, error: Error) -> None:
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
