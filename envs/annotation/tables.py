"""Fit and draw the columns of any table: of nodes, of a log's events, or of a database."""

import json
from collections.abc import Sequence

import numpy as np

from graphopt.common.arrays import Arrays, join, part
from graphopt.envs.annotation.columns import Column, SafeColumn, as_codes, as_numbers
from graphopt.envs.annotation.orders import enforce_orders, fit_orders
from graphopt.envs.annotation.rows import draw_rows, fit_rows
from graphopt.graph_data.attributes import Attribute


def fit_table(
    found: Sequence[SafeColumn], given: np.ndarray, groups: np.ndarray | None = None
) -> Arrays:
    """Fit the columns, and any order between them. `given` and `groups` are as in `fit_rows`."""
    columns = json.dumps([one.column for one in found], default=str)
    unordered = np.full(len(given), np.nan)
    numbers = [unordered if one.numbers is None else one.numbers for one in found]
    return join(rows=fit_rows([one.attribute for one in found], given, groups)) | {
        "columns": np.frombuffer(columns.encode(), np.uint8),
        "orders": fit_orders(np.reshape(numbers, (len(found), len(given))).T),
    }


def columns_of(model: Arrays) -> list[Column]:
    """Return how each column of a fitted table is written, in the order of drawing."""
    return json.loads(model["columns"].tobytes()) if "columns" in model else []


def draw_table(
    model: Arrays, given: np.ndarray, rng: np.random.Generator, groups: np.ndarray | None = None
) -> np.ndarray:
    """Draw rows as `draw_rows` does, and enforce the orders between columns on their numbers."""
    drawn, columns = draw_rows(part(model, "rows"), given, rng, groups), columns_of(model)
    for column, values in zip(columns, drawn.T, strict=True):
        values[:] = as_numbers(column, values)
    drawn = enforce_orders(drawn, model["orders"], rng) if len(model["orders"]) else drawn
    for column, values in zip(columns, drawn.T, strict=True):
        values[:] = as_codes(column, values)
    return drawn


def as_attributes(columns: Sequence[Column], rows: np.ndarray) -> list[Attribute]:
    """Return drawn rows as attributes, like those that the table was fitted to."""
    pairs = zip(columns, rows.T, strict=True)
    return [Attribute(one["name"], values, one.get("categories")) for one, values in pairs]
