"""Node vectors whose inner products approximate long random walks, in linear memory."""

import numpy as np
import scipy.sparse as sp
from numba import njit

SKETCH_WIDTH = 128
SKETCH_HOPS = (1, 2, 4, 8, 16, 32)
FEATURE_HOPS = 3
TINY = 1e-12


def pair_products(
    left: np.ndarray, right: np.ndarray, sources: np.ndarray, targets: np.ndarray, *new: np.ndarray
) -> np.ndarray:
    """Return the inner product of `left[source]` and `right[target]` for each pair.

    `new` is a newcomer's row of `left`, and of `right` if that differs. Any index past the end of a
    table means that row.
    """
    new_left, new_right = (new[0], new[-1]) if new else (left, right)
    return _products(left, right, sources, targets, new_left[0], new_right[0])


@njit(cache=True, fastmath=True, nogil=True)
def _products(
    left: np.ndarray,
    right: np.ndarray,
    sources: np.ndarray,
    targets: np.ndarray,
    new_left: np.ndarray,
    new_right: np.ndarray,
) -> np.ndarray:
    products = np.empty(len(sources), np.float32)
    for pair in range(len(sources)):
        first = left[sources[pair]] if sources[pair] < len(left) else new_left
        second = right[targets[pair]] if targets[pair] < len(right) else new_right
        total = np.float32(0)
        for column in range(len(first)):
            total += first[column] * second[column]
        products[pair] = total
    return products


def walk_matrix(adjacency: sp.csr_array, damping: float = 0.0) -> sp.csr_array:
    """Return the normalised adjacency D^-1/2 A D^-1/2, with `damping` added to each degree."""
    degrees = np.diff(adjacency.indptr)
    scale = (np.maximum(degrees, 1) + damping) ** -0.5
    weights = (np.repeat(scale, degrees) * scale[adjacency.indices]).astype(np.float32)
    return sp.csr_array((weights, adjacency.indices, adjacency.indptr), shape=adjacency.shape)


def lengths(vectors: np.ndarray) -> np.ndarray:
    """Return the norm of each row, plus a tiny constant that keeps it positive."""
    return np.sqrt(np.einsum("ij,ij->i", vectors, vectors)) + np.float32(TINY)


def walk_sketches(adjacency: sp.csr_array, noise: np.ndarray) -> list[np.ndarray]:
    """Return `noise` after each of `SKETCH_HOPS` lazy walk steps. Close nodes become similar."""
    lazy_walk = (walk_matrix(adjacency) + sp.eye_array(len(noise), dtype=np.float32)) * 0.5
    # Remove the stationary component (the root degrees), which would otherwise dominate.
    limit = np.sqrt(np.diff(adjacency.indptr) / max(adjacency.nnz, 1)).astype(np.float32)
    vectors = noise - np.outer(limit, limit @ noise)
    sketches = []
    for hop in range(1, SKETCH_HOPS[-1] + 1):
        vectors = lazy_walk @ vectors
        if hop in SKETCH_HOPS:
            sketches.append(vectors)
    return sketches


def newcomer_sketches(messages: list[np.ndarray]) -> dict[str, np.ndarray]:
    """Estimate a new node's sketches from the walk's `messages` to it at each of `SKETCH_HOPS`.

    Only those hops are stored, so each step uses the message of the nearest one.
    """
    row = np.random.default_rng(0).choice(np.array([-1, 1], np.float32), (1, SKETCH_WIDTH))
    nearest = np.abs(np.arange(SKETCH_HOPS[-1])[:, None] - SKETCH_HOPS).argmin(axis=1)
    sketches = {}
    for hop, at in enumerate(nearest, 1):
        row = (row + messages[at]) / 2
        if hop in SKETCH_HOPS:
            sketches[f"walk_{hop}"] = row
    return sketches


def smoothed_features(adjacency: sp.csr_array, embedded_features: np.ndarray) -> list[np.ndarray]:
    """Return the feature embeddings after 0 to `FEATURE_HOPS` rounds of neighbour smoothing."""
    walk = walk_matrix(adjacency)
    layers = [np.ascontiguousarray(embedded_features, np.float32)]
    for _ in range(FEATURE_HOPS):
        layers.append(layers[-1] + walk @ layers[-1])
    return layers


def spectrum(adjacency: sp.csr_array, noise: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the damped walk's leading eigenvalues and vectors, by subspace iteration."""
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
