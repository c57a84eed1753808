"""Edge lists with directions, weights and times."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import scipy.sparse as sp

from graphopt.common.errors import notice
from graphopt.graph_data.dates import iso_dates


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

    def __len__(self) -> int:
        return len(self.pairs)

    def take(self, rows: np.ndarray) -> "EdgeRows":
        """Return the rows at these indices."""
        weight, time = (None if c is None else c[rows] for c in (self.weight, self.time))
        return replace(self, pairs=self.pairs[rows], weight=weight, time=time)

    def followed_by(self, more: "EdgeRows") -> "EdgeRows":
        """Append `more`. Weights and times are kept only if both lists have them."""
        weight, time = (
            None if ours is None or theirs is None else np.append(ours, theirs)
            for ours, theirs in ((self.weight, more.weight), (self.time, more.time))
        )
        return replace(self, pairs=np.vstack([self.pairs, more.pairs]), weight=weight, time=time)

    def both_ways(self, chosen: np.ndarray | bool = True) -> "EdgeRows":
        """Return directed rows, with the reverse of each row in the mask `chosen` appended."""
        back = self.take(np.flatnonzero(np.broadcast_to(chosen, len(self))))
        return replace(self.followed_by(replace(back, pairs=back.pairs[:, ::-1])), directed=True)

    def with_pairs(self, pairs: np.ndarray) -> "EdgeRows":
        """Return the same rows with `pairs` as their ends, as after renumbering the nodes."""
        return replace(self, pairs=pairs if self.directed else np.sort(pairs, axis=1))

    def in_order(self) -> "EdgeRows":
        """Return the rows sorted by time, or by their nodes if there are no times."""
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
        notice(
            "Some edges are listed in both directions, and the two directions do not always "
            "agree, so their weights were added. To keep them apart, add --directed."
        )
        return self

    def merged(self) -> "EdgeRows":
        """Return one row per pair, with its earliest time and the sum of its weights."""
        rows = self.in_order()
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

    def columns(self) -> dict[str, np.ndarray]:
        """Return the weights and times for output, as integers or ISO dates where they are such."""
        found = {"weight": self.weight, "time": self.time}
        written = {
            name: as_integers_if_whole(cells) for name, cells in found.items() if cells is not None
        }
        if self.dated and self.time is not None:
            written["time"] = iso_dates(self.time)
        return written


def as_integers_if_whole(values: np.ndarray) -> np.ndarray:
    """Return `values` as int64 if all are integers that fit, or else unchanged."""
    is_whole = not (values % 1).any() and abs(values).max(initial=0) < 2**63
    return values.astype(np.int64) if is_whole else values
