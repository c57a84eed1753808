"""The weights and times in a table of edges."""

import numpy as np
import pandas as pd

from graphopt.common.errors import InputError
from graphopt.graph_data.dates import dates_in, seconds_in
from graphopt.graph_data.io.flags import COUNT, Flags
from graphopt.graph_data.io.table_layouts import ROW_NUMBERS
from graphopt.graph_data.io.tables import Table
from graphopt.graph_data.numbers import numbers_in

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
        if times.min() < first or times.max() > last or np.isnan(seconds_in(text, "%Y%m%d")).any():
            return times, False
        return seconds_in(text, "%Y%m%d"), True
    return dates_in(text, table.error), True
