import numpy as np
import scipy.sparse as sp
from threadpoolctl import threadpool_limits

from graph_data.features import content_vectors


def test_content_does_not_depend_on_the_number_of_threads():
    counts = sp.random_array((3000, 1500), density=0.02, rng=0, format="csr")
    results = []
    for threads in (1, 2):
        with threadpool_limits(threads):
            results.append(content_vectors(counts, 32, seed=0))
    assert np.array_equal(*results)
