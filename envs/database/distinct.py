"""Make drawn cells distinct where a key or a UNIQUE constraint needs that, with little change.

One column of each constraint must differ within *groups* of rows, which agree in its other columns.
A group lies in one piece of the sample if a growing parent defines it. Otherwise the pieces share
it, and take turns at the possible values.
"""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pandas as pd

from graphopt.envs.annotation.columns import SafeColumn, as_numbers, format_cells
from graphopt.envs.annotation.marginals import decimals_of, step_of
from graphopt.envs.annotation.spelling import spelt
from graphopt.graph_data.database.tables import LinkedTable
from graphopt.graph_data.dates import MEAN_MONTH


class Turn(NamedTuple):
    """A piece's number, among the pieces that share the groups."""

    number: int = 0
    pieces: int = 1


def distinct_columns(table: LinkedTable, drawn: Collection[str]) -> dict[str, list[str]]:
    """Choose a `drawn` column of each constraint, with the columns that define its groups."""
    found: dict[str, set[str]] = {}
    for columns in sorted(table.constraints, key=len):
        free = [name for name in columns if name in drawn]
        if free and not any(name in found and found[name] <= {*columns} for name in free):
            found[free[-1]] = found.get(free[-1], {*columns}) & {*columns}
    return {name: sorted(others - found.keys()) for name, others in found.items()}


def groups_of(columns: list[np.ndarray], count: int) -> np.ndarray:
    """Number the `count` rows so that those which agree in all `columns` have the same number."""
    frame = pd.DataFrame(dict(enumerate([np.zeros(count), *columns])))
    return frame.groupby([*frame], sort=False).ngroup().to_numpy()


def _ranks(groups: np.ndarray) -> np.ndarray:
    return pd.Series(groups).groupby(groups).cumcount().to_numpy()


def first_count(table: LinkedTable, name: str, others: list[str]) -> int | None:
    """Return the number at which a column starts to count each group's rows, if it does that."""
    cells = table.cells[name].astype(str)
    if not cells.str.fullmatch(r"-?\d+(\.0)?").all():
        return None
    if table.key == (name,):
        return 1
    numbers = cells.astype(float).to_numpy()
    order = numbers.argsort()
    groups = groups_of([table.cells[other].to_numpy() for other in others], len(table))
    is_count = (numbers[order] == numbers.min() + _ranks(groups[order])).all()
    return int(numbers.min()) if is_count else None


def counted(first: int, groups: np.ndarray, turn: Turn) -> np.ndarray:
    """Count each group's rows from `first`."""
    return first + _ranks(groups) * turn.pieces + turn.number


def spread(places: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Move integers apart until each group's differ, within their range if it has room."""
    order = np.lexsort((places, groups))
    groups, result = groups[order], np.empty_like(places)
    ranks, sizes = _ranks(groups), np.bincount(groups)[groups]
    starts = pd.Series(places[order] - ranks).groupby(groups).cummax().to_numpy()
    result[order] = np.minimum(starts, np.maximum(places.max() + 1 - sizes, places.min())) + ranks
    return result


def spread_numbers(
    one: SafeColumn, values: np.ndarray, groups: np.ndarray, turn: Turn
) -> np.ndarray:
    """Return the cells of drawn numbers or dates, moved apart in the real column's steps."""
    assert one.numbers is not None
    real, numbers = one.numbers[~np.isnan(one.numbers)], as_numbers(one.column, values).copy()
    decimals = decimals_of(real)
    step = max(step_of((real * 10.0**decimals).round().astype(np.int64)), 1) / 10.0**decimals
    step = one.column.get("months", 0) * MEAN_MONTH or step
    column = {
        key: value for key, value in one.column.items() if key not in ("categories", "numbers")
    }
    if (is_known := ~np.isnan(numbers)).any():
        steps = ((numbers[is_known] - real.min()) / step).round().astype(np.int64)
        steps = spread(steps // turn.pieces, groups[is_known]) * turn.pieces + turn.number
        numbers[is_known] = (real.min() + steps * step).round(decimals)
    numbers = as_numbers(column, numbers)
    return spelt(column, numbers, format_cells(column, numbers))


def spread_categories(one: SafeColumn, codes: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Give a group's rows different categories, as far as there are enough that are not rare."""
    common = sum(cell is not None for cell in one.column["categories"])
    codes = codes.copy()
    if (is_common := codes < common).any():
        moved = spread(codes[is_common].astype(np.int64), groups[is_common])
        codes[is_common] = moved.clip(max=len(one.column["categories"]) - 1)
    return codes
