"""Node features as short unit vectors whose inner product is similarity of content."""

import numpy as np
import scipy.sparse as sp
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import normalize, scale
from sklearn.utils.extmath import randomized_svd
from threadpoolctl import threadpool_limits

from graph_data.errors import InputError
from graph_data.graph import Features, Graph

DENSE_SHARE = 0.5


def check_finite(graph: Graph) -> None:
    """Refuse blank or infinite features, naming the first."""
    if graph.features is None:
        return
    entries = sp.coo_array(graph.features)
    bad = np.flatnonzero(~np.isfinite(entries.data))
    if len(bad):
        node, column = graph.ids[entries.row[bad[0]]], entries.col[bad[0]]
        raise InputError(
            f"Feature column {column} of node {node!r} is {entries.data[bad[0]]}. Fill it in, "
            "or leave the features out with --set use_features=false."
        )


def content_vectors(features: Features, size: int, seed: int) -> np.ndarray:
    """At most `size` leading components, as unit rows in float32.

    Mostly-zero, non-negative features are taken as word counts and weighted by TF-IDF. Others
    are measurements, and each column is standardised.
    """
    matrix = sp.csr_array(features, dtype=np.float32)
    if matrix.nnz > DENSE_SHARE * np.prod(matrix.shape):
        matrix = scale(matrix.toarray().astype(np.float64)).astype(np.float32)
    elif matrix.min() >= 0:
        matrix = TfidfTransformer().fit_transform(matrix)
    with threadpool_limits(1):  # The last digits would depend on the number of cores.
        left, strength, _ = randomized_svd(matrix, min(size, *matrix.shape), random_state=seed)
    vectors = left * strength
    return normalize(vectors - vectors.mean(axis=0)).astype(np.float32)
