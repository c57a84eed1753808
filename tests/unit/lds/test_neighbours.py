import tracemalloc

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.neighbors import NearestNeighbors

from graphopt.lds import neighbours
from graphopt.lds.geometry import Geometry, Points
from graphopt.lds.neighbours import nearest
from graphopt.lds.settings import LDSSettings


def geometry_of(features, settings):
    return Geometry.search(Points.fit(features, (), settings), settings)


POINTS = np.random.default_rng(0).normal(size=(600, 6)).astype(np.float32)


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
def test_exact_search_in_blocks_equals_scikit_learn(form, monkeypatch):
    monkeypatch.setattr(neighbours, "BLOCK_ENTRIES", 50_000)
    reference = NearestNeighbors(n_neighbors=5).fit(POINTS)
    assert np.array_equal(nearest(form(POINTS), 5), reference.kneighbors()[1])
    queries = POINTS[:9] + 0.5
    assert np.array_equal(nearest(form(POINTS), 5, form(queries)), reference.kneighbors(queries)[1])


def test_duplicates_are_never_their_own_neighbours():
    found = nearest(np.zeros((20, 2), np.float32), 3)
    assert found.shape == (20, 3)
    assert (found != np.arange(20)[:, None]).all()


@pytest.mark.parametrize("metric", ["cosine", "euclidean", "spectral"])
def test_an_empty_row_is_not_everyones_neighbour(metric):
    counts = sp.random_array((200, 300), density=0.05, format="csr", dtype=np.float32, rng=0)
    counts = sp.vstack([sp.csr_array((1, 300), dtype=np.float32), counts], format="csr")
    geometry = geometry_of(counts, LDSSettings(metric=metric, k=3, candidates=3))
    assert (geometry.neighbours == 0).sum() < 20


def test_wide_sparse_features_stay_sparse():
    shape = 3000, 20_000
    counts = sp.random_array(shape, density=5e-4, format="csr", dtype=np.float32, rng=0)
    tracemalloc.start()
    geometry = geometry_of(counts, LDSSettings(edge_model="free", metric="cosine"))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert sp.issparse(geometry.points.inputs)
    assert peak < 4 * np.prod(shape) / 3
