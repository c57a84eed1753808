"""How much a pair looks like a true edge of the given graph. No label is used.

A false edge joins two rows by chance, so it is like a random pair. Logistic regression learns to
tell the given edges from random pairs, by features that leave out the edge itself.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse as sp
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize

MOST_EXAMPLES = 30_000
RANDOM_PAIRS = 3
"""For each given edge."""
MOST_FALSE = 0.9
LEAST_TRUST = 0.02
CHUNK = 4096


@dataclass(frozen=True, eq=False)
class Plausibility:
    """The given graph, and what sets its edges apart."""

    edges: np.ndarray
    trust: np.ndarray
    """How much each edge counts in the features of other pairs."""
    weights: np.ndarray
    """Of each feature, and then of a constant."""

    @classmethod
    def fit(cls, edges: np.ndarray, coordinates: np.ndarray) -> Plausibility:
        """In two rounds, so that the second's features lean on the edges that passed the first."""
        rng, n = np.random.default_rng(0), len(coordinates)
        examples = rng.permutation(edges)[:MOST_EXAMPLES]
        sources = rng.integers(n, size=RANDOM_PAIRS * len(examples))
        random = np.c_[sources, (sources + rng.integers(1, n, len(sources))) % n]
        first = cls._round(edges, np.ones(len(edges)), coordinates, examples, random)
        given, chance = first(edges, coordinates), first(random, coordinates)
        # Half the false edges, and hardly a true one, score below the median random pair.
        false_share = min(2 * np.mean(given < np.median(chance)), MOST_FALSE)
        trust = np.maximum(1 - false_share * np.exp(-given.clip(min=-10)), LEAST_TRUST)
        return cls._round(edges, trust, coordinates, examples, random)

    @classmethod
    def _round(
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
        """The log-odds that each pair is a given edge and not a random pair.

        `links` go from new rows to their neighbours, whose own neighbourhoods they do not change.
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
    """The likeness of the two rows and of their surroundings, shared neighbours, and degrees."""
    n, entries = len(coordinates), adjacency.sorted_indices().tocoo()
    keys, values = (
        np.r_[entries.row.astype(np.int64) * n + entries.col, n * n],
        np.r_[entries.data, 0],
    )
    around, degrees = coordinates + adjacency @ coordinates, adjacency.sum(axis=1)
    counts = np.diff(adjacency.indptr)

    def weight(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        at = np.searchsorted(keys, rows * n + columns)
        return np.where(keys[at] == rows * n + columns, values[at], 0).astype(np.float32)

    def side(rows: np.ndarray, others: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        own = weight(rows, others)
        surroundings = normalize(around[rows] - own[:, None] * coordinates[others])
        return surroundings, np.log1p(np.maximum(degrees[rows] - own, 0))

    def describe(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        (one, one_degree), (other, other_degree) = side(first, second), side(second, first)
        # Going through the neighbours of the smaller end keeps hubs cheap.
        small, large = np.where(counts[first] < counts[second], [first, second], [second, first])
        near = adjacency[small].tocoo()
        shared = np.bincount(near.row, near.data * weight(large[near.row], near.col), len(first))
        low, high = np.sort([one_degree, other_degree], axis=0)
        likeness = np.vecdot(coordinates[first], coordinates[second]), np.vecdot(one, other)
        return np.stack([*likeness, np.log1p(4 * shared), low, high, high**2], axis=1)

    starts = range(0, len(pairs), CHUNK)
    return np.vstack([describe(*pairs[start : start + CHUNK].T) for start in starts])
