"""What is worth a person's look: the labels that the model doubts, and the rows to label next."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

DOUBT = 3.0
"""How many times as likely as the given class another must be."""
SUGGESTIONS = 100
NEIGHBOURS = 10


@dataclass(frozen=True, eq=False)
class Review:
    doubted: np.ndarray
    """Labelled rows that seem to be of another class, the clearest first."""
    doubts: np.ndarray
    """Their class probabilities, as judged without their own labels."""
    next_rows: np.ndarray

    @classmethod
    def of(
        cls, chances: np.ndarray, targets: np.ndarray, neighbours: np.ndarray, offered: np.ndarray
    ) -> Review:
        known = np.flatnonzero(targets >= 0)
        doubted = known[chances[known].max(axis=1) > DOUBT * chances[known, targets[known]]]
        doubted = doubted[np.argsort(-chances[doubted].max(axis=1), kind="stable")]
        return cls(doubted, chances[doubted], next_rows(chances, neighbours, offered))


def next_rows(chances: np.ndarray, neighbours: np.ndarray, offered: np.ndarray) -> np.ndarray:
    """The `offered` rows whose labels would settle most: close calls, among others, and far apart."""
    n, nearest = len(chances), neighbours[:, :NEIGHBOURS]
    second, first = np.sort(chances, axis=1)[:, -2:].T
    doubt = (1 - first + second) * offered
    rows = np.arange(n).repeat(nearest.shape[1])
    informs = sp.csr_array((np.ones(len(rows)), (nearest.ravel(), rows)), (n, n))
    worth, chosen = np.where(offered, doubt, -np.inf), []
    for _ in range(min(SUGGESTIONS, offered.sum())):
        row = int(np.argmax(worth * (1 + informs @ doubt) ** 0.5))
        near = np.r_[informs[[row]].indices, nearest[row]]
        doubt[near] /= 2
        worth[near] /= 2
        doubt[row], worth[row] = 0, -np.inf
        chosen.append(row)
    return np.array(chosen, np.int64)
