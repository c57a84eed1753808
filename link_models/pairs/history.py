"""Temporal features: what the edge rows before a given moment show about a pair."""

from typing import NamedTuple

import numpy as np

from graphopt.graph_data.graph import Graph

LOOKBACKS = (1, 3, 10)
RECENT_ROWS = 1000
Columns = dict[str, np.ndarray]


class Moments(NamedTuple):
    """The moment at which each pair is scored."""

    cut: np.ndarray
    """The number of rows that are known at that moment."""
    time: np.ndarray
    is_ahead: np.ndarray
    """Whether the prediction is for the period after the moment, rather than for the moment."""

    def take(self, rows: np.ndarray | slice) -> "Moments":
        return Moments(*(column[rows] for column in self))


class RowIndex:
    """An index of row positions by owner, where an owner is a node or a pair."""

    def __init__(self, owners: np.ndarray, positions: np.ndarray) -> None:
        self.owners, owner = np.unique(owners, return_inverse=True)
        self.span = positions.max(initial=0) + 2
        self.order = np.argsort(owner * self.span + positions)
        self.keys = (owner * self.span + positions)[self.order]

    def before(self, owners: np.ndarray, cut: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each owner's number of rows before its cut, and where they end in `keys`."""
        owner = np.searchsorted(self.owners, owners).clip(max=len(self.owners) - 1)
        end = np.searchsorted(self.keys, owner * self.span + cut)
        count = end - np.searchsorted(self.keys, owner * self.span)
        return count * (self.owners[owner] == owners), end

    def position(self, entries: np.ndarray) -> np.ndarray:
        """Return the row position of each entry of `keys`."""
        return self.keys[entries.clip(0, len(self.keys) - 1)] % self.span


class History:
    """A graph's timestamped rows, indexed by node and pair. Undirected rows count both ways."""

    def __init__(self, graph: Graph) -> None:
        assert graph.rows is not None and graph.rows.time is not None
        self.n, self.times, self.pairs = graph.n, graph.rows.time, graph.rows.pairs
        positions = np.arange(len(self.times))
        if not (graph.is_directed or graph.is_bipartite):
            self.pairs, positions = (
                np.vstack([self.pairs, self.pairs[:, ::-1]]),
                np.tile(positions, 2),
            )
        self.sent, self.received = (RowIndex(end, positions) for end in self.pairs.T)
        self.between = RowIndex(self.pairs @ [self.n, 1], positions)

    def at(self, times: np.ndarray) -> Moments:
        """Return the moments at `times`. Rows with exactly the same time are not yet known."""
        return Moments(np.searchsorted(self.times, times), times, np.zeros(len(times), bool))

    def after(self, cut: int, count: int) -> Moments:
        """Return `count` moments for predicting the period after the first `cut` rows."""
        return Moments(*(np.full(count, value) for value in (cut, self.times[cut - 1], True)))

    def recent(self, log: RowIndex, owners: np.ndarray, cut: np.ndarray, rows: int) -> np.ndarray:
        """Return each owner's share of the last `rows` rows before its cut."""
        first = (cut - rows).clip(0)
        counts = log.before(owners, cut)[0] - log.before(owners, first)[0]
        return counts / (cut - first).clip(1) * len(self.times) / len(self.pairs)

    def last(self, log: RowIndex, owners: np.ndarray, cut: np.ndarray) -> np.ndarray:
        """Return the position of each owner's last row before its cut, or -1."""
        count, end = log.before(owners, cut)
        return np.where(count > 0, log.position(end - 1), -1)

    def columns(self, pairs: np.ndarray, moments: Moments) -> Columns:
        """Return features of how often and how recently each pair and its nodes were active."""
        (source, target), (cut, now, is_ahead) = pairs.T, moments
        # Ages are measured in mean intervals between rows, so the unit of time does not matter.
        interval = (now - self.times[0]) / cut.clip(1) + 1e-9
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
            for back in (*LOOKBACKS, None):
                position = np.where(count >= (back or 1), log.position(end - (back or count)), 0)
                columns[f"{name}_age_{back}"] = np.log(
                    (now - self.times[position]) / interval + 0.01
                )
            since_last[name] = np.where(count > 0, log.position(end - 1), 0)
            columns[f"{name}_rows_since"] = np.log1p(cut - since_last[name])
        for name, log in (("pair", self.sent), ("reply", self.received)):
            others = log.before(source, cut)[0] - log.before(source, since_last[name])[0]
            columns[f"{name}_others_since"] = np.log1p(others)
        for rows in (RECENT_ROWS // 10, RECENT_ROWS, 10 * RECENT_ROWS):
            share = self.recent(self.received, target, cut, rows)
            columns[f"target_share_{rows}"] = np.log(share + 0.2 / rows)
        return columns
