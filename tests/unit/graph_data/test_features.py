import numpy as np
import pytest
import scipy.sparse as sp
from threadpoolctl import threadpool_limits

from graphopt.graph_data.features import feature_embedding


def test_the_embedding_does_not_depend_on_the_number_of_threads():
    counts = sp.random_array((3000, 1500), density=0.02, rng=0, format="csr")
    results = []
    for threads in (1, 2):
        with threadpool_limits(threads):
            results.append(feature_embedding(counts, 3000, 32, seed=0))
    assert np.array_equal(*results)


@pytest.mark.parametrize("words", [0, 200])
def test_the_embedding_of_a_measurement_does_not_depend_on_its_unit(words):
    age = np.linspace(18, 80, 300)[:, None]
    counts = sp.random_array((300, words), density=0.02, rng=0).toarray().round()
    years, days = (
        feature_embedding(np.hstack([age * unit, counts]), 300, 4, 0) for unit in (1, 365)
    )
    assert abs(np.corrcoef(years[:, 0], age.ravel())[0, 1]) > 0.99
    assert years == pytest.approx(days, abs=1e-3)
