"""Products with a constant sparse matrix that are twice differentiable, on any device."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

TAPE_COLUMNS = 32


@dataclass(frozen=True)
class CsrMatrix:
    """A matrix in compressed sparse row form. Without `values`, every stored entry is one."""

    starts: Tensor
    columns: Tensor
    values: Tensor | None = None

    @classmethod
    def of(cls, matrix: sp.csr_array, device: torch.device) -> CsrMatrix:
        """Copy a SciPy matrix to `device`."""
        return cls(
            torch.tensor(matrix.indptr, dtype=torch.int32, device=device),
            torch.tensor(matrix.indices, dtype=torch.int32, device=device),
            torch.tensor(matrix.data, dtype=torch.float32, device=device),
        )

    def subset(self, kept: Tensor) -> CsrMatrix:
        """Return the matrix with only the stored entries for which `kept` is true."""
        if kept.is_cpu:  # NumPy is several times faster at this.
            entries = torch.from_numpy(np.flatnonzero(kept.numpy()).astype(np.int32))
        else:
            entries = kept.nonzero().squeeze(1).int()
        return CsrMatrix(
            torch.searchsorted(entries, self.starts, out_int32=True),
            self.columns.index_select(0, entries),
            None if self.values is None else self.values.index_select(0, entries),
        )

    def times(self, dense: Tensor) -> Tensor:
        """Multiply by a dense matrix, using `embedding_bag` for the weighted sums of rows."""
        return embedding_bag(
            self.columns,
            dense.detach().contiguous(),
            self.starts,
            mode="sum",
            per_sample_weights=self.values,
            include_last_offset=True,
        )


@dataclass
class Tape:
    """Collects the gradient with respect to a sparse matrix as a sum of outer products.

    Each product `M @ H` that receives the gradient `G` adds `G @ H.T` to the gradient of `M`.
    Keeping the factors, and evaluating their product on the candidate pairs alone, avoids the
    dense gradient. Ask autograd for the gradient of `anchor` to make it visit every product.
    """

    anchor: Tensor
    """A zero that every product takes as an input."""
    factors: list[tuple[Tensor, Tensor]] = field(default_factory=list)

    @classmethod
    def on(cls, device: torch.device) -> Tape:
        """Return an empty tape on `device`."""
        return cls(torch.zeros((), device=device, requires_grad=True))

    def take(self) -> Iterator[tuple[Tensor, Tensor]]:
        """Remove and yield (gradient, input) pairs. Narrow ones are joined to save passes."""
        self.factors.sort(key=lambda factor: factor[0].shape[1])
        while self.factors:
            group = [self.factors.pop()]
            while self.factors and sum(gradient.shape[1] for gradient, _ in group) < TAPE_COLUMNS:
                group.append(self.factors.pop())
            gradients, inputs = zip(*group, strict=True)
            yield (torch.cat(gradients, 1), torch.cat(inputs, 1)) if group[1:] else group[0]


@dataclass(frozen=True)
class SparseMatrix:
    """A constant matrix with its transpose. `matrix @ dense` is differentiable in `dense`."""

    rows: CsrMatrix
    transposed: CsrMatrix
    tape: Tape | None = None

    def __matmul__(self, dense: Tensor) -> Tensor:
        anchor = self.tape.anchor if self.tape else None
        product: Tensor = _Product.apply(dense, anchor, self)  # type: ignore[no-untyped-call]
        return product


class _Product(torch.autograd.Function):
    """A sparse product. Its backward pass is a product too, so it can be differentiated again."""

    @staticmethod
    def forward(ctx: Any, dense: Tensor, anchor: Tensor | None, matrix: SparseMatrix) -> Tensor:
        ctx.dense, ctx.matrix = dense.detach(), matrix
        return matrix.rows.times(dense)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, None, None]:
        matrix: SparseMatrix = ctx.matrix
        # Grad mode is on in the inner steps' backward passes, and off in the hypergradient's.
        if matrix.tape and not torch.is_grad_enabled():
            matrix.tape.factors.append((gradient, ctx.dense))
        if not ctx.needs_input_grad[0]:
            return None, None, None
        return SparseMatrix(matrix.transposed, matrix.rows, matrix.tape) @ gradient, None, None


class SparseFeatures:
    """Sparse node features. Dropout removes stored entries, so it makes a product cheaper."""

    def __init__(self, matrix: sp.csr_array, device: torch.device) -> None:
        self.count = matrix.nnz
        positions = np.arange(matrix.nnz), matrix.indices, matrix.indptr
        order = sp.csr_array(positions, matrix.shape).T.tocsr().data
        self._order = torch.tensor(order, dtype=torch.int32, device=device)
        self.whole = SparseMatrix(
            CsrMatrix.of(matrix, device), CsrMatrix.of(matrix.T.tocsr(), device)
        )

    def subset(self, kept: Tensor) -> SparseMatrix:
        """Return the features with only the stored entries for which `kept` is true."""
        flipped = kept.index_select(0, self._order)
        return SparseMatrix(self.whole.rows.subset(kept), self.whole.transposed.subset(flipped))
