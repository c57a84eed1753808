"""Node attributes as categories and numbers."""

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
    is_gap,
    numbers_in,
)

MOST_CODES = 64
"""A column of no more whole numbers than this may be codes, so it is read both ways."""
NUMBER_LIKE = rf"{CURRENCY}?\W*\d[\d\W]*([eE][-+]?\d+)?[A-Za-z]*"
MOST_GRADES = 12
"""Of a scale such as 2, 3, 4, more. With more values, a word among numbers is a mistake."""
NAMING_SHARE = 0.9
"""A column of text names its nodes if more than this share of its cells occur once."""


@dataclass(frozen=True, eq=False)
class Attribute:
    name: str
    values: np.ndarray
    """For each node, a number or its category's place. NaN is unknown."""
    categories: np.ndarray | None = None

    @property
    def is_category(self) -> bool:
        return self.categories is not None


def as_category(name: str, cells: pd.Series) -> Attribute:
    codes, categories = pd.factorize(cells.mask(cells == ""))
    return Attribute(name, np.where(codes < 0, np.nan, codes), np.asarray(categories, object))


def as_number(name: str, cells: pd.Series) -> Attribute:
    """Stored runs depend on this reading. Other spellings are for `with_plain_numbers`."""
    text = cells.astype(str).str.strip().str.replace("\N{MINUS SIGN}", "-")
    commas = text[text.str.contains(",")]
    if not (commas.str.fullmatch(THOUSANDS).all() or text.str.contains(".", regex=False).any()):
        text = text.str.replace(",", ".")
    values = pd.to_numeric(text, errors="coerce").to_numpy(float, na_value=np.nan)
    return Attribute(name, np.where(np.isfinite(values), values, np.nan))


def with_plain_numbers(cells: pd.Series, error: Callable[[int, str], InputError]) -> pd.Series:
    """Respell a column of numbers as plain numbers and empty cells. Leave any other as it is.

    A cell that cannot be read in a column of numbers is an error, made from its row and a message.
    """
    text = cells.astype(str)
    codes, spellings = pd.factorize(text)
    is_filled = ~is_gap(pd.Series(spellings))[codes]
    looks_so = spellings.str.fullmatch(NUMBER_LIKE)[codes]
    if looks_so.sum() <= is_filled.sum() / 2:
        return cells
    values = numbers_in(text)
    is_read = np.isfinite(values)
    for row in np.flatnonzero(is_filled & ~is_read)[:1]:
        is_amount = is_read | text.str.contains(f"{CURRENCY}|%").to_numpy(bool)
        is_quantity = is_amount.sum() > is_filled.sum() / 2 and len(spellings) > MOST_GRADES
        if is_quantity or re.fullmatch(rf"\W*{THOUSANDS}\W*", text.iloc[row]):
            remedy = "If the column holds category codes, put a letter before each code."
            problem = f"{text.iloc[row]!r} in the column {cells.name!r} is not a plain number."
            raise error(row, f"{problem} {PLAIN_NUMBER} {remedy}")
        return cells
    other = ~np.isclose(pd.to_numeric(text, errors="coerce"), values, 1e-12, 0)
    cells = cells.copy()
    cells[other] = ["" if np.isnan(value) else f"{value:.15g}" for value in values[other]]
    return cells


def attributes_of(columns: pd.DataFrame) -> list[Attribute]:
    """The categories, and then the numbers. A column that only names the nodes is neither."""
    categories, numbers = [], []
    for name, cells in columns.items():
        category, number = as_category(name, cells), as_number(name, cells)
        is_filled = ~cells.astype(str).str.strip().str.lower().isin(BLANKS).to_numpy()
        known, counts = number.values[is_filled], cells[is_filled].value_counts()
        if name != "label" and len(counts) > 2 and not np.isnan(known).any():
            numbers.append(number)
            if not (known % 1).any() and len(counts) <= min(MOST_CODES, len(known) / 5):
                categories.append(category)
        elif len(counts) and (counts == 1).sum() <= NAMING_SHARE * is_filled.sum():
            categories.append(category)
    return categories + numbers


def deviations(values: np.ndarray, degrees: np.ndarray) -> np.ndarray:
    """A number standardised over the ends of the edges, and 0 where it is unknown."""
    weights = degrees * ~np.isnan(values)
    if not weights.any():
        return np.zeros(len(values))
    centred = np.nan_to_num(values - np.average(np.nan_to_num(values), weights=weights))
    return centred / (np.sqrt(np.average(centred**2, weights=weights)) or 1)


def encoded(attributes: list[Attribute], degrees: np.ndarray) -> np.ndarray:
    """As compiled code reads them, shape (nodes, attributes). An unknown category is -1."""
    table = np.zeros((len(degrees), len(attributes)), np.float32)
    for column, one in enumerate(attributes):
        is_code, values = one.is_category, one.values
        table[:, column] = np.nan_to_num(values, nan=-1) if is_code else deviations(values, degrees)
    return table


def mixing(attribute: Attribute, edges: np.ndarray) -> float:
    """The share of edges within a category, or a number's assortativity, where both are known."""
    ends = attribute.values[edges]
    ends = ends[~np.isnan(ends).any(axis=1)]
    if attribute.is_category and len(ends):
        return float(np.mean(ends[:, 0] == ends[:, 1]))
    if not len(ends) or not ends.std():
        return float("nan")
    return float(np.mean((ends - ends.mean()).prod(axis=1)) / ends.var())
