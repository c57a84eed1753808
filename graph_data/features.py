"""Embed node features as short vectors whose inner product measures similarity."""

import numpy as np
import scipy.sparse as sp
from threadpoolctl import threadpool_limits

from graphopt.common.errors import InputError
from graphopt.graph_data.graph import Features, Graph

DENSE_SHARE = 0.5
FEWEST_WORDS = 50
ALMOST_ALL = 0.9
MOST_DEVIATIONS = 5.0


def check_finite(graph: Graph) -> None:
    """Raise InputError, naming the node and column, if a feature of `graph` is NaN or infinite."""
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


def feature_embedding(features: Features | None, n: int, size: int, seed: int) -> np.ndarray:
    """Reduce the features to their leading SVD components.

    Word counts are weighted by TF-IDF and normalised per row, since a text's length says little.
    Measurements are standardised per column, and their rows keep their relative lengths.

    Args:
        features: The node features, shape (n, columns). None gives a result without columns.
        n: The number of nodes.
        size: The maximum number of components.
        seed: The seed of the randomised SVD.

    Returns:
        A float32 array of shape (n, components), whose rows have about unit length.
    """
    if features is None:
        return np.zeros((n, 0), np.float32)
    from sklearn.feature_extraction.text import TfidfTransformer
    from sklearn.preprocessing import normalize, scale
    from sklearn.utils.extmath import randomized_svd

    matrix = sp.csr_array(features, dtype=np.float32)
    is_measured = _measured_columns(matrix)
    blocks = []
    if not is_measured.all():
        words = matrix[:, ~is_measured] if is_measured.any() else matrix
        blocks.append(TfidfTransformer().fit_transform(words) if words.min() >= 0 else words)
    if is_measured.any():
        scores = scale(matrix[:, is_measured].toarray().astype(np.float64))
        scores = scores.clip(-MOST_DEVIATIONS, MOST_DEVIATIONS) / np.sqrt(is_measured.sum())
        blocks.append(scores.astype(np.float32))
    weighted = blocks[0] if len(blocks) == 1 else sp.hstack([*map(sp.csr_array, blocks)], "csr")
    with threadpool_limits(1):  # The last digits would depend on the number of cores.
        left, strength, _ = randomized_svd(weighted, min(size, *matrix.shape), random_state=seed)
    vectors = left * strength
    vectors -= vectors.mean(axis=0)
    if not is_measured.any():
        return normalize(vectors).astype(np.float32, order="C")
    return (vectors / (np.sqrt(np.square(vectors).sum(axis=1).mean()) or 1)).astype(
        np.float32, order="C"
    )


def _measured_columns(matrix: sp.csr_array) -> np.ndarray:
    """Mark the measurements: all columns of a narrow or dense matrix, or else the dense ones."""
    n, width = matrix.shape
    filled = np.bincount(matrix.indices[matrix.data != 0], minlength=width) / n
    if width < FEWEST_WORDS or filled.mean() > DENSE_SHARE:
        return np.ones(width, bool)
    return filled > ALMOST_ALL
