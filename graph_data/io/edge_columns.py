"""The weights and times in a table of edges."""

import warnings

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from graphopt.common.errors import InputError
from graphopt.graph_data.io.flags import COUNT, Flags
from graphopt.graph_data.io.table_layouts import ROW_NUMBERS
from graphopt.graph_data.io.tables import Table
from graphopt.graph_data.numbers import numbers_in

EPOCH = pd.Timestamp(0, tz="UTC")
ISO_DATE = "Write dates like 2024-03-31 or 2024-03-31 14:05"
DAYS_AS_NUMBERS = (19000101, 21001231)


def flagged_columns(table: Table, flags: Flags) -> dict[str, int]:
    """Where `--weight` and `--time` are. `--weight count` needs no column."""
    found = {}
    for flag, name in flags.flagged.items():
        column = table.find(name, *[flag] * flags.are_samples)
        if column is None and name.isdecimal():
            place = int(name) - 1 - table.dropped.get(ROW_NUMBERS, 0)
            column = place if 0 <= place < table.width else None
        if column is not None:
            found[flag] = column
        elif (flag, name.lower()) != ("weight", COUNT):
            first = ", ".join(map(str, table.header or table.cells[0]))
            raise InputError(
                f"{table.path or 'The table'} has no column {name!r} for --{flag}. Its first row "
                f"is: {first}. Name the column as the header does, or by its number from 1."
            )
    return found


def read_weights(table: Table, column: int | None) -> np.ndarray:
    """Without a column, each row counts once."""
    if column is None:
        return np.ones(len(table.cells))
    text = pd.Series(table.filled(column, "weight")).astype(str)
    weights = numbers_in(text)
    for row in np.flatnonzero(~np.isfinite(weights))[:1]:
        raise table.error(
            row,
            f"the weight {text[row]!r} is not a plain number. Write it like 1234.5, with no unit "
            "or thousands mark.",
        )
    return weights


def read_times(table: Table, column: int) -> tuple[np.ndarray, bool]:
    """Numbers, or dates as seconds since 1970, and which of the two."""
    text = pd.Series(table.filled(column, "time")).astype(str)
    if np.isfinite(numbers_in(text[:1])).all():
        times = numbers_in(text)
        for row in np.flatnonzero(~np.isfinite(times))[:1]:
            raise table.error(
                row, f"the time {text[row]!r} is no number, as the first is. Mend it."
            )
        first, last = DAYS_AS_NUMBERS
        if times.min() < first or times.max() > last or np.isnan(_seconds(text, "%Y%m%d")).any():
            return times, False
        return _seconds(text, "%Y%m%d"), True
    readings = [_seconds(text, layout) for layout in _layouts(text[0])]
    whole = [one for one in readings if not np.isnan(one).any()]
    if not whole:
        row = max(int(np.isnan(one).argmax()) for one in readings)
        raise table.error(row, f"the time {text[row]!r} cannot be read. {ISO_DATE}, all alike.")
    for row in np.flatnonzero(whole[0] != whole[-1])[:1]:
        raise table.error(row, f"{text[row]!r} may have the day or the month first. {ISO_DATE}.")
    return whole[0], True


def _layouts(first: str) -> list[str]:
    """The ways to read dates like this one. With full stops, the day always comes first."""
    if first[:4].isdecimal() and first[4:5] == "-":
        return ["ISO8601"]
    orders = [False] if first[:4].isdecimal() else [True] if "." in first[:3] else [False, True]
    with warnings.catch_warnings(action="ignore"):
        guesses = [guess_datetime_format(first, dayfirst=day_first) for day_first in orders]
    return [guess for guess in guesses if guess] or ["ISO8601"]


def _seconds(text: pd.Series, layout: str) -> np.ndarray:
    moments = pd.to_datetime(text, format=layout, errors="coerce", utc=True)
    return (moments - EPOCH).dt.total_seconds().to_numpy(float, na_value=np.nan)
