"""Torch helpers that the link models share."""

import warnings

import numpy as np
import scipy.sparse as sp
import torch
from torch import nn


def linear(inputs: int, outputs: int, generator: torch.Generator) -> nn.Linear:
    """Return a layer initialised like `nn.Linear`, but from `generator`, for thread safety."""
    layer, bound = nn.utils.skip_init(nn.Linear, inputs, outputs), inputs**-0.5
    for weights in layer.parameters():
        nn.init.uniform_(weights, -bound, bound, generator)
    return layer


def sparse_tensor(matrix: sp.csr_array, device: torch.device) -> torch.Tensor:
    """Return a CSR tensor, which PyG's layers accept in place of an edge index."""
    parts = matrix.indptr, matrix.indices, matrix.data.astype(np.float32, copy=False)
    rows, columns, values = map(torch.from_numpy, parts)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sparse CSR tensor support is in beta")
        tensor = torch.sparse_csr_tensor(
            rows, columns, values, matrix.shape, check_invariants=False
        )
    return tensor.to(device)


def inner_products(vectors: torch.Tensor, pairs: np.ndarray) -> torch.Tensor:
    """Return the inner product of each pair's rows. The gradient is deterministic on a CPU."""
    first, second = torch.as_tensor(pairs.T, device=vectors.device)
    return (vectors.index_select(0, first) * vectors.index_select(0, second)).sum(dim=1)
