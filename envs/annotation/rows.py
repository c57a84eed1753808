"""Draw rows that resemble a table's rows without copying any, one column after another.

Each column is drawn from a small tree. The tree sees what is *given* about the row, such as its
node's degree, and the columns that were drawn before. A row may also belong to *groups*, such as
its sender's events, and then the tree sees that column's earlier values in each group.

A tree draws a *symbol*: 0 for an empty cell, or else a category or an interval of quantiles, from
1. The outcome -1 - g repeats the last value in group g instead.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from graphopt.common.arrays import Arrays, join, part
from graphopt.envs.annotation.marginals import fit_marginal, values_at
from graphopt.envs.annotation.trees import (
    HIGHEST_LEVEL,
    code_levels,
    fit_tree,
    leaf_of,
    rank_levels,
)
from graphopt.envs.kernel.bookkeeping import entry_point, inlined, random_below
from graphopt.graph_data.attributes import Attribute

CUTS = ndtr(np.linspace(-2.8, 2.8, 33))
"""The quantiles that divide a numeric column into intervals, which are narrower in the tails."""
SPLIT_CLASSES = 32
"""In choosing its splits, a tree tells only this many of the commonest outcomes apart."""
MOST_EARLIER = 48
"""A tree sees at most this many earlier columns, so that the time is linear in the columns."""
REPEATED_BELOW = 1 / 16
"""A value in a larger share of the rows is always drawn by its symbol, and never repeated."""
LAST, COUNT, TOTAL, STREAK = range(4)
"""What is remembered of a group: its last row, its rows, their symbols' sum, and equal ones."""
PER_GROUP = 4


class History(NamedTuple):
    """One column's symbols so far, by group."""

    groups: np.ndarray  # The number of each row's groups, (rows, groups), or -1 for none.
    memory: np.ndarray
    symbols: np.ndarray
    scale: float  # What turns a mean symbol into a level.


class Urns(NamedTuple):
    """Each leaf's outcomes. They are drawn without replacement, which keeps their shares."""

    outcomes: np.ndarray
    start: np.ndarray
    left: np.ndarray


def levels_of(attributes: Sequence[Attribute], count: int) -> np.ndarray:
    """Return the attributes of `count` rows as levels, which another table's trees can be given."""
    levels = [(code_levels if one.is_category else rank_levels)(one.values) for one in attributes]
    return np.array(levels, np.uint8).reshape(len(attributes), count).T


def fit_rows(
    attributes: Sequence[Attribute], given: np.ndarray, groups: np.ndarray | None = None
) -> Arrays:
    """Fit a tree to each column.

    Args:
        attributes: The columns.
        given: The levels that are known of each row before it is drawn, shape (rows, any).
        groups: Each row's groups, shape (rows, kinds of group). Kinds do not share numbers.

    Returns:
        Arrays that hold no row, and no number of any row.
    """
    model: Arrays = {"count": np.array([len(attributes)])}
    earlier: list[np.ndarray] = []
    for place, one in enumerate(attributes):
        is_known, symbols = ~np.isnan(one.values), np.zeros(len(given), np.int32)
        if one.is_category or not is_known.any():
            symbols[is_known], own = one.values[is_known] + 1, {}
        else:
            known = np.sort(one.values[is_known])
            tops = np.unique([*np.quantile(known, CUTS, method="lower"), known[-1]])
            symbols[is_known] = np.searchsorted(tops, one.values[is_known]) + 1
            cuts = np.append(0, np.searchsorted(known, tops, "right") / len(known))
            own = join(marginal=fit_marginal(known)) | {"cuts": cuts}
        own["symbols"] = np.array([max(symbols.max(initial=0), 1)])
        history, features = _start(own, symbols, groups), _features(given, earlier, groups)
        _, value, counts = np.unique(one.values, return_inverse=True, return_counts=True)
        may_repeat = is_known & (counts[value] < REPEATED_BELOW * len(value))
        outcomes = symbols.copy()
        _replay(history, np.where(may_repeat, value, -1), features, outcomes)
        own["tree"], leaves = fit_tree(features, _targets(own, symbols, outcomes))
        cells, own["counts"] = np.unique(
            np.stack([leaves, outcomes], 1), axis=0, return_counts=True
        )
        model |= join(**{str(place): own | {"cells": cells.astype(np.int32)}})
        earlier.append(code_levels(symbols - 1))
    return model


def draw_rows(
    model: Arrays, given: np.ndarray, rng: np.random.Generator, groups: np.ndarray | None = None
) -> np.ndarray:
    """Draw a row for each row of `given`. The arguments are as in `fit_rows`.

    Returns:
        Numbers and the codes of categories, shape (rows, columns), with NaN for an empty cell.
    """
    rows = np.empty((len(given), model["count"][0]), order="F")
    earlier: list[np.ndarray] = []
    for place in range(rows.shape[1]):
        own, origin = part(model, str(place)), np.arange(len(given))
        leaves, outcomes = own["cells"].repeat(own["counts"], axis=0).T
        sizes = np.bincount(leaves)
        urns = Urns(outcomes.copy(), np.append(0, sizes.cumsum()), sizes)
        history = _start(own, np.zeros(len(given), np.int32), groups)
        random = rng.integers(1, 2**63, 1, np.uint64)
        _draw(own["tree"], urns, history, _features(given, earlier, groups), origin, random)
        values = symbols = history.symbols - 1
        if "cuts" in own:
            shares = rng.uniform(own["cuts"][symbols.clip(0)], own["cuts"][symbols.clip(0) + 1])
            values = values_at(part(own, "marginal"), shares[origin])
        rows[:, place] = np.where(symbols < 0, np.nan, values)
        earlier.append(code_levels(symbols))
    return rows


def _start(column: Arrays, symbols: np.ndarray, groups: np.ndarray | None) -> History:
    groups = np.empty((len(symbols), 0), np.int32) if groups is None else groups
    memory = np.zeros((groups.max(initial=0) + 1, 4), np.int64)
    scale = float((HIGHEST_LEVEL - 1) / column["symbols"][0])
    return History(np.ascontiguousarray(groups, np.int32), memory, symbols, scale)


def _features(
    given: np.ndarray, earlier: list[np.ndarray], groups: np.ndarray | None
) -> np.ndarray:
    """Return the levels that a tree sees. The first ones, for the groups, are filled in later."""
    room = np.zeros((len(given), 0 if groups is None else PER_GROUP * groups.shape[1]), np.uint8)
    return np.ascontiguousarray(np.column_stack([room, given, *earlier[-MOST_EARLIER:]]), np.uint8)


def _targets(column: Arrays, symbols: np.ndarray, outcomes: np.ndarray) -> np.ndarray:
    """Return what a tree's splits should predict: a class, or a number's normal score."""
    if "cuts" not in column:
        _, classes, counts = np.unique(outcomes, return_inverse=True, return_counts=True)
        return np.argsort(-counts, stable=True).argsort().clip(max=SPLIT_CLASSES)[classes]
    scores = np.append(0, ndtri((column["cuts"][1:] + column["cuts"][:-1]) / 2))[symbols]
    repeats = (outcomes == -1 - group for group in range(-outcomes.min()))
    return np.column_stack([scores, 2 * (symbols == 0), *(2 * one for one in repeats)])


@entry_point
def _replay(
    history: History, values: np.ndarray, features: np.ndarray, outcomes: np.ndarray
) -> None:
    """Fill in the groups' features of real rows, and mark the `values` that are repeats."""
    for row in range(len(values)):
        _recall(history, row, features[row])
        for kind in range(history.groups.shape[1] - 1, -1, -1):
            last = _last_row(history, row, kind)
            if last >= 0 and values[last] == values[row] >= 0:
                outcomes[row] = -1 - kind
        _remember(history, row)


@entry_point
def _draw(
    tree: np.ndarray,
    urns: Urns,
    history: History,
    features: np.ndarray,
    origin: np.ndarray,
    random: np.ndarray,
) -> None:
    """Draw each row's symbol. A row that repeats a value gets its first row as its `origin`."""
    for row in range(len(features)):
        _recall(history, row, features[row])
        leaf, history.symbols[row] = leaf_of(tree, features[row]), -1
        while history.symbols[row] < 0:
            outcome = _take(urns, leaf, random)
            if outcome >= 0:
                history.symbols[row] = outcome
            elif _last_row(history, row, -1 - outcome) >= 0:
                last = _last_row(history, row, -1 - outcome)
                history.symbols[row], origin[row] = history.symbols[last], origin[last]
            elif not random_below(random, 16):  # Nothing can be repeated, so try another leaf.
                leaf = random_below(random, len(urns.left))
        _remember(history, row)


@inlined
def _take(urns: Urns, leaf: int, random: np.ndarray) -> int:
    first = urns.start[leaf]
    if not urns.left[leaf]:
        urns.left[leaf] = urns.start[leaf + 1] - first
    at = first + random_below(random, urns.left[leaf])
    urns.left[leaf] -= 1
    outcome, end = urns.outcomes[at], first + urns.left[leaf]
    urns.outcomes[at], urns.outcomes[end] = urns.outcomes[end], outcome
    return outcome


@inlined
def _last_row(history: History, row: int, kind: int) -> int:
    group = history.groups[row, kind]
    if group < 0 or history.memory[group, COUNT] == 0:
        return -1
    return history.memory[group, LAST]


@inlined
def _recall(history: History, row: int, features: np.ndarray) -> None:
    """Write each group's last symbol, its mean symbol, its run of equal ones, and its rows."""
    for kind in range(history.groups.shape[1]):
        last = _last_row(history, row, kind)
        if last >= 0:
            memory, at = history.memory[history.groups[row, kind]], PER_GROUP * kind
            features[at] = min(1 + history.symbols[last], HIGHEST_LEVEL)
            features[at + 1] = 1 + int(history.scale * memory[TOTAL] / memory[COUNT])
            features[at + 2] = min(memory[STREAK], 8)
            features[at + 3] = min(memory[COUNT], 64)


@inlined
def _remember(history: History, row: int) -> None:
    for kind in range(history.groups.shape[1]):
        if history.groups[row, kind] >= 0:
            memory, symbol = history.memory[history.groups[row, kind]], history.symbols[row]
            memory[STREAK] = 1 + memory[STREAK] * (history.symbols[memory[LAST]] == symbol)
            memory[LAST] = row
            memory[COUNT] += 1
            memory[TOTAL] += symbol
