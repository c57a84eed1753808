import numpy as np
import pytest
import scipy.sparse as sp
import torch

from graphopt.lds.gcn import GCN, Propagation
from graphopt.lds.noise import RandomStream
from graphopt.lds.settings import LDSSettings

CPU = torch.device("cpu")


@pytest.mark.parametrize("split", [False, True])
@pytest.mark.parametrize("width", [3, 40])
@pytest.mark.parametrize("storage", [np.array, sp.csr_array])
def test_every_order_of_products_is_the_same_network(width, storage, split):
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(20, width)).astype(np.float32)
    upper = np.triu(rng.random((20, 20)) < 0.2, 1).astype(np.float32)
    looped = upper + upper.T + 2 * np.eye(20)
    normalised = looped / np.sqrt(np.outer(looped.sum(0), looped.sum(0)))

    gcn = GCN(
        [storage(inputs[:, :2]), inputs[:, 2:]] if split else [storage(inputs)],
        LDSSettings(hidden=4),
        CPU,
    )
    weights = gcn.new_weights(3, RandomStream(CPU, 0))
    graph = Propagation(torch.tensor(upper + upper.T), 20, torch.tensor(2.0))
    first, second = (weight.numpy() for weight in weights)
    expected = normalised @ np.maximum(normalised @ inputs @ first, 0) @ second
    assert gcn.logits(weights, graph).numpy() == pytest.approx(expected, abs=1e-5)
