"""The pairs of nodes that may become edges."""

import warnings
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from graphopt.lds.sparse import CsrMatrix, SparseMatrix, Tape


class Candidates:
    """Sorted pairs i < j. Every per-pair value is stored as a vector in this order."""

    def __init__(self, pairs: np.ndarray, n: int, device: torch.device) -> None:
        self.pairs, self.n = pairs, n

        def index(values: np.ndarray) -> Tensor:
            return torch.tensor(values, dtype=torch.int32, device=device)

        # Store both directions of each pair in row order, and remember each entry's pair.
        rows, columns = np.concatenate([pairs[:, ::-1], pairs]).T
        order = np.argsort(rows, kind="stable")
        starts = np.searchsorted(rows[order], np.arange(n + 1))
        self._both_ways = CsrMatrix(index(starts), index(columns[order]))
        self._pair_of_entry = index(order % max(len(pairs), 1))

    def adjacency(self, chosen: Tensor, tape: Tape | None = None) -> SparseMatrix:
        """Return the symmetric 0/1 matrix of the pairs for which `chosen` is true."""
        rows = self._both_ways.subset(chosen.index_select(0, self._pair_of_entry))
        return SparseMatrix(rows, rows, tape)

    def weighted(self, weights: Tensor, tape: Tape | None = None) -> SparseMatrix:
        """Return the symmetric matrix of all pairs with the given weights."""
        rows = replace(self._both_ways, values=weights.index_select(0, self._pair_of_entry))
        return SparseMatrix(rows, rows, tape)

    def gradient(self, tape: Tape, block: range | None = None) -> Tensor:
        """Consume the tape, and return each pair's gradient, summed over its two entries.

        With a `block`, only the entries in those rows of the matrix are included.
        """
        low, high = (0, self.n) if block is None else (block.start, block.stop)
        starts = self._both_ways.starts[low : high + 1]
        entries = slice(int(starts[0]), int(starts[-1]))
        columns = self._both_ways.columns[entries]
        zeros = tape.anchor.new_zeros(len(columns))
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sparse")
            sums = torch.sparse_csr_tensor(starts - starts[0], columns, zeros, (high - low, self.n))
            for gradients, inputs in tape.take():
                sums = torch.sparse.sampled_addmm(sums, gradients[low:high], inputs.T)
        pairs = self._pair_of_entry[entries]
        return zeros.new_zeros(len(self.pairs)).index_add_(0, pairs, sums.values())
