"""Node vectors whose inner products stand for long walks, in memory linear in the graph."""

import numpy as np
import scipy.sparse as sp
from numba import njit

SKETCH_WIDTH = 128
SKETCH_HOPS = (1, 2, 4, 8, 16, 32)
FEATURE_HOPS = 3
TINY = 1e-12


@njit(cache=True, fastmath=True)
def pair_products(
    left: np.ndarray, right: np.ndarray, sources: np.ndarray, targets: np.ndarray
) -> np.ndarray:
    """The inner product of `left[source]` and `right[target]` for each pair, with no copies."""
    products = np.empty(len(sources), np.float32)
    for pair in range(len(sources)):
        first, second = left[sources[pair]], right[targets[pair]]
        total = np.float32(0)
        for column in range(len(first)):
            total += first[column] * second[column]
        products[pair] = total
    return products


def walk_matrix(adjacency: sp.csr_array, damping: float = 0.0) -> sp.csr_array:
    """The adjacency with each entry divided by the root of both degrees, raised by `damping`."""
    degrees = np.diff(adjacency.indptr)
    scale = (np.maximum(degrees, 1) + damping) ** -0.5
    weights = (np.repeat(scale, degrees) * scale[adjacency.indices]).astype(np.float32)
    return sp.csr_array((weights, adjacency.indices, adjacency.indptr), shape=adjacency.shape)


def lengths(vectors: np.ndarray) -> np.ndarray:
    """The length of each row, never quite zero."""
    return np.sqrt(np.einsum("ij,ij->i", vectors, vectors)) + np.float32(TINY)


def walk_sketches(adjacency: sp.csr_array, noise: np.ndarray) -> list[np.ndarray]:
    """Random vectors after each of `SKETCH_HOPS` lazy steps: near nodes come to agree."""
    lazy_walk = (walk_matrix(adjacency) + sp.eye_array(len(noise), dtype=np.float32)) * 0.5
    # Every walk ends up proportional to the root degrees, which would drown all else.
    limit = np.sqrt(np.diff(adjacency.indptr) / max(adjacency.nnz, 1)).astype(np.float32)
    vectors = noise - np.outer(limit, limit @ noise)
    sketches = []
    for hop in range(1, SKETCH_HOPS[-1] + 1):
        vectors = lazy_walk @ vectors
        if hop in SKETCH_HOPS:
            sketches.append(vectors)
    return sketches


def smoothed_features(adjacency: sp.csr_array, embedded_features: np.ndarray) -> list[np.ndarray]:
    """The nodes' feature embeddings, then mixed with their neighbours' `FEATURE_HOPS` times."""
    walk = walk_matrix(adjacency)
    layers = [np.ascontiguousarray(embedded_features, np.float32)]
    for _ in range(FEATURE_HOPS):
        layers.append(layers[-1] + walk @ layers[-1])
    return layers


def spectrum(adjacency: sp.csr_array, noise: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Leading eigenvalues and vectors of the damped walk, by subspace iteration from `noise`."""
    walk = walk_matrix(adjacency, damping=adjacency.nnz / adjacency.shape[0])
    basis = noise
    for _ in range(3):
        for _ in range(4):
            basis = walk @ basis.astype(np.float32, copy=False)
        precise = basis.astype(np.float64)
        sizes, axes = np.linalg.eigh(precise.T @ precise)
        basis = precise @ (axes / np.sqrt(np.maximum(sizes, TINY * sizes[-1] + TINY**3)))
    values, axes = np.linalg.eigh(basis.T @ (walk @ basis))
    order = np.argsort(-np.abs(values))
    return values[order].astype(np.float32), (basis @ axes[:, order]).astype(np.float32)
