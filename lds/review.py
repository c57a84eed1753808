"""What is worth a person's look: the labels that the model doubts, and the rows to label next."""

from __future__ import annotations

import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning

from graphopt.graph_data.graph import Features

DOUBT = 3.0
"""How many times as likely as the given class another must be."""
SUGGESTIONS = 100
BATCH = 20
SHORTLIST = 100


@dataclass(frozen=True, eq=False)
class Review:
    doubted: np.ndarray
    """Labelled rows that seem to be of another class, the clearest first."""
    doubts: np.ndarray
    """Their class probabilities, as judged without their own labels."""
    next_rows: np.ndarray

    @classmethod
    def of(
        cls, chances: np.ndarray, targets: np.ndarray, inputs: Features, offered: np.ndarray
    ) -> Review:
        known = np.flatnonzero(targets >= 0)
        doubted = known[chances[known].max(axis=1) > DOUBT * chances[known, targets[known]]]
        doubted = doubted[np.argsort(-chances[doubted].max(axis=1), kind="stable")]
        return cls(doubted, chances[doubted], next_rows(chances, inputs, offered))


def next_rows(chances: np.ndarray, inputs: Features, offered: np.ndarray) -> np.ndarray:
    """The `offered` rows most worth labelling: close calls, and unlike one another.

    Each batch clusters the closest calls that are left, and takes the middle of each cluster.
    """
    second, first = np.sort(chances, axis=1)[:, -2:].T
    doubts = 1 - first + second + 1e-6
    waiting = np.flatnonzero(offered)[np.argsort(-doubts[offered], kind="stable")]
    chosen: list[int] = []
    while len(waiting) and len(chosen) < SUGGESTIONS:
        rows = waiting[:SHORTLIST]
        batch = rows[_middles(inputs[rows], doubts[rows])]
        chosen += batch.tolist()
        waiting = waiting[~np.isin(waiting, batch)]
    return np.array(chosen[:SUGGESTIONS], np.int64)


def _middles(points: Features, weights: np.ndarray) -> np.ndarray:
    """The point nearest to each cluster's centre, the heaviest cluster first."""
    model = KMeans(min(BATCH, len(weights)), n_init=3, random_state=0)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # Rows may be equal.
        distances = model.fit_transform(points, sample_weight=weights)
    order = np.argsort(-np.bincount(model.labels_, weights), kind="stable")
    return np.asarray(pd.unique(distances.argmin(axis=0)[order]))
