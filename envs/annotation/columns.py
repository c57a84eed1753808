"""Choose which columns an anonymous sample may have, and format the values drawn for them."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from graphopt.envs.annotation.identifiers import Identifiers
from graphopt.envs.annotation.marginals import (
    FEWEST_OCCURRENCES,
    LONGEST_SCALE,
    fit_marginal,
    others_near,
    values_at,
)
from graphopt.graph_data.attributes import (
    NAMING_SHARE,
    Attribute,
    as_category,
    as_number,
    attributes_of,
)
from graphopt.graph_data.dates import at_nearest_months, iso_dates, months_between, seconds_of
from graphopt.graph_data.edge_rows import as_integers_if_whole
from graphopt.graph_data.graph import id_array
from graphopt.graph_data.numbers import is_missing_value

RARE = "other"
LONGEST_NUMBER = 2**53
"""A code above this, such as that of a SIM card, does not fit in a float."""
FEWEST_NUMBERS = 10
"""Values that are drawn from fewer numbers or dates than this would lie too near the real ones."""

Column = dict[str, Any]
"""How a column is written. It has a `name`, a position `place`, and any of these keys:

- `categories`: the cells of a categorical column.
- `numbers`: their values in rising order, if they are numbers.
- `dated`: the values are seconds since 1970, on a grid of `months` months if that is not 0.
- `floats` and `width`: numbers are written as floats, or padded with zeros to this width.
- `renamed`: the real categories were replaced.
- `layout` and `blank`: how `spelling.py` writes the numbers or dates, and a missing one.
- `after_time`: the values are delays from an event's time. It holds their step and decimals.

A column without a `place` is a number that graphopt needs, such as a trait, and is not written.
"""


class SafeColumn(NamedTuple):
    """A real column in the form in which it may be drawn."""

    attribute: Attribute
    column: Column
    numbers: np.ndarray | None = None
    """Its real numbers, if it has any that may be in an order with another column's."""

    def take(self, rows: np.ndarray) -> "SafeColumn":
        """Return the column with these rows only."""
        attribute = replace(self.attribute, values=self.attribute.values[rows])
        return SafeColumn(
            attribute, self.column, None if self.numbers is None else self.numbers[rows]
        )


def safe_columns(
    table: pd.DataFrame, ids: np.ndarray, private: Iterable[Any] = ()
) -> list[SafeColumn]:
    """Return the columns that can be drawn, categorical ones first, with identifiers removed.

    Identifiers include the nodes' `ids` and any other `private` texts.
    """
    # Integers that are read both as categories and as numbers are drawn as categories.
    readings = {one.name: one for one in reversed(attributes_of(table))}
    dates = {name: seconds for name in table if (seconds := seconds_of(table[name])) is not None}
    names = table.drop(columns=[*readings, *dates]).to_numpy().ravel()
    identifiers, found = Identifiers(ids, [*names[names != ""], *private]), []
    attribute: Attribute | None
    column: Column
    for place, (name, cells) in enumerate(table.items()):
        numbers = as_number(name, cells).values
        is_known = ~is_missing_value(cells.astype(str))
        are_numbers = bool(is_known.any() and not np.isnan(numbers[is_known]).any())
        if (are_numbers or name in dates) and _has_too_few_values(dates.get(name, numbers)):
            continue
        if name in dates:
            attribute = Attribute(name, dates[name])
            column = {"dated": True, "months": months_between(dates[name][is_known])}
        elif name not in readings:
            continue
        elif identifiers.in_column(name, cells[is_known].unique(), are_numbers) or (
            are_numbers and readings[name].is_category and np.nanmax(abs(numbers)) > LONGEST_NUMBER
        ):
            attribute, column = _pseudonymise(name, cells.where(is_known, ""), are_numbers)
        elif not readings[name].is_category:
            attribute, column = readings[name], {}
        elif are_numbers:
            attribute, column = _encode_numbers(name, cells, numbers, identifiers)
        else:
            attribute, column = _merge_rare(readings[name], identifiers)
        if are_numbers and not (column.get("renamed") and "numbers" not in column):
            column |= _spelling(cells[is_known])
        if attribute is not None:
            listed = {} if attribute.categories is None else {"categories": [*attribute.categories]}
            real = numbers if "numbers" in column else None if listed else attribute.values
            column = {"name": name, "place": place, **listed, **column}
            found.append(SafeColumn(attribute, column, real))
    return sorted(found, key=lambda one: not one.attribute.is_category)


def as_numbers(column: Column, values: np.ndarray) -> np.ndarray:
    """Return the numbers that drawn values stand for. Dates are rounded to the column's step."""
    if "numbers" in column:
        return _look_up(column["numbers"], values)
    return at_nearest_months(values, column.get("months", 0))


def as_codes(column: Column, numbers: np.ndarray) -> np.ndarray:
    """Turn the numbers of a category back into its codes. Other columns stay as they are."""
    if "numbers" not in column:
        return numbers
    return np.where(np.isnan(numbers), np.nan, np.searchsorted(column["numbers"], numbers))


def format_cells(column: Column, values: np.ndarray) -> np.ndarray:
    """Return the cells for drawn values: objects, with an empty text where a value is NaN."""
    is_known, cells = ~np.isnan(values), np.full(len(values), "", object)
    known = values[is_known]
    if "categories" in column:
        known = id_array(column["categories"])[known.astype(np.int64)]
    elif column.get("dated"):
        known = iso_dates(known)
    elif not column.get("floats"):
        known = as_integers_if_whole(known)
    width = column.get("width")
    cells[is_known] = [str(cell).zfill(width) for cell in known] if width else known
    return cells


def _has_too_few_values(values: np.ndarray) -> bool:
    """Whether a column has too few values to draw from, or one large value among blanks."""
    known = values[np.isfinite(values)]
    if len(known) < FEWEST_NUMBERS:
        return True
    return bool(
        2 * len(known) < len(values) and not np.ptp(known) and abs(known[0]) > LONGEST_SCALE
    )


def _spelling(cells: pd.Series) -> Column:
    if isinstance(cells.iloc[0], float):
        return {"floats": True}
    text = cells.astype(str)
    is_padded = text.str.match(r"0\d").any() and text.str.isdecimal().all()
    return {"width": int(text.str.len().min())} if is_padded else {}


def _look_up(table: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Return each code's entry in the table. NaN stays."""
    return np.append(table, np.nan)[np.nan_to_num(codes, nan=-1).astype(np.int64)]


def _counts(attribute: Attribute) -> np.ndarray:
    return np.bincount(attribute.values[~np.isnan(attribute.values)].astype(np.int64))


def _relabel(attribute: Attribute, names: list[Any]) -> Attribute:
    """Give each category its name from the list. Those that get the same name become one."""
    codes, categories = pd.factorize(id_array(names))
    return replace(attribute, values=_look_up(codes, attribute.values), categories=categories)


def _pseudonymise(
    name: str, cells: pd.Series, are_numbers: bool
) -> tuple[Attribute | None, Column]:
    """Replace references to people by numbers. Return None if the values hardly repeat."""
    attribute = as_category(name, cells)
    counts = _counts(attribute)
    if counts[counts < FEWEST_OCCURRENCES].sum() > NAMING_SHARE * counts.sum():
        return None, {}
    numbers = pd.factorize(np.where(counts < FEWEST_OCCURRENCES, -1, np.arange(len(counts))))[0]
    names = [number if are_numbers else f"{name} {number}" for number in numbers.tolist()]
    return _relabel(attribute, names), {"renamed": True}


def _merge_rare(attribute: Attribute, identifiers: Identifiers) -> tuple[Attribute, Column]:
    """Merge rare text categories, and rename any that could identify someone."""
    counts, real = _counts(attribute), np.asarray(attribute.categories)
    # A column of two values, such as true and false, has no place for a third.
    rare = real[counts.argmax()] if len(real) == 2 and counts.max() >= FEWEST_OCCURRENCES else RARE
    names = [
        cell if n >= FEWEST_OCCURRENCES else rare for cell, n in zip(real, counts, strict=True)
    ]
    found = [cell for cell in dict.fromkeys(names) if identifiers.in_cell(cell)]
    neutral = {cell: f"{attribute.name} {number}" for number, cell in enumerate(found)}
    pooled = _relabel(attribute, [neutral.get(cell, cell) for cell in names])
    return pooled, {"renamed": bool(neutral)}


def _encode_numbers(
    name: str, cells: pd.Series, numbers: np.ndarray, identifiers: Identifiers
) -> tuple[Attribute | None, Column]:
    """Merge each rare number into the nearest common one. Replace extremes and possible ids."""
    is_known = ~np.isnan(numbers)
    distinct, counts = np.unique(numbers[is_known], return_counts=True)
    if not len(common := distinct[counts >= FEWEST_OCCURRENCES]):
        return None, {}
    is_renamed = name != "label" and identifiers.may_be_in_codes(common)
    if is_renamed:
        shown = others_near(common)
    elif name == "label":
        shown = common
    else:
        shown = common.clip(*values_at(fit_marginal(numbers[is_known]), np.array([0.0, 1.0])))
    safe, codes = np.unique(shown, return_inverse=True)
    values = np.full(len(numbers), np.nan)
    values[is_known] = codes[np.searchsorted((common[1:] + common[:-1]) / 2, numbers[is_known])]
    spelling = dict(zip(numbers[is_known], cells[is_known], strict=True))
    categories = id_array(
        spelling.get(number, number) for number in as_integers_if_whole(safe).tolist()
    )
    return Attribute(name, values, categories), {"numbers": safe.tolist(), "renamed": is_renamed}
