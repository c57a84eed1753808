"""Products with a constant sparse matrix that differentiate twice, on any device."""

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
class Rows:
    """A matrix in compressed-row form. Without `values`, every stored entry is one."""

    starts: Tensor
    columns: Tensor
    values: Tensor | None = None

    @classmethod
    def of(cls, matrix: sp.csr_array, device: torch.device) -> Rows:
        """Copy a SciPy matrix to `device`."""
        return cls(
            torch.tensor(matrix.indptr, dtype=torch.int32, device=device),
            torch.tensor(matrix.indices, dtype=torch.int32, device=device),
            torch.tensor(matrix.data, dtype=torch.float32, device=device),
        )

    def subset(self, kept: Tensor) -> Rows:
        """The matrix with only those stored entries for which `kept` is true."""
        if kept.is_cpu:  # NumPy is several times faster at this.
            entries = torch.from_numpy(np.flatnonzero(kept.numpy()).astype(np.int32))
        else:
            entries = kept.nonzero().squeeze(1).int()
        return Rows(
            torch.searchsorted(entries, self.starts, out_int32=True),
            self.columns.index_select(0, entries),
            None if self.values is None else self.values.index_select(0, entries),
        )

    def times(self, dense: Tensor) -> Tensor:
        """Multiply by a dense matrix: a weighted sum of its rows, as `embedding_bag` computes."""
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
        return cls(torch.zeros((), device=device, requires_grad=True))

    def take(self) -> Iterator[tuple[Tensor, Tensor]]:
        """Remove the gradients with their inputs. Narrow ones come side by side, to save passes."""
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

    rows: Rows
    transposed: Rows
    tape: Tape | None = None

    def __matmul__(self, dense: Tensor) -> Tensor:
        anchor = self.tape.anchor if self.tape else None
        product: Tensor = _Product.apply(dense, anchor, self)  # type: ignore[no-untyped-call]
        return product


class _Product(torch.autograd.Function):
    """The backward pass is the same product with the transpose, so it has a backward pass too."""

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
        self.whole = SparseMatrix(Rows.of(matrix, device), Rows.of(matrix.T.tocsr(), device))

    def subset(self, kept: Tensor) -> SparseMatrix:
        flipped = kept.index_select(0, self._order)
        return SparseMatrix(self.whole.rows.subset(kept), self.whole.transposed.subset(flipped))
