"""A node that joins after the fit, and how its edges are added to a sparse matrix."""

from dataclasses import dataclass
from itertools import chain

import numpy as np
import scipy.sparse as sp

from graphopt.graph_data.edge_rows import EdgeRows


@dataclass(frozen=True, eq=False)
class Newcomer:
    """The edges from a new node to known ones. In a graph of n nodes, its number is n."""

    rows: EdgeRows
    """The positive rows, whose first end is the newcomer."""
    disliked: np.ndarray
    """The sorted partners of its other rows."""
    partners: np.ndarray
    """The sorted, distinct partners of `rows`."""
    weights: np.ndarray
    """The total weight of its rows to each of `partners`."""

    @classmethod
    def of(cls, rows: EdgeRows, is_positive: np.ndarray) -> "Newcomer":
        """Build a newcomer from all its rows, and a mask of those that count as links."""
        liked = rows.take(np.flatnonzero(is_positive))
        partners, place = np.unique(liked.pairs[:, 1], return_inverse=True)
        weights = np.bincount(place, liked.weight, len(partners)).astype(float)
        return cls(liked, np.unique(rows.pairs[~is_positive, 1]), partners, weights)


def with_node(
    matrix: sp.csr_array,
    partners: np.ndarray,
    values: np.ndarray | float = 1.0,
    *,
    row: bool = True,
    column: bool = True,
) -> sp.csr_array:
    """Return a square matrix with one more node, whose `row` and `column` hold `values`.

    This only copies the arrays, so it takes about a millisecond for a million entries.

    Examples:
        >>> with_node(sp.csr_array(np.eye(2)), np.array([0]), 5, column=False).toarray().tolist()
        [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [5.0, 0.0, 0.0]]
    """
    n, values = matrix.shape[0], np.broadcast_to(values, len(partners))
    senders, receivers = (partners[: None if is_set else 0] for is_set in (column, row))

    def insert(old: np.ndarray, in_column: np.ndarray, in_row: np.ndarray) -> np.ndarray:
        *pieces, last = np.split(old, matrix.indptr[senders + 1])
        mixed = chain.from_iterable(zip(pieces, in_column[:, None], strict=False))
        return np.concatenate([*mixed, last, in_row], dtype=old.dtype, casting="unsafe")

    added = np.zeros(n + 2, matrix.indptr.dtype)
    added[senders + 1], added[-1] = 1, len(receivers)
    indptr = np.append(matrix.indptr, matrix.indptr[-1]) + added.cumsum(dtype=added.dtype)
    indices = insert(matrix.indices, np.full(len(senders), n), receivers)
    data = insert(matrix.data, values, values[: len(receivers)])
    return sp.csr_array((data, indices, indptr), (n + 1, n + 1))
