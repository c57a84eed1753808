"""Edge lists with directions, weights and times."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from graphopt.common.errors import notice
from graphopt.graph_data.dates import iso_dates

PLAIN_OR_EMPTY = r"(-?(0|[1-9]\d{0,17})(\.\d+)?(e[-+]\d+)?)?"


@dataclass(frozen=True, eq=False)
class EdgeRows:
    """A list of edges, without self-loops. The same pair may occur in several rows."""

    pairs: np.ndarray
    """Node indices, shape (rows, 2). If the edges are undirected, the smaller comes first."""
    directed: bool = False
    weight: np.ndarray | None = None
    time: np.ndarray | None = None
    """Floats, or int64 for integers of over 15 digits, which floats would round."""
    dated: bool = False
    """Whether the times are seconds since 1970, in UTC."""
    details: pd.DataFrame | None = None
    """A log's further columns, as categoricals of the cells that were given."""
    counted: bool | None = None
    """True if the rows have times, and weights of 1 that only count each pair's rows."""

    def __len__(self) -> int:
        return len(self.pairs)

    @property
    def are_events(self) -> bool:
        """Whether the rows are a log, as they are with `--time` but without `--weight count`."""
        return self.time is not None and not self.counted

    def take(self, rows: np.ndarray) -> "EdgeRows":
        """Return the rows at these indices."""
        weight, time = (None if c is None else c[rows] for c in (self.weight, self.time))
        details = None if self.details is None else self.details.take(rows).reset_index(drop=True)
        return replace(self, pairs=self.pairs[rows], weight=weight, time=time, details=details)

    def followed_by(self, more: "EdgeRows") -> "EdgeRows":
        """Append `more`. Weights, times and further columns are kept only if both have them."""
        weight, time = (
            None if ours is None or theirs is None else np.append(ours, theirs)
            for ours, theirs in ((self.weight, more.weight), (self.time, more.time))
        )
        pairs, details = np.vstack([self.pairs, more.pairs]), None
        if not (self.details is None or more.details is None):
            both = pd.concat([self.details, more.details], join="inner", ignore_index=True)
            details = both.apply(as_categorical) if both.size else None
        return replace(self, pairs=pairs, weight=weight, time=time, details=details)

    def both_ways(self, chosen: np.ndarray | bool = True) -> "EdgeRows":
        """Return directed rows, with the reverse of each row in the mask `chosen` appended."""
        back = self.take(np.flatnonzero(np.broadcast_to(chosen, len(self))))
        return replace(self.followed_by(replace(back, pairs=back.pairs[:, ::-1])), directed=True)

    def with_pairs(self, pairs: np.ndarray) -> "EdgeRows":
        """Return the same rows with `pairs` as their ends, as after renumbering the nodes."""
        return replace(self, pairs=pairs if self.directed else np.sort(pairs, axis=1))

    def in_order(self) -> "EdgeRows":
        """Return the rows sorted by time, or by their nodes if there are no times."""
        if self.time is not None and (self.time[1:] >= self.time[:-1]).all():
            return self
        order = (
            np.lexsort(self.pairs.T[::-1]) if self.time is None else self.time.argsort(stable=True)
        )
        return self.take(order)

    def without_mirrored(self) -> "EdgeRows":
        """Drop the reverse rows if they all repeat the forward ones, as in a symmetric matrix."""
        keys, backwards = (
            ends @ [self.pairs.max(initial=0) + 1, 1] for ends in (self.pairs, self.pairs[:, ::-1])
        )
        is_mirrored = pd.Index(keys).isin(backwards)
        down, up = (is_mirrored & side for side in (keys > backwards, keys < backwards))
        values = [one for one in (self.weight, self.time) if one is not None]
        listed = [
            pd.DataFrame({i: cells[side] for i, cells in enumerate([pair, *values])})
            for pair, side in ((keys, up), (backwards, down))
        ]
        first, second = (one.sort_values([*one], ignore_index=True) for one in listed)
        if first.equals(second):
            return self.take(np.flatnonzero(~down))
        if not self.are_events:
            notice(
                "Some edges are listed in both directions, and the two directions do not always "
                "agree, so their weights were added. To keep them apart, add --directed."
            )
        return self

    def merged(self) -> "EdgeRows":
        """Return one row per pair, with its earliest time and the sum of its weights."""
        rows = replace(self, details=None).in_order()
        keys = rows.pairs[:, 0] * (rows.pairs.max(initial=0) + 1) + rows.pairs[:, 1]
        pair = pd.factorize(keys)[0]
        firsts = rows.take(np.flatnonzero(~pd.Index(pair).duplicated()))
        if rows.weight is None:
            return firsts
        return replace(firsts, weight=np.bincount(pair, rows.weight, len(firsts)))

    def matrix(self, n: int) -> sp.csr_array:
        """Return the `n` by `n` matrix of weights, or of ones. It is symmetric if undirected."""
        values = np.ones(len(self)) if self.weight is None else self.weight
        one_way = sp.csr_array((values, tuple(self.pairs.T)), (n, n))
        return one_way if self.directed else one_way + one_way.T

    def columns(self, as_text: bool = False) -> dict[str, Any]:
        """Return the columns for output. Weights and times are integers or dates if they can be.

        Further columns that hold plain numbers become numbers, unless they are wanted `as_text`.
        """
        found = {"weight": self.weight, "time": self.time}
        written: dict[str, Any] = {
            name: as_integers_if_whole(cells) for name, cells in found.items() if cells is not None
        }
        if self.dated and self.time is not None:
            written["time"] = iso_dates(self.time)
        for name, cells in () if self.details is None else self.details.items():
            written[name] = (
                cells.array if as_text else typed_cells(cells.cat.categories)[cells.cat.codes]
            )
        return written


def as_categorical(cells: Any) -> pd.Categorical:
    """Return cells as a categorical that keeps their types, coded in order of appearance."""
    codes, distinct = pd.factorize(cells)
    return pd.Categorical.from_codes(codes, pd.Index(np.asarray(distinct, object), dtype=object))


def typed_cells(cells: pd.Index) -> np.ndarray:
    """Return cells as numbers if all are plain ones, with NaN for an empty cell."""
    if cells.astype(str).str.fullmatch(PLAIN_OR_EMPTY).all():
        return pd.to_numeric(cells.where(cells != "").to_numpy())
    return cells.infer_objects().to_numpy()


def as_integers_if_whole(values: np.ndarray) -> np.ndarray:
    """Return `values` as int64 if all are integers that fit, or else unchanged."""
    is_whole = not (values % 1).any() and abs(values).max(initial=0) < 2**63
    return values.astype(np.int64) if is_whole else values
