"""With time: what the rows before some moment say of a pair."""

from typing import NamedTuple

import numpy as np

from graphopt.graph_data.graph import Graph

LOOKS_BACK = (1, 3, 10)
RECENT_ROWS = 1000
Columns = dict[str, np.ndarray]


class Moments(NamedTuple):
    """When each pair is asked about."""

    cut: np.ndarray
    """How many rows are known by then."""
    time: np.ndarray
    is_ahead: np.ndarray
    """Whether the question is about the time to come, and not about this very moment."""

    def take(self, rows: np.ndarray | slice) -> "Moments":
        return Moments(*(column[rows] for column in self))


class Log:
    """The rows of each owner, which is a node or a pair, in their order."""

    def __init__(self, owners: np.ndarray, places: np.ndarray) -> None:
        self.owners, owner = np.unique(owners, return_inverse=True)
        self.span = places.max(initial=0) + 2
        self.order = np.argsort(owner * self.span + places)
        self.keys = (owner * self.span + places)[self.order]

    def before(self, owners: np.ndarray, cut: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """How many rows each has before its cut, and where they end in `keys`."""
        owner = np.searchsorted(self.owners, owners).clip(max=len(self.owners) - 1)
        end = np.searchsorted(self.keys, owner * self.span + cut)
        count = end - np.searchsorted(self.keys, owner * self.span)
        return count * (self.owners[owner] == owners), end

    def place(self, entries: np.ndarray) -> np.ndarray:
        return self.keys[entries.clip(0, len(self.keys) - 1)] % self.span


class History:
    """A graph's rows. Where they have no direction, each counts both ways."""

    def __init__(self, graph: Graph) -> None:
        assert graph.rows is not None and graph.rows.time is not None
        self.n, self.times, self.pairs = graph.n, graph.rows.time, graph.rows.pairs
        places = np.arange(len(self.times))
        if not (graph.is_directed or graph.is_bipartite):
            self.pairs, places = np.vstack([self.pairs, self.pairs[:, ::-1]]), np.tile(places, 2)
        self.sent, self.received = (Log(end, places) for end in self.pairs.T)
        self.between = Log(self.pairs @ [self.n, 1], places)

    def at(self, times: np.ndarray) -> Moments:
        """Rows of the very same time are not known yet."""
        return Moments(np.searchsorted(self.times, times), times, np.zeros(len(times), bool))

    def after(self, cut: int, count: int) -> Moments:
        return Moments(*(np.full(count, value) for value in (cut, self.times[cut - 1], True)))

    def recent(self, log: Log, owners: np.ndarray, cut: np.ndarray, rows: int) -> np.ndarray:
        """Each owner's share of that many rows before its cut."""
        first = (cut - rows).clip(0)
        counts = log.before(owners, cut)[0] - log.before(owners, first)[0]
        return counts / (cut - first).clip(1) * len(self.times) / len(self.pairs)

    def last(self, log: Log, owners: np.ndarray, cut: np.ndarray) -> np.ndarray:
        """The place of each one's last row before its cut, or -1."""
        count, end = log.before(owners, cut)
        return np.where(count > 0, log.place(end - 1), -1)

    def columns(self, pairs: np.ndarray, moments: Moments) -> Columns:
        (source, target), (cut, now, is_ahead) = pairs.T, moments
        # In units of the usual gap between rows so far, times mean the same on any clock.
        gap = (now - self.times[0]) / cut.clip(1) + 1e-9
        logs = {
            "source_sent": (self.sent, source),
            "source_received": (self.received, source),
            "target_sent": (self.sent, target),
            "target_received": (self.received, target),
            "pair": (self.between, source * self.n + target),
            "reply": (self.between, target * self.n + source),
        }
        columns, since_last = {"is_ahead": is_ahead}, {}
        for name, (log, owners) in logs.items():
            count, end = log.before(owners, cut)
            columns |= {f"{name}_rows": np.log1p(count), f"{name}_never": count == 0}
            for back in (*LOOKS_BACK, None):
                place = np.where(count >= (back or 1), log.place(end - (back or count)), 0)
                columns[f"{name}_age_{back}"] = np.log((now - self.times[place]) / gap + 0.01)
            since_last[name] = np.where(count > 0, log.place(end - 1), 0)
            columns[f"{name}_rows_since"] = np.log1p(cut - since_last[name])
        for name, log in (("pair", self.sent), ("reply", self.received)):
            others = log.before(source, cut)[0] - log.before(source, since_last[name])[0]
            columns[f"{name}_others_since"] = np.log1p(others)
        for rows in (RECENT_ROWS // 10, RECENT_ROWS, 10 * RECENT_ROWS):
            share = self.recent(self.received, target, cut, rows)
            columns[f"target_share_{rows}"] = np.log(share + 0.2 / rows)
        return columns
