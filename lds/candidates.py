"""The pairs of nodes that may become edges."""

import warnings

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
        self._upper = Rows(
            index(np.searchsorted(pairs[:, 0], np.arange(n + 1))), index(pairs[:, 1])
        )

    def adjacency(self, chosen: Tensor, tape: Tape | None = None) -> SparseMatrix:
        """The symmetric 0/1 matrix of the chosen pairs."""
        rows = self._both_ways.subset(chosen.index_select(0, self._pair_of_entry))
        return SparseMatrix(rows, rows, tape)

    def dots(self, left: Tensor, right: Tensor) -> Tensor:
        """`left[i] . right[j]` for each pair (i, j), without the n x n product."""
        zeros = left.new_zeros(len(self.pairs))
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sparse")
            pattern = torch.sparse_csr_tensor(
                self._upper.starts, self._upper.columns, zeros, (self.n, self.n)
            )
            return torch.sparse.sampled_addmm(pattern, left, right.T, beta=0).values()

    def gradient(self, tape: Tape) -> Tensor:
        """Empty the tape into a gradient for each pair, which stands for two matrix entries."""
        total = torch.zeros(len(self.pairs), device=tape.anchor.device)
        while tape.factors:
            gradients, inputs = tape.take()
            total += self.dots(torch.cat(gradients + inputs, 1), torch.cat(inputs + gradients, 1))
        return total
