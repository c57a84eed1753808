"""What is known about each candidate pair before any label is used."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from graphopt.graph_data.graph import pair_keys

# Groups of principal components. The learned metric gives each group a weight of its own.
BANDS = (0, 4, 16, 64, None)
CHUNK = 4096


@dataclass(frozen=True, eq=False)
class Pairs:
    """Sorted, distinct pairs of nodes: near neighbours, and given edges."""

    ends: np.ndarray
    rank: np.ndarray
    """1 if either is the other's nearest neighbour, 2 if second, ...; infinite if neither."""
    given: np.ndarray

    @classmethod
    def among(cls, neighbours: np.ndarray, edges: np.ndarray) -> Pairs:
        """Pairs i < j among the rows of a problem."""
        n = len(neighbours)
        return cls._merged(pair_keys(_listed(neighbours, 0), n), pair_keys(edges, n), n, n)

    @classmethod
    def from_new_rows(cls, neighbours: np.ndarray, edges: np.ndarray, stored: int) -> Pairs:
        """Pairs (new row, other row), where new rows are numbered after the `stored` ones."""
        n = stored + len(neighbours)
        both_ways = np.concatenate([edges, edges[:, ::-1]])
        given = both_ways[both_ways[:, 0] >= stored]
        return cls._merged(_listed(neighbours, stored) @ [n, 1], given @ [n, 1], len(neighbours), n)

    @classmethod
    def _merged(cls, near: np.ndarray, given: np.ndarray, rows: int, n: int) -> Pairs:
        # `near` is in order of rank, so a pair's first occurrence has its best one.
        keys, first = np.unique(np.concatenate([near, given]), return_index=True)
        rank = np.where(first < len(near), first // rows + 1, np.inf)
        ends = np.stack(np.divmod(keys, n), axis=1)
        distinct = ends[:, 0] != ends[:, 1]
        return cls(ends[distinct], rank[distinct], np.isin(keys, given)[distinct])

    def similarities(self, coordinates: np.ndarray) -> np.ndarray:
        """Minus each pair's squared distance within each band of components."""
        result = np.empty((len(self.ends), len(BANDS) - 1), np.float32)
        for start in range(0, len(result), CHUNK):
            first, second = self.ends[start : start + CHUNK].T
            gaps = coordinates[first] - coordinates[second]
            for band, (low, high) in enumerate(pairwise(BANDS)):
                part = gaps[:, low:high]
                result[start : start + CHUNK, band] = -np.einsum("ij,ij->i", part, part)
        return result


def _listed(neighbours: np.ndarray, first_row: int) -> np.ndarray:
    """(row, neighbour) pairs: every row's nearest, then every row's second nearest, and so on."""
    rows = np.tile(first_row + np.arange(len(neighbours)), neighbours.shape[1])
    return np.stack([rows, neighbours.T.ravel()], axis=1)
