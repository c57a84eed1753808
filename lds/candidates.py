"""The pairs of nodes that may become edges."""

import warnings
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from graphopt.lds.sparse import Rows, SparseMatrix, Tape


class Candidates:
    """Sorted pairs i < j. Whatever is known about pairs is a vector in this order."""

    def __init__(self, pairs: np.ndarray, n: int, device: torch.device) -> None:
        self.pairs, self.n = pairs, n

        def index(values: np.ndarray) -> Tensor:
            return torch.tensor(values, dtype=torch.int32, device=device)

        # Both directions in row order, each entry with the number of its pair.
        rows, columns = np.concatenate([pairs[:, ::-1], pairs]).T
        order = np.argsort(rows, kind="stable")
        starts = np.searchsorted(rows[order], np.arange(n + 1))
        self._both_ways = Rows(index(starts), index(columns[order]))
        self._pair_of_entry = index(order % max(len(pairs), 1))

    def adjacency(self, chosen: Tensor, tape: Tape | None = None) -> SparseMatrix:
        """The symmetric 0/1 matrix of the chosen pairs."""
        rows = self._both_ways.subset(chosen.index_select(0, self._pair_of_entry))
        return SparseMatrix(rows, rows, tape)

    def weighted(self, weights: Tensor, tape: Tape | None = None) -> SparseMatrix:
        """The symmetric matrix of all pairs, each with its weight."""
        rows = replace(self._both_ways, values=weights.index_select(0, self._pair_of_entry))
        return SparseMatrix(rows, rows, tape)

    def gradient(self, tape: Tape, block: range | None = None) -> Tensor:
        """Empty the tape into a gradient for each pair, which stands for two matrix entries.

        With a `block`, only the entries in those rows of the matrix count.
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
