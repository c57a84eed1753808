"""The candidate pairs, with the properties of each that need no label."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from graphopt.graph_data.graph import pair_keys


@dataclass(frozen=True, eq=False)
class Pairs:
    """Sorted, distinct pairs of nodes: near neighbours, and given edges."""

    ends: np.ndarray
    rank: np.ndarray
    """1 if either node is the other's nearest neighbour, 2 if second, and infinite if neither."""
    given: np.ndarray

    @classmethod
    def among(cls, neighbours: np.ndarray, edges: np.ndarray) -> Pairs:
        """Return the pairs i < j that occur in the neighbour lists or in `edges`."""
        n = len(neighbours)
        return cls._merge(pair_keys(_neighbour_pairs(neighbours, 0), n), pair_keys(edges, n), n, n)

    @classmethod
    def from_new_rows(cls, neighbours: np.ndarray, edges: np.ndarray, stored: int) -> Pairs:
        """Return pairs (new row, other row). New rows are numbered after the `stored` ones."""
        n = stored + len(neighbours)
        both_ways = np.concatenate([edges, edges[:, ::-1]])
        given = both_ways[both_ways[:, 0] >= stored]
        return cls._merge(
            _neighbour_pairs(neighbours, stored) @ [n, 1], given @ [n, 1], len(neighbours), n
        )

    @classmethod
    def _merge(cls, near: np.ndarray, given: np.ndarray, rows: int, n: int) -> Pairs:
        # `near` is in order of rank, so a pair's first occurrence has its best one.
        keys, first = np.unique(np.concatenate([near, given]), return_index=True)
        rank = np.where(first < len(near), first // rows + 1, np.inf)
        ends = np.stack(np.divmod(keys, n), axis=1)
        distinct = ends[:, 0] != ends[:, 1]
        return cls(ends[distinct], rank[distinct], np.isin(keys, given)[distinct])


def _neighbour_pairs(neighbours: np.ndarray, first_row: int) -> np.ndarray:
    """Return (row, neighbour) pairs, ordered by the neighbour's rank and then by row."""
    rows = np.tile(first_row + np.arange(len(neighbours)), neighbours.shape[1])
    return np.stack([rows, neighbours.T.ravel()], axis=1)
