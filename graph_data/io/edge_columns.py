"""Read the weights, times and directions in an edge table."""

import re

import numpy as np
import pandas as pd

from graphopt.common.errors import notice
from graphopt.graph_data.dates import DATE, EPOCH, parse_timestamps
from graphopt.graph_data.io.flags import COUNT, Flags
from graphopt.graph_data.io.tables import Table
from graphopt.graph_data.numbers import PLAIN_NUMBER, parse_numbers


def with_declared(table: Table, flags: Flags) -> Flags:
    """Complete `flags` from the table: a `weight` column, and directions in Gephi's `Type`."""
    column = table.find("weight")
    is_weighted = column not in (None, *table.chosen) and (table.cells[:, column] != "").any()
    arcs = directed_rows(table)
    is_directed = arcs is not None and bool(arcs.any())
    return flags.with_declared(is_directed, is_weighted and table.width > 2)


def directed_rows(table: Table) -> np.ndarray | None:
    """Return a mask of the directed edges, or None if there is no Gephi `Type` column."""
    if (column := table.find("type")) is None:
        return None
    kinds = pd.Series(table.cells[:, column]).astype(str).str.lower()
    is_declared = kinds.isin(["directed", "undirected", "mutual"]).all()
    return (kinds == "directed").to_numpy() if is_declared else None


def flagged_columns(table: Table, flags: Flags) -> dict[str, int]:
    """Return the column indices of `--weight` and `--time`. `--weight count` needs no column."""
    found = {}
    for flag, name in flags.flagged.items():
        column = table.find(name, flag) if flags.are_samples else None
        if (column := table.position(name) if column is None else column) is not None:
            found[flag] = column
        elif (flag, name.lower()) != ("weight", COUNT):
            raise table.no_column(name, flag)
    return found


def read_weights(table: Table, column: int | None) -> np.ndarray:
    """Parse the weights in `column`. If it is None, every row has weight 1."""
    return np.ones(len(table.cells)) if column is None else _numbers(table, column, "weight")


def read_times(table: Table, column: int) -> tuple[np.ndarray, bool]:
    """Return the times, and whether they are dates. Dates become seconds since 1970.

    Times are floats, or int64 if floats would round them, as with nanoseconds since 1970.
    """
    text = pd.Series(table.filled(column, "time")).astype(str)
    if text.str.fullmatch(r"-?[1-8]?\d{1,18}").all() and text.str.len().max() > 15:
        return text.to_numpy(object).astype(np.int64), False
    is_day = text.str.fullmatch(r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])").all()
    is_number = re.fullmatch(r"[-+]?[\d.,\s]+([eE][-+]?\d+)?", text[0])
    if is_number and not (is_day or re.fullmatch(DATE, text[0])):
        return _numbers(table, column, "time"), False
    moments = parse_timestamps(text, table.error)
    if moments.dt.nanosecond.any():
        notice(
            "The times have nanosecond precision, so they are kept as integers (nanoseconds since "
            "1970) instead of dates."
        )
        return moments.astype(np.int64).to_numpy(), False
    return (moments - EPOCH).dt.total_seconds().to_numpy(float), True


def _numbers(table: Table, column: int, what: str) -> np.ndarray:
    text = pd.Series(table.cells[:, column]).astype(str)
    values = parse_numbers(text)
    for row in np.flatnonzero(~np.isfinite(values))[:1]:
        problem = f"{text[row]!r} is not a plain number" if text[row] else "is missing"
        other_remedy = " To ignore the weights, add --unweighted." * (what == "weight")
        raise table.error(row, f"the {what} {problem}. {PLAIN_NUMBER}{other_remedy}")
    return values
