"""The statistics of a log: events for each pair, gaps, replies, motifs, rhythm and columns."""

import numpy as np
import pandas as pd
from numba import njit

from graphopt.graph_data.attributes import with_plain_quantities
from graphopt.graph_data.dates import seconds_of
from graphopt.graph_data.graph import Graph, pair_keys
from graphopt.graph_data.logs import (
    events_of,
    gaps_between,
    hour_length,
    hours_of_week,
    link_numbers,
    previous_in,
)
from graphopt.graph_data.metrics.statistics import ks_distance, total_variation

MOST_STEPS = 300_000_000
"""If counting the motifs would take more steps, only an even share of the events begin one."""
MOST_ANCHORS = 1_000_000
REPEAT, REPLY, FROM_SOURCE, TO_SOURCE, FROM_TARGET, TO_TARGET = range(6)
"""How a later event relates to an event from a source to a target. The last four add a node."""
UNDIRECTED = np.array([0, 0, 1, 1, 2, 2])


class LogStatistics:
    """Measures any log against the real one. All but two of the figures are distances from it."""

    def __init__(self, real: Graph) -> None:
        self.real, self.hour = real, hour_length(events_of(real))
        gaps = gaps_of(real)
        self.window = max(self.hour, float(np.median(gaps)) if len(gaps) else 0)
        self.numbers, self.shares = self.distributions(real)

    def __call__(self, graph: Graph) -> dict[str, float]:
        own = self.numbers, self.shares
        numbers, shares = own if graph is self.real else self.distributions(graph)
        values = {"events": float(len(events_of(graph)))}
        if self.real.is_directed and not self.real.is_bipartite:
            values["share_of_replies"] = share_of_replies(graph)
        for prefix, distance, ours, theirs in (
            ("ks", ks_distance, numbers, self.numbers),
            ("tv", total_variation, shares, self.shares),
        ):
            values |= {f"{prefix}_{n}": distance(ours[n], theirs[n]) for n in theirs if n in ours}
        return values

    def distributions(self, graph: Graph) -> tuple[dict[str, np.ndarray], dict[str, pd.Series]]:
        """Return a log's lists of numbers and its counts by category, if they are not empty."""
        events = events_of(graph)
        numbers = {"events_per_pair": np.bincount(link_numbers(graph)), "gaps": gaps_of(graph)}
        pairs, triples = motif_counts(graph, self.window)
        counts = {"two_event_motifs": pd.Series(pairs), "three_event_motifs": pd.Series(triples)}
        if self.hour:
            hours = hours_of_week(np.asarray(events.time), self.hour)
            counts["hour_of_day"] = pd.Series(np.bincount(hours % 24, minlength=24))
            counts["day_of_week"] = pd.Series(np.bincount(hours // 24, minlength=7))
        if events.weight is not None:
            numbers["event_weights"] = events.weight
        for name, cells in () if events.details is None else events.details.items():
            found = distribution_of(cells)
            (counts if isinstance(found, pd.Series) else numbers)[f"column_{name}"] = found
        numbers = {name: values for name, values in numbers.items() if len(values)}
        is_real = graph is self.real
        return numbers, {name: one for name, one in counts.items() if one.sum() or not is_real}


def distribution_of(cells: pd.Series) -> np.ndarray | pd.Series:
    """Return a column's numbers, with dates as seconds, or else the count of each of its texts."""
    codes, distinct = pd.factorize(cells)
    text = with_plain_quantities(pd.Series(np.asarray(distinct, object), dtype=object)).astype(str)
    values = seconds_of(text)
    if values is None:
        values = pd.to_numeric(text, errors="coerce").to_numpy(float)
        if np.isnan(values[text != ""]).any():
            return pd.Series(np.bincount(codes), text).groupby(level=0).sum()
    return values[codes][~np.isnan(values[codes])]


def gaps_of(graph: Graph) -> np.ndarray:
    """Return the gaps between a sender's events, or between a node's if there are no senders."""
    events = events_of(graph)
    if graph.is_ordered:
        return gaps_between(events.pairs[:, 0], np.asarray(events.time))
    return gaps_between(events.pairs.ravel(), np.asarray(events.time).repeat(2))


def share_of_replies(graph: Graph) -> float:
    """Return the share of the events that go the other way from their pair's last event."""
    pairs = events_of(graph).pairs
    previous = previous_in(pd.factorize(pair_keys(pairs, graph.n))[0])
    return float(np.mean((previous >= 0) & (pairs[previous, 0] != pairs[:, 0])))


def motif_counts(graph: Graph, window: float) -> tuple[np.ndarray, np.ndarray]:
    """Count the sequences of two and of three events, on at most three nodes, within `window`.

    A motif is named by how its later events relate to its first. That gives 6 and 36 motifs, as in
    Paranjape et al. (2017). Without directions there are 2 and 5.
    """
    events = events_of(graph)
    times, ends = np.asarray(events.time), events.pairs.ravel()
    start = np.append(0, np.bincount(ends, minlength=graph.n).cumsum())
    last = np.searchsorted(times, times + np.asarray(window).astype(times.dtype), "right")
    pairs, triples = _count_motifs(events.pairs, last, start)
    if graph.is_ordered:
        return pairs, triples.ravel()
    first, second = np.meshgrid(UNDIRECTED, UNDIRECTED, indexing="ij")
    kind = (first > 0) + 2 * (second > 0) + (first * second == 2)
    return np.bincount(UNDIRECTED > 0, pairs), np.bincount(kind.ravel(), triples.ravel())


@njit(cache=True, nogil=True)
def _count_motifs(
    pairs: np.ndarray, last: np.ndarray, start: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Scan the later events at each event's two nodes. `last` is where each one's window ends."""
    events, place, filled = (
        np.empty(pairs.size, np.int32),
        np.empty(pairs.shape, np.int32),
        start.copy(),
    )
    for event in range(len(pairs)):
        for end in range(2):
            place[event, end] = filled[pairs[event, end]]
            events[place[event, end]] = event
            filled[pairs[event, end]] += 1
    two, three, seen = np.zeros(6), np.zeros((6, 6)), np.zeros(6)
    third, mark = np.zeros((len(start), 6)), np.full(len(start), -1)
    steps, anchors = 0, min(len(pairs), MOST_ANCHORS)
    for anchor in np.argsort(np.arange(len(pairs)) * 0.6180339887498949 % 1)[:anchors]:
        if steps > MOST_STEPS:
            break
        u, v, i, j = pairs[anchor, 0], pairs[anchor, 1], place[anchor, 0] + 1, place[anchor, 1] + 1
        seen[:] = 0
        while True:
            at_u = events[i] if i < start[u + 1] else len(pairs)
            at_v = events[j] if j < start[v + 1] else len(pairs)
            event = min(at_u, at_v)
            if event >= last[anchor]:
                break
            i, j, steps = i + (at_u == event), j + (at_v == event), steps + 1
            a, b = pairs[event, 0], pairs[event, 1]
            if at_u == at_v:
                kind = REPEAT if a == u else REPLY
                for earlier in range(6):
                    three[earlier, kind] += seen[earlier]
            else:
                own = u if at_u == event else v
                w, kind = a + b - own, (FROM_SOURCE if own == u else FROM_TARGET) + (a != own)
                if mark[w] != anchor:
                    mark[w], third[w] = anchor, 0
                for earlier in range(6):
                    three[earlier, kind] += seen[earlier] if earlier <= REPLY else third[w, earlier]
                third[w, kind] += 1
            seen[kind] += 1
            two[kind] += 1
    return two, three
