"""PyNNDescent takes a minute or two to compile."""

import numpy as np
import pytest

from graphopt.lds import neighbours
from graphopt.lds.neighbours import nearest


@pytest.mark.drill
def test_large_inputs_get_an_approximate_search_that_finds_most(monkeypatch):
    points = np.random.default_rng(0).normal(size=(3000, 6)).astype(np.float32)
    exact = nearest(points, 10)
    monkeypatch.setattr(neighbours, "EXACT_PAIRS", 0)
    monkeypatch.setattr(neighbours, "_exact", None)
    found = nearest(points, 10)
    assert (found[:, :, None] == exact[:, None, :]).any(axis=2).mean() > 0.9
