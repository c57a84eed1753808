"""Write drawn numbers and dates as the real column writes them, such as $1,200.50 or 31/03/2024."""

import re
import warnings
from itertools import product

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from graphopt.envs.annotation.columns import Column, SafeColumn, as_numbers
from graphopt.envs.annotation.marginals import decimals_of

MARKS = ((".", ""), (".", ","), (",", ""), (",", "."), (",", " "), (".", "'"), (".", " "))
"""The decimal marks and thousands separators that are tried."""
CHECKED_CELLS, AGREEMENT = 200, 0.9


def with_spelling(one: SafeColumn, cells: pd.Series) -> SafeColumn:
    """Add to a column of numbers or dates the `layout` that reproduces its real text, if any."""
    if one.numbers is None or one.column.get("width"):
        return one
    known = np.flatnonzero(~np.isnan(one.numbers))
    rows = known[
        one.numbers[known].argsort()[np.linspace(0, len(known) - 1, CHECKED_CELLS, dtype=int)]
    ]
    texts, values = cells.to_numpy()[rows], one.numbers[rows]
    if not all(isinstance(text, str) for text in texts):
        return one
    layouts = _date_layouts(texts) if one.column.get("dated") else _number_layouts(texts, values)
    shares = [np.mean(_write(layout, values) == texts) for layout in layouts]
    if max(shares, default=0) < AGREEMENT:
        return one
    return one._replace(column=one.column | {"layout": layouts[np.argmax(shares)]})


def spelt(column: Column, values: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """Return the `cells` of drawn `values`, in the column's layout if it has one."""
    if "layout" in column:
        numbers = as_numbers(column, values)
        cells[~np.isnan(numbers)] = _write(column["layout"], numbers[~np.isnan(numbers)])
    return cells


def _date_layouts(texts: np.ndarray) -> list[str | list]:
    with warnings.catch_warnings(action="ignore"):
        guesses = product(texts[:: CHECKED_CELLS // 8], (False, True))
        found = (guess_datetime_format(text, is_day_first) for text, is_day_first in guesses)
        return [*dict.fromkeys(filter(None, found))]


def _number_layouts(texts: np.ndarray, values: np.ndarray) -> list[str | list]:
    """List the possible prefix, suffix, decimals, fewest decimals, decimal mark and separator."""
    before, after = re.split(r"[\d.,]*\d.*\d|[\d.,]*\d", texts[-1].replace("-", ""), maxsplit=1)
    most = decimals_of(values * (100 if "%" in after else 1))
    widths = [(most, 0), (most, 1), *((count, count) for count in range(most, most + 4))]
    return [[before, after, *width, *marks] for width, marks in product(widths, MARKS)]


def _write(layout: str | list, values: np.ndarray) -> np.ndarray:
    if isinstance(layout, str):
        moments = pd.DatetimeIndex((1e6 * values).round().astype("datetime64[us]"), tz="UTC")
        return moments.strftime(layout).to_numpy(object)
    before, after, decimals, fewest, mark, separator = layout

    def text(value: float) -> str:
        whole, _, rest = f"{abs(value):{',' * bool(separator)}.{max(decimals, fewest)}f}".partition(
            "."
        )
        rest = rest.rstrip("0").ljust(fewest, "0")
        number = whole.replace(",", separator) + (mark + rest if rest else "")
        return f"{'-' * (value < 0)}{before}{number}{after}"

    return np.fromiter(map(text, (values * (100 if "%" in after else 1)).tolist()), object)
