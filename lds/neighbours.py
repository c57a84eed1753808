"""Nearest neighbours by Euclidean distance: exact in blocks, or approximate for large inputs."""

import numpy as np
import scipy.sparse as sp
import torch
from sklearn.utils.extmath import row_norms

from graphopt.graph_data.graph import Features
from graphopt.lds.sparse import CsrMatrix

EXACT_PAIRS = 50_000**2
BLOCK_ENTRIES = 2**23


def nearest(points: Features, k: int, queries: Features | None = None) -> np.ndarray:
    """Return the indices of each query's `k` nearest points, nearest first.

    Without `queries`, each point is a query and is excluded from its own neighbours.
    """
    n = points.shape[0]
    k = min(k, n - 1)
    count = n if queries is None else queries.shape[0]
    search = _exact if n * count <= EXACT_PAIRS else _approximate
    if queries is not None:
        return search(points, queries, k)
    found = search(points, points, k + 1)
    # A row is usually first in its own list, but among duplicates it may be anywhere or absent.
    others_first = np.argsort(found == np.arange(n)[:, None], axis=1, kind="stable")
    return np.take_along_axis(found, others_first[:, :k], axis=1)


def _exact(points: Features, queries: Features, k: int) -> np.ndarray:
    half_norms = torch.tensor(row_norms(points, squared=True) / 2)
    stored = (
        CsrMatrix.of(points, torch.device("cpu")) if sp.issparse(points) else torch.tensor(points)
    )
    block = max(1, BLOCK_ENTRIES // max(points.shape))
    found = np.empty((queries.shape[0], k), np.int64)
    for start in range(0, len(found), block):
        rows = queries[start : start + block]
        if isinstance(stored, CsrMatrix):
            dots = stored.times(torch.from_numpy(sp.csr_array(rows).T.toarray())).T
        else:
            dots = torch.tensor(rows) @ stored.T
        found[start : start + block] = dots.sub_(half_norms).topk(k).indices.numpy()
    return found


def _approximate(points: Features, queries: Features, k: int) -> np.ndarray:
    from pynndescent import NNDescent

    def readable(matrix: Features) -> sp.csr_matrix | np.ndarray:
        return sp.csr_matrix(matrix) if sp.issparse(matrix) else np.array(matrix)

    threads = torch.get_num_threads()
    index = NNDescent(readable(points), n_neighbors=k, random_state=0, n_jobs=threads)
    found, _ = index.neighbor_graph if queries is points else index.query(readable(queries), k)
    # pynndescent pads a short list with -1. Repeat the list's first entry instead.
    return np.where(found < 0, found[:, :1], found).astype(np.int64)
