"""The events of a log: their order, their links, the gaps between them, and their clock."""

from dataclasses import replace

import numpy as np
import pandas as pd
from numba import njit

from graphopt.graph_data.edge_rows import EdgeRows, as_categorical
from graphopt.graph_data.graph import Graph

HOUR, WEEK = 3600, 168
"""The seconds in an hour, and the hours in a week."""
THURSDAY = 72
"""1970 began on a Thursday, this many hours into a week."""
LARGEST_SECONDS = 1e11


def events_of(graph: Graph) -> EdgeRows:
    """Return all the rows of a graph with times, in order."""
    assert graph.rows is not None and graph.rows.time is not None
    return graph.rows


def link_numbers(graph: Graph) -> np.ndarray:
    """Return the row of `graph.links` that each event is on."""
    return pd.factorize(events_of(graph).pairs @ [graph.n, 1])[0]


def hour_length(events: EdgeRows) -> float:
    """Return the length of an hour in the log's times, or 0 if they follow no clock.

    Plain numbers are taken as seconds if they span a day, or by their size as milli-, micro- or
    nanoseconds since 1970.
    """
    times = np.asarray(events.time)
    if events.dated:
        return float(HOUR)
    unit = 1000.0 ** np.searchsorted(LARGEST_SECONDS * 1000.0 ** np.arange(3), float(times[-1]))
    return float(HOUR * unit * (times[-1] - times[0] >= 24 * HOUR * unit))


def hours_of_week(times: np.ndarray, hour: float) -> np.ndarray:
    """Return each time's hour from midnight on Monday, in UTC. Without a clock, all are 0."""
    if not hour:
        return np.zeros(len(times), np.int64)
    return (np.floor(times / hour).astype(np.int64) + THURSDAY) % WEEK


@njit(cache=True, nogil=True)
def previous_in(groups: np.ndarray) -> np.ndarray:
    """Return for each row the previous row of its group, or -1. Groups are numbered from 0."""
    last, previous = np.full(groups.max() + 1, -1), np.empty(len(groups), np.int64)
    for row, group in enumerate(groups):
        previous[row], last[group] = last[group], row
    return previous


def gaps_between(groups: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Return the gaps between the successive times of each group."""
    previous = previous_in(np.ascontiguousarray(groups))
    return (times - times[previous])[previous >= 0]


def in_fixed_order(events: EdgeRows, ids: np.ndarray) -> EdgeRows:
    """Sort events by time, and those of equal time by a hash, so that the file's order is lost."""
    events = events.in_order()
    is_tied = np.diff(np.asarray(events.time)) == 0
    order, tied = np.arange(len(events)), np.flatnonzero(np.r_[is_tied, 0] | np.r_[0, is_tied])
    some = events.take(tied)
    ends = pd.util.hash_array(ids.astype(str).astype(object))[some.pairs]
    cells = pd.DataFrame(ends).assign(weight=some.weight)
    cells = pd.concat([cells, some.details], axis=1)
    keys = pd.util.hash_pandas_object(cells, index=False).to_numpy()
    by_key = keys.argsort()
    order[tied] = tied[by_key[np.asarray(some.time)[by_key].argsort(stable=True)]]
    events = events.take(order)
    details = None if events.details is None else events.details.apply(as_categorical)
    return replace(events, details=details)
