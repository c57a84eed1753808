"""Preserve any order between two columns that holds in every real row, such as start < end."""

from itertools import pairwise

import numpy as np

SHARES = np.geomspace(0.01, 1, 20)
FEWEST_ROWS = 10
"""An order that holds in fewer rows than this is treated as chance."""


def fit_orders(table: np.ndarray) -> np.ndarray:
    """Find the orders among columns of numbers, in which NaN is unknown.

    Returns:
        A row for each order: the lower column, the higher one, and 1 if they are never equal.
        Orders that follow from the columns' ranges are left out. Chains start at their lowest.
    """
    varying = [
        c for c, cells in enumerate(table.T) if len(np.unique(cells[np.isfinite(cells)])) > 2
    ]
    lowest, highest = (limit(table[:, varying], axis=0) for limit in (np.nanmin, np.nanmax))
    may_cross = (highest[:, None] >= lowest) & ~np.eye(len(varying), dtype=bool)
    orders = []
    for lower, is_rival in zip(varying, may_cross, strict=True):
        higher = np.array(varying)[is_rival]
        # Most pairs are ruled out by the first few rows, which keeps a wide table quick.
        for first, last in pairwise([0, 100, 2000, len(table)]):
            rows = table[first:last]
            higher = higher[~(rows[:, [lower]] > rows[:, higher]).any(axis=0)]
        for column in higher.tolist():
            gaps = table[:, column] - table[:, lower]
            if np.isfinite(gaps).sum() >= FEWEST_ROWS and (np.nanmax(gaps) > 0 or lower < column):
                orders.append((lower, column, np.nanmin(gaps) > 0))
    found = np.array(orders, np.int64).reshape(-1, 3)
    below = np.bincount(found[:, 1], minlength=table.shape[1])
    return found[below[found[:, 0]].argsort(stable=True)]


def enforce_orders(table: np.ndarray, orders: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return a copy of a drawn table in which all orders hold, using only values that it has.

    Rows first exchange their higher cells, which keeps each column's distribution. Where that is
    not enough, the higher cell is raised as far as needed, or else the lower one is lowered. If
    that fails too, the higher cell is left unknown.
    """
    ordered = table.copy()
    for higher in reversed(dict.fromkeys(orders[::-1, 1])):
        own = orders[orders[:, 1] == higher]
        limits = np.fmax.reduce(ordered[:, own[:, 0]], axis=1)
        _exchange(limits, ordered[:, higher], own[:, 2].any(), rng)
    for sign, sweep in ((1, orders), (-1, orders[::-1][:, [1, 0, 2]])):
        for fixed, moved, is_strict in sweep:
            limits, cells = sign * ordered[:, fixed], sign * ordered[:, moved]
            choices = np.unique(sign * table[np.isfinite(table[:, moved]), moved])
            rows = np.flatnonzero(_are_broken(limits, cells, is_strict))
            nearest = np.searchsorted(choices, limits[rows], "right" if is_strict else "left")
            ordered[rows, moved] = sign * choices[nearest.clip(max=len(choices) - 1)]
    for lower, higher, is_strict in orders:
        ordered[_are_broken(ordered[:, lower], ordered[:, higher], is_strict), higher] = np.nan
    return ordered


def _exchange(
    limits: np.ndarray, cells: np.ndarray, is_strict: bool, rng: np.random.Generator
) -> None:
    """Reassign cells by the rank of their limits, among the violating rows and ever more others."""
    is_known = np.isfinite(limits + cells)
    for share in SHARES:
        if not (is_broken := _are_broken(limits, cells, is_strict)).any():
            return
        rows = np.flatnonzero(is_known & (is_broken | (rng.random(len(cells)) < share)))
        cells[rows[limits[rows].argsort(stable=True)]] = np.sort(cells[rows])


def _are_broken(lower: np.ndarray, higher: np.ndarray, is_strict: bool) -> np.ndarray:
    return lower >= higher if is_strict else lower > higher
