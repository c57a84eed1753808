"""Read the further columns of a log, such as an amount or a channel."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from graphopt.common.errors import InputError, notice
from graphopt.graph_data.attributes import with_plain_quantities
from graphopt.graph_data.dates import seconds_of
from graphopt.graph_data.edge_rows import EdgeRows
from graphopt.graph_data.io.numeric_columns import ID_NAME, is_row_id
from graphopt.graph_data.io.tables import Table
from graphopt.graph_data.io.text_rows import column_key
from graphopt.graph_data.text import is_text

RESERVED = ("source", "target", "weight", "time")
MOST_COLUMNS, CHECKED_ROWS = 200, 20_000


def with_details(
    rows: EdgeRows, table: Table, used: Collection[int | None]
) -> tuple[EdgeRows, dict[str, int]]:
    """Add to a log's rows the table's columns that are not `used`. Count what is left out.

    Free text and the ids of rows are left out, and so is every column if the rows are no log.
    """
    if not rows.are_events:
        return rows, {"other columns, such as weights": table.width - len(set(used))}
    details: dict[str, pd.Categorical] = {}
    dropped = {}
    for column in (c for c in range(table.width) if c not in used):
        name = (table.header and table.header[column]) or f"column {column + 1}"
        is_taken = column_key(name) in RESERVED or name in details
        codes, cells = pd.factorize(table.cells[:, column])
        if column_key(name) == "weight" and rows.weight is None:
            dropped["edge weights"] = len(rows)
            continue
        if not (is_filled := (cells != "")[codes]).any():
            continue
        if len(details) == MOST_COLUMNS:
            dropped[f"columns after the first {MOST_COLUMNS}"] = table.width - column
            break
        if kind := _unusable(table, name, codes, pd.Series(cells, dtype=object, name=name)):
            dropped[f"the {kind} in the column {name!r}"] = int(is_filled.sum())
        else:
            if is_taken:
                notice(f"The name {name!r} is taken, so samples call it '{name} {column + 1}'.")
                name = f"{name} {column + 1}"
            details[name] = pd.Categorical.from_codes(codes, pd.Index(cells, dtype=object))
    return replace(rows, details=pd.DataFrame(details) if details else None), dropped


def _unusable(table: Table, name: str, codes: np.ndarray, distinct: pd.Series) -> str | None:
    """Return a name for the column's cells if they cannot be drawn, or else None."""
    try:
        plain = with_plain_quantities(
            distinct, lambda at, why: table.error((codes == at).argmax(), why)
        )
    except InputError as error:
        notice(f"{error} Until then, the column is left out.")
        return "unreadable numbers"
    is_filled = (plain != "").to_numpy()
    counts, text = np.bincount(codes)[is_filled], plain[is_filled][:CHECKED_ROWS].astype(str)
    are_numbers = pd.to_numeric(text, errors="coerce").notna().all()
    if are_numbers or seconds_of(text) is not None:
        is_id = ID_NAME.search(name) and len(counts) > counts.sum() / 2
        if are_numbers and len(counts) == len(codes):
            is_id = is_id or is_row_id(name, pd.to_numeric(plain).to_numpy(float))
        return "ids" if are_numbers and is_id else None
    is_free = (counts == 1).sum() > counts.sum() / 2 or (len(counts) > 50 and is_text(text))
    return "free text" if is_free else None
