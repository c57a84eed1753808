import numpy as np
import pytest
import scipy.sparse as sp

from graphopt.common.devices import fixed_threads
from graphopt.graph_data.graph import id_array, simple_edges
from graphopt.graph_data.splits.labels import split_labels
from graphopt.lds.problem import Problem


@pytest.fixture(autouse=True)
def one_thread():
    with fixed_threads(1):
        yield


@pytest.fixture
def make_problem():
    """Build three classes, separated by `signal`, with edges within classes and at random."""

    def make(n=240, signal=1.0, true_edges=0, false_edges=0, sparse=False, labelled=90):
        rng = np.random.default_rng(0)
        truth = np.arange(n) % 3
        if sparse:
            rates = 0.05 + 0.12 * signal * (np.arange(60) % 3 == truth[:, None])
            features = sp.csr_array((rng.random((n, 60)) < rates).astype(np.float32))
        else:
            features = rng.normal(size=(n, 9)) + signal * (np.arange(9) % 3 == truth[:, None])
        within = 3 * rng.integers(n // 3, size=(true_edges, 2)) + rng.integers(
            3, size=(true_edges, 1)
        )
        edges = simple_edges(np.vstack([within, rng.integers(n, size=(false_edges, 2))]), n)
        labels = id_array(str(c) if row < labelled else "" for row, c in enumerate(truth))
        return Problem(features, split_labels(labels, None, 0), edges), truth

    return make
