"""The weights and times in a table of edges."""

import re

import numpy as np
import pandas as pd

from graphopt.common.errors import InputError, notice
from graphopt.graph_data.dates import DATE, EPOCH, moments_in
from graphopt.graph_data.io.flags import COUNT, Flags
from graphopt.graph_data.io.table_layouts import ROW_NUMBERS
from graphopt.graph_data.io.tables import Table
from graphopt.graph_data.numbers import PLAIN_NUMBER, numbers_in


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
    return np.ones(len(table.cells)) if column is None else _numbers(table, column, "weight")


def read_times(table: Table, column: int) -> tuple[np.ndarray, bool]:
    """The times, and whether they are dates, which are held as seconds since 1970.

    Times are floats, unless a float would round them: nanoseconds since 1970 are int64.
    """
    text = pd.Series(table.filled(column, "time")).astype(str)
    if text.str.fullmatch(r"-?[1-8]?\d{1,18}").all() and text.str.len().max() > 15:
        return text.to_numpy(object).astype(np.int64), False
    is_day = text.str.fullmatch(r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])").all()
    is_number = re.fullmatch(r"[-+]?[\d.,\s]+([eE][-+]?\d+)?", text[0])
    if is_number and not (is_day or re.fullmatch(DATE, text[0])):
        return _numbers(table, column, "time"), False
    moments = moments_in(text, table.error)
    if moments.dt.nanosecond.any():
        notice("The times have nanoseconds, so they are kept as nanoseconds since 1970.")
        return moments.astype(np.int64).to_numpy(), False
    return (moments - EPOCH).dt.total_seconds().to_numpy(float), True


def _numbers(table: Table, column: int, what: str) -> np.ndarray:
    text = pd.Series(table.filled(column, what)).astype(str)
    values = numbers_in(text)
    for row in np.flatnonzero(~np.isfinite(values))[:1]:
        raise table.error(row, f"the {what} {text[row]!r} is not a plain number. {PLAIN_NUMBER}")
    return values
