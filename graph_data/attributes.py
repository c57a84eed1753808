"""Interpret the columns of a node table as categorical or numeric attributes."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from graphopt.common.errors import InputError
from graphopt.graph_data.numbers import (
    BLANKS,
    CURRENCY,
    PLAIN_NUMBER,
    THOUSANDS,
    is_missing_value,
    parse_numbers,
)

MAX_CATEGORY_CODES = 64
"""An integer column with at most this many values may be codes, so it is also a category."""
NUMBER_LIKE = rf"{CURRENCY}?\W*\d[\d\W]*([eE][-+]?\d+)?[A-Za-z]*"
DURATION = r"\d{1,4}(:[0-5]\d){1,2}"
MAX_ORDINAL_LEVELS = 12
"""The most levels of a scale such as 2, 3, 4, more. Beyond it, a word among numbers is an error."""
NAMING_SHARE = 0.9
"""A text column holds names, not categories, if over this share of its cells are unique."""


@dataclass(frozen=True, eq=False)
class Attribute:
    """One categorical or numeric attribute of the nodes."""

    name: str
    values: np.ndarray
    """For each node, a number or an index into `categories`. NaN means unknown."""
    categories: np.ndarray | None = None

    @property
    def is_category(self) -> bool:
        """Whether the attribute is categorical."""
        return self.categories is not None


def as_category(name: str, cells: pd.Series) -> Attribute:
    """Return `cells` as the categorical attribute `name`. Empty cells are unknown."""
    codes, categories = pd.factorize(cells.mask(cells == ""))
    return Attribute(name, np.where(codes < 0, np.nan, codes), np.asarray(categories, object))


def as_number(name: str, cells: pd.Series) -> Attribute:
    """Return `cells` as the numeric attribute `name`. Unreadable cells are unknown.

    Stored runs depend on these rules, so support new number formats in `with_plain_numbers`.
    """
    text = cells.astype(str).str.strip().str.replace("\N{MINUS SIGN}", "-")
    commas = text[text.str.contains(",")]
    if not (commas.str.fullmatch(THOUSANDS).all() or text.str.contains(".", regex=False).any()):
        text = text.str.replace(",", ".")
    values = pd.to_numeric(text, errors="coerce").to_numpy(float, na_value=np.nan)
    return Attribute(name, np.where(np.isfinite(values), values, np.nan))


def with_plain_numbers(
    cells: pd.Series, error: Callable[[int, str], InputError] | None = None
) -> pd.Series:
    """Rewrite a numeric column as plain numbers and empty cells. Return other columns unchanged.

    An unreadable cell in a numeric column raises `error(row, message)`, if that is given.
    """
    text = cells.astype(str)
    codes, spellings = pd.factorize(text)
    is_filled = ~is_missing_value(pd.Series(spellings))[codes]
    looks_numeric = spellings.str.fullmatch(NUMBER_LIKE)[codes]
    if looks_numeric.sum() <= is_filled.sum() / 2:
        return cells
    values = parse_numbers(text)
    is_read = np.isfinite(values)
    for row in np.flatnonzero(is_filled & ~is_read)[:1]:
        is_amount = is_read | text.str.contains(f"{CURRENCY}|%").to_numpy(bool)
        is_quantity = is_amount.sum() > is_filled.sum() / 2 and len(spellings) > MAX_ORDINAL_LEVELS
        if error and (is_quantity or re.fullmatch(rf"\W*{THOUSANDS}\W*", text.iloc[row])):
            remedy = "If the column holds category codes, put a letter before each code."
            problem = f"{text.iloc[row]!r} in the column {cells.name!r} is not a plain number."
            raise error(row, f"{problem} {PLAIN_NUMBER} {remedy}")
        return cells
    other = ~np.isclose(pd.to_numeric(text, errors="coerce"), values, 1e-12, 0)
    cells = cells.copy()
    cells[other] = ["" if np.isnan(value) else f"{value:.15g}" for value in values[other]]
    return cells


def with_plain_quantities(
    cells: pd.Series, error: Callable[[int, str], InputError] | None = None
) -> pd.Series:
    """Like `with_plain_numbers`, but also count durations such as 0:03:16 in their last unit."""
    text = cells.astype(str)
    filled = text[text != ""]
    if not (len(filled) and filled.str.fullmatch(DURATION).all()):
        return with_plain_numbers(cells, error)
    if filled.str.count(":").nunique() > 1:
        return cells
    parts = filled.str.split(":", expand=True).astype(int)
    units = parts @ 60 ** np.arange(parts.shape[1])[::-1]
    return units.astype(str).astype(object).reindex(cells.index, fill_value="")


def attributes_of(columns: pd.DataFrame) -> list[Attribute]:
    """Return the categorical attributes in `columns`, then the numeric ones. Names are skipped."""
    categories, numbers = [], []
    for name, cells in columns.items():
        category, number = as_category(name, cells), as_number(name, cells)
        is_filled = ~cells.astype(str).str.strip().str.lower().isin(BLANKS).to_numpy()
        known, counts = number.values[is_filled], cells[is_filled].value_counts()
        if name != "label" and len(counts) > 2 and not np.isnan(known).any():
            numbers.append(number)
            if not (known % 1).any() and len(counts) <= min(MAX_CATEGORY_CODES, len(known) / 5):
                categories.append(category)
        elif len(counts) and (counts == 1).sum() <= NAMING_SHARE * is_filled.sum():
            categories.append(category)
    return categories + numbers


def standardise(values: np.ndarray, degrees: np.ndarray) -> np.ndarray:
    """Return z-scores, with each node weighted by its degree. Unknown values become 0."""
    weights = degrees * ~np.isnan(values)
    if not weights.any():
        return np.zeros(len(values))
    centred = np.nan_to_num(values - np.average(np.nan_to_num(values), weights=weights))
    return centred / (np.sqrt(np.average(centred**2, weights=weights)) or 1)


def encode_attributes(attributes: list[Attribute], degrees: np.ndarray) -> np.ndarray:
    """Encode `attributes` for the kernels, as float32 of shape (nodes, attributes).

    A category becomes its index, or -1 if unknown. Numbers are standardised, weighted by `degrees`.
    """
    table = np.zeros((len(degrees), len(attributes)), np.float32)
    for column, one in enumerate(attributes):
        if one.is_category:
            table[:, column] = np.nan_to_num(one.values, nan=-1)
        else:
            table[:, column] = standardise(one.values, degrees)
    return table


def mixing(attribute: Attribute, edges: np.ndarray) -> float:
    """Return the share of `edges` within one category, or a numeric attribute's assortativity.

    Edges with an unknown value at either end are left out.
    """
    ends = attribute.values[edges]
    ends = ends[~np.isnan(ends).any(axis=1)]
    if attribute.is_category and len(ends):
        return float(np.mean(ends[:, 0] == ends[:, 1]))
    if not len(ends) or not ends.std():
        return float("nan")
    return float(np.mean((ends - ends.mean()).prod(axis=1)) / ends.var())
