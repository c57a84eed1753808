"""Fit and draw the weight of each event, and a log's further columns."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd

from graphopt.common.arrays import Arrays
from graphopt.envs.annotation.columns import SafeColumn, format_cells, safe_columns
from graphopt.envs.annotation.marginals import FEWEST_OCCURRENCES, decimals_of, step_of
from graphopt.envs.annotation.spelling import spelt, with_spelling
from graphopt.envs.annotation.tables import columns_of, draw_table, fit_table
from graphopt.envs.annotation.trees import HIGHEST_LEVEL
from graphopt.graph_data.attributes import Attribute, with_plain_quantities
from graphopt.graph_data.edge_rows import EdgeRows
from graphopt.graph_data.logs import hour_length, hours_of_week, previous_in
from graphopt.graph_data.numbers import NUMBER

FITTED_EVENTS, STRETCHES = 200_000, 16
"""A longer log is fitted on that many events: all those of some ties in some of its stretches."""


def fit_details(
    events: EdgeRows, link: np.ndarray, tie: np.ndarray, given: np.ndarray, ids: np.ndarray
) -> Arrays:
    """Fit the columns of the real events.

    Args:
        events: The log, with each event's source first.
        link: Each event's link.
        tie: Each link's tie.
        given: The levels that describe each link.
        ids: The nodes' ids, which no drawn cell may hold.

    Returns:
        A fitted table, or nothing if the log has no weights and no column that can be drawn.
    """
    if events.weight is None and events.details is None:
        return {}
    stretch = tie[link] * STRETCHES + np.arange(len(link)) * STRETCHES // len(link)
    chances = np.random.default_rng(0).random(stretch.max() + 1)
    kept = np.flatnonzero(chances[stretch] < FITTED_EVENTS / len(link))
    kept = kept if len(kept) >= FITTED_EVENTS // 4 else np.arange(min(len(link), FITTED_EVENTS))
    hour, around = hour_length(events), _describe(events, link, tie, given, hour_length(events))
    events, found = events.take(kept), []
    if events.details is not None:
        cells = events.details.astype(object)
        plain = pd.DataFrame({name: with_plain_quantities(cells[name]) for name in cells})
        for one in safe_columns(plain, ids, _of_few_nodes(plain, events.pairs)):
            found.append(_after_time(with_spelling(one, cells[one.column["name"]]), events))
    if events.weight is not None:
        weight = Attribute("weight", events.weight)
        found.append(SafeColumn(weight, {"name": "weight"}, events.weight))
    if not found:
        return {}
    return fit_table(found, *(one[kept] for one in around)) | {"hour": np.array([hour])}


def draw_details(
    events: EdgeRows,
    link: np.ndarray,
    tie: np.ndarray,
    given: np.ndarray,
    model: Arrays,
    rng: np.random.Generator,
) -> EdgeRows:
    """Return a sample's events with drawn columns. The arguments are as in `fit_details`."""
    if not model:
        return events
    levels, groups = _describe(events, link, tie, given, model["hour"][0])
    details = {}
    for column, values in zip(
        columns_of(model), draw_table(model, levels, rng, groups).T, strict=True
    ):
        if "place" not in column:
            events = replace(events, weight=values.copy())
            continue
        if "after_time" in column:
            step, decimals = column["after_time"]
            values = (values + _floored(events, step)).round(decimals)
        codes, distinct = pd.factorize(values, use_na_sentinel=False)
        recoded, cells = pd.factorize(spelt(column, distinct, format_cells(column, distinct)))
        place = column["place"], column["name"]
        details[place] = pd.Categorical.from_codes(recoded[codes], pd.Index(cells, dtype=object))
    frame = pd.DataFrame({name: details[place, name] for place, name in sorted(details)})
    return replace(events, details=frame if details else None)


def _describe(
    events: EdgeRows, link: np.ndarray, tie: np.ndarray, given: np.ndarray, hour: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return the levels that describe each event, and its groups: its tie, source and target."""
    times, count, tie = np.asarray(events.time), len(link), tie[link].astype(np.int32)
    previous, hours = previous_in(tie), hours_of_week(times, hour)
    levels = np.empty((count, 5 + given.shape[1]), np.uint8)
    levels[:, 0], levels[:, 1] = hours % 24, hours // 24
    levels[:, 2] = np.linspace(0, 64, count, endpoint=False)
    levels[:, 3] = np.where(previous < 0, 0, 1 + (link[previous] == link))
    share = (times - times[previous]) / (np.ptp(times) or 1)
    levels[:, 4] = np.where(previous < 0, HIGHEST_LEVEL, np.log2(1 + 2**40 * share.clip(0)))
    levels[:, 5:] = given[link]
    return levels, _groups(events.pairs, tie)


def _groups(pairs: np.ndarray, tie: np.ndarray) -> np.ndarray:
    """Return the groups of events or links, for `fit_rows`: their tie, source and target."""
    groups = np.column_stack([tie.astype(np.int32), pairs.astype(np.int32)])
    groups[:, 1:] += np.int32(tie.max() + 1) + np.array([0, pairs.max() + 1], np.int32)
    return groups


def _of_few_nodes(table: pd.DataFrame, pairs: np.ndarray) -> list[str]:
    """Return the texts that recur, but only at one or two nodes, which they could thus identify."""
    found = []
    for _, cells in table.items():
        holders = pd.DataFrame(pairs).groupby(cells.to_numpy(), sort=False).nunique().min(axis=1)
        counts = Counter(cells)
        found += [
            cell
            for cell in holders.index[holders < FEWEST_OCCURRENCES]
            if counts[cell] >= FEWEST_OCCURRENCES and not NUMBER.fullmatch(str(cell))
        ]
    return found


def _after_time(one: SafeColumn, events: EdgeRows) -> SafeColumn:
    """Turn a column of times that follow the event's, such as a due date, into the delay."""
    values, is_dated = one.attribute.values, bool(one.column.get("dated"))
    if one.attribute.is_category or one.column.get("months") or (is_dated and not events.dated):
        return one
    known = values[~np.isnan(values)]
    decimals = min(decimals_of(known), 3) if is_dated else decimals_of(known)
    step = 0 if decimals else max(step_of(known.astype(np.int64)), 1)
    delays = (values - _floored(events, step)).round(decimals)
    if np.nanstd(delays) >= np.nanstd(values) / (1 if is_dated else 2):
        return one
    column = one.column | {"after_time": [step, decimals]}
    return SafeColumn(replace(one.attribute, values=delays), column, None)


def _floored(events: EdgeRows, step: int) -> np.ndarray:
    times = np.asarray(events.time)
    return times // step * step if step else times
