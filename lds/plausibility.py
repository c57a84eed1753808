"""Score how much a pair resembles a true edge of the given graph, without using labels.

A false edge is assumed to join two random rows. Logistic regression learns to tell the given edges
from random pairs, using features that exclude the edge itself.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse as sp
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize

MAX_EXAMPLES = 30_000
RANDOM_PAIRS = 3
"""The number of negative examples per given edge."""
MAX_FALSE_SHARE = 0.9
MIN_TRUST = 0.02
CHUNK = 4096


@dataclass(frozen=True, eq=False)
class Plausibility:
    """The given graph, and a logistic model that tells its edges from random pairs."""

    edges: np.ndarray
    trust: np.ndarray
    """The estimated probability that each edge is true, which weights it in the features."""
    weights: np.ndarray
    """The coefficient of each feature, followed by the intercept."""

    @classmethod
    def fit(cls, edges: np.ndarray, coordinates: np.ndarray) -> Plausibility:
        """Fit twice. The second fit gives less weight to edges that the first found unlikely."""
        rng, n = np.random.default_rng(0), len(coordinates)
        examples = rng.permutation(edges)[:MAX_EXAMPLES]
        sources = rng.integers(n, size=RANDOM_PAIRS * len(examples))
        random = np.c_[sources, (sources + rng.integers(1, n, len(sources))) % n]
        first = cls._fit_once(edges, np.ones(len(edges)), coordinates, examples, random)
        given, chance = first(edges, coordinates), first(random, coordinates)
        # Half of the false edges, and hardly any true ones, score below the median random pair.
        false_share = min(2 * np.mean(given < np.median(chance)), MAX_FALSE_SHARE)
        trust = np.maximum(1 - false_share * np.exp(-given.clip(min=-10)), MIN_TRUST)
        return cls._fit_once(edges, trust, coordinates, examples, random)

    @classmethod
    def _fit_once(
        cls,
        edges: np.ndarray,
        trust: np.ndarray,
        coordinates: np.ndarray,
        examples: np.ndarray,
        random: np.ndarray,
    ) -> Plausibility:
        graph = cls(edges, trust, np.empty(0))
        features = _features(
            graph._adjacency(len(coordinates)), coordinates, np.r_[examples, random]
        )
        centre, spread = features.mean(axis=0), features.std(axis=0) + 1e-3
        model = LogisticRegression(class_weight="balanced")
        model.fit((features - centre) / spread, np.arange(len(features)) < len(examples))
        weights = model.coef_[0] / spread
        return replace(graph, weights=np.r_[weights, model.intercept_ - centre @ weights])

    def __call__(
        self, pairs: np.ndarray, coordinates: np.ndarray, links: np.ndarray | None = None
    ) -> np.ndarray:
        """Return the log-odds that each pair is a given edge and not a random pair.

        `links` are directed edges from new rows, so stored rows keep their neighbourhoods.
        """
        adjacency = self._adjacency(len(coordinates))
        if links is not None:
            trust = np.full(len(links), self.trust.mean(), np.float32)
            adjacency = adjacency + sp.csr_array((trust, tuple(links.T)), adjacency.shape)
        return _features(adjacency, coordinates, pairs) @ self.weights[:-1] + self.weights[-1]

    def _adjacency(self, n: int) -> sp.csr_array:
        upper = sp.csr_array((self.trust.astype(np.float32), tuple(self.edges.T)), (n, n))
        return sp.csr_array(upper + upper.T)


def _features(adjacency: sp.csr_array, coordinates: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """Return pair features: row and neighbourhood similarity, common neighbours, and degrees."""
    n, entries = len(coordinates), adjacency.sorted_indices().tocoo()
    keys, values = (
        np.r_[entries.row.astype(np.int64) * n + entries.col, n * n],
        np.r_[entries.data, 0],
    )
    neighbourhood_sums, degrees = coordinates + adjacency @ coordinates, adjacency.sum(axis=1)
    counts = np.diff(adjacency.indptr)

    def weight(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        at = np.searchsorted(keys, rows * n + columns)
        return np.where(keys[at] == rows * n + columns, values[at], 0).astype(np.float32)

    def endpoint_features(rows: np.ndarray, others: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        own = weight(rows, others)
        neighbourhood = normalize(neighbourhood_sums[rows] - own[:, None] * coordinates[others])
        return neighbourhood, np.log1p(np.maximum(degrees[rows] - own, 0))

    def describe(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        (one, one_degree), (other, other_degree) = (
            endpoint_features(first, second),
            endpoint_features(second, first),
        )
        # Iterating over the neighbours of the lower-degree node keeps hubs cheap.
        small, large = np.where(counts[first] < counts[second], [first, second], [second, first])
        near = adjacency[small].tocoo()
        shared = np.bincount(near.row, near.data * weight(large[near.row], near.col), len(first))
        low, high = np.sort([one_degree, other_degree], axis=0)
        similarity = np.vecdot(coordinates[first], coordinates[second]), np.vecdot(one, other)
        return np.stack([*similarity, np.log1p(4 * shared), low, high, high**2], axis=1)

    starts = range(0, len(pairs), CHUNK)
    return np.vstack([describe(*pairs[start : start + CHUNK].T) for start in starts])
