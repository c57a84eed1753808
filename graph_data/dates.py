"""Cells of text as seconds since 1970."""

import warnings
from collections.abc import Callable

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from graphopt.common.errors import InputError

EPOCH = pd.Timestamp(0, tz="UTC")
ISO_DATE = "Write dates like 2024-03-31 or 2024-03-31 14:05"


def dates_in(text: pd.Series, error: Callable[[int, str], InputError]) -> np.ndarray:
    """Read every cell as the first is written. `error` gets the index of one that is amiss."""
    readings = [seconds_in(text, layout) for layout in _layouts(text.iloc[0])]
    whole = [one for one in readings if not np.isnan(one).any()]
    if not whole:
        row = text.index[max(int(np.isnan(one).argmax()) for one in readings)]
        raise error(row, f"the time {text[row]!r} cannot be read. {ISO_DATE}, all alike.")
    for row in text.index[whole[0] != whole[-1]][:1]:
        raise error(row, f"{text[row]!r} may have the day or the month first. {ISO_DATE}.")
    return whole[0]


def seconds_in(text: pd.Series, layout: str) -> np.ndarray:
    """NaN where a cell does not fit the layout."""
    moments = pd.to_datetime(text, format=layout, errors="coerce", utc=True)
    return (moments - EPOCH).dt.total_seconds().to_numpy(float, na_value=np.nan)


def _layouts(first: str) -> list[str]:
    """The ways to read dates like this one. With full stops, the day always comes first."""
    if first[:4].isdecimal() and first[4:5] == "-":
        return ["ISO8601"]
    orders = [False] if first[:4].isdecimal() else [True] if "." in first[:3] else [False, True]
    with warnings.catch_warnings(action="ignore"):
        guesses = [guess_datetime_format(first, dayfirst=day_first) for day_first in orders]
    return [guess for guess in guesses if guess] or ["ISO8601"]
