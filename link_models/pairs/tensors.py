"""Torch pieces that the link models share."""

import warnings

import numpy as np
import scipy.sparse as sp
import torch
from torch import nn


def linear(inputs: int, outputs: int, generator: torch.Generator) -> nn.Linear:
    """A layer initialised as `nn.Linear` is, but not from the generator that all threads share."""
    layer, bound = nn.utils.skip_init(nn.Linear, inputs, outputs), inputs**-0.5
    for weights in layer.parameters():
        nn.init.uniform_(weights, -bound, bound, generator)
    return layer


def sparse_tensor(matrix: sp.csr_array, device: torch.device) -> torch.Tensor:
    """A CSR tensor, which PyG's layers take in place of an edge index."""
    parts = matrix.indptr, matrix.indices, matrix.data.astype(np.float32, copy=False)
    rows, columns, values = map(torch.from_numpy, parts)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sparse CSR tensor support is in beta")
        tensor = torch.sparse_csr_tensor(
            rows, columns, values, matrix.shape, check_invariants=False
        )
    return tensor.to(device)


def inner_products(vectors: torch.Tensor, pairs: np.ndarray) -> torch.Tensor:
    """The inner product of each pair's two rows, with a gradient that repeats exactly on a CPU."""
    first, second = torch.as_tensor(pairs.T, device=vectors.device)
    return (vectors.index_select(0, first) * vectors.index_select(0, second)).sum(dim=1)
