"""Write drawn numbers and dates as the real column writes them, such as $1,200.50 or 31/03/2024.

A *layout* is a list of plain values. The first names its kind, and the others are the arguments of
that kind's writer.
"""

import re
import warnings
from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from graphopt.envs.annotation.columns import Column, SafeColumn, as_numbers
from graphopt.envs.annotation.marginals import decimals_of
from graphopt.graph_data.attributes import DURATION

MARKS = ((".", ""), (".", ","), (",", ""), (",", "."), (",", " "), (".", "'"), (".", " "))
"""The decimal marks and thousands separators that are tried."""
SIGNS = (("{}", "-{}"), ("+{}", "-{}"), ("{}", "({})"))
CHECKED_CELLS, AGREEMENT = 200, 0.9


def with_spelling(one: SafeColumn, cells: pd.Series) -> SafeColumn:
    """Add to a column of numbers or dates its `blank`, and a `layout` that gives its real text."""
    if one.numbers is None or one.column.get("width"):
        return one
    is_known = ~np.isnan(one.numbers)
    found = {} if is_known.all() else {"blank": cells[~is_known].astype(str).mode()[0]}
    known = np.flatnonzero(is_known)[one.numbers[is_known].argsort()]
    rows = known[np.linspace(0, len(known) - 1, CHECKED_CELLS, dtype=int)]
    texts, values = cells.to_numpy()[rows], one.numbers[rows]
    if all(isinstance(text, pd.Timestamp) for text in texts):
        found["layout"] = ["timestamp", texts[0].tz and "UTC"]
    elif all(isinstance(text, str) for text in texts):
        layouts = [*(_date_layouts if one.column.get("dated") else _number_layouts)(texts, values)]
        shares = [np.mean(_write(layout, values) == texts) for layout in layouts]
        if max(shares, default=0) >= AGREEMENT:
            found["layout"] = layouts[np.argmax(shares)]
    return one._replace(column=one.column | found)


def spelt(column: Column, values: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """Return the `cells` of drawn `values`, in the column's layout if it has one."""
    numbers = as_numbers(column, values)
    if "layout" in column:
        cells[~np.isnan(numbers)] = _write(column["layout"], numbers[~np.isnan(numbers)])
    cells[np.isnan(numbers)] = column.get("blank", "")
    return cells


def _write(layout: list[Any], values: np.ndarray) -> np.ndarray:
    writers: Any = {"number": _number, "date": _dates, "duration": _duration, "timestamp": _stamps}
    if layout[0] in ("date", "timestamp"):
        return writers[layout[0]](values, *layout[1:])
    return np.fromiter(
        (writers[layout[0]](value, *layout[1:]) for value in values.tolist()), object
    )


def _date_layouts(texts: np.ndarray, values: np.ndarray) -> Iterator[list[Any]]:
    with warnings.catch_warnings(action="ignore"):
        guesses = product(texts[:: CHECKED_CELLS // 8], (False, True))
        patterns = {guess_datetime_format(text, is_day_first) for text, is_day_first in guesses}
    zone = re.search(r"(Z|[-+]\d\d:?\d\d)?$", texts[0])
    for pattern, is_padded in product(sorted(filter(None, patterns)), (True, False)):
        suffix = zone[0] if zone and "%z" in pattern else ""
        for digits in range(1, 7) if "%f" in pattern else [6]:
            yield ["date", pattern.replace("%z", ""), suffix, digits, is_padded]


def _dates(values: np.ndarray, pattern: str, zone: str, digits: int, is_padded: bool) -> np.ndarray:
    moments = pd.DatetimeIndex((1e6 * values).round().astype("datetime64[us]"), tz="UTC")
    moments = moments.tz_convert(pd.Timestamp(f"2000-01-01T00:00{zone or 'Z'}").tz)
    texts = moments.strftime(pattern).str.replace(rf"(\.\d{{{digits}}})\d*$", r"\1", regex=True)
    texts = texts if is_padded else texts.str.replace(r"(^|[-/. ])0(\d)", r"\1\2", regex=True)
    return (texts + zone).to_numpy(object)


def _stamps(values: np.ndarray, zone: str | None) -> np.ndarray:
    moments = pd.DatetimeIndex((1e6 * values).round().astype("datetime64[us]"), tz=zone)
    return moments.to_numpy(object)


def _number_layouts(texts: np.ndarray, values: np.ndarray) -> Iterator[list[Any]]:
    if re.fullmatch(DURATION, texts[0]):
        yield from (["duration", texts[0].count(":"), width] for width in (1, 2))
        return
    bare = re.sub(r"^[-+(]|\)$", "", texts[-1])
    before, after = re.split(r"[\d.,]*\d.*\d|[\d.,]*\d", bare, maxsplit=1)
    most = decimals_of(values * (100 if "%" in after else 1))
    widths = [(most, 0), (most, 1), *((count, count) for count in range(most, most + 4))]
    signs = SIGNS if any(text[0] in "+(" for text in texts) else SIGNS[:1]
    for width, marks, sign in product(widths, MARKS, signs):
        yield ["number", [before, after], width, marks, sign]


def _number(value: float, around: Any, width: Any, marks: Any, signs: Any) -> str:
    (decimals, fewest), size = width, abs(value) * (100 if "%" in around[1] else 1)
    whole, _, rest = f"{size:{',' * bool(marks[1])}.{max(decimals, fewest)}f}".partition(".")
    rest = rest.rstrip("0").ljust(fewest, "0")
    digits = whole.replace(",", marks[1]) + (marks[0] + rest if rest else "")
    return signs[value < 0].format(digits.join(around))


def _duration(value: float, colons: int, width: int) -> str:
    first, rest = divmod(round(value), 60**colons)
    parts = divmod(rest, 60)[-colons:]
    return ":".join([f"{first:0{width}}", *(f"{part:02}" for part in parts)])
