"""Find the given labels that are probably wrong, and the rows that are most useful to label."""

from __future__ import annotations

import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning

from graphopt.graph_data.graph import Features

SUSPECT_RATIO = 3.0
"""A label is suspect if another class is more than this many times as probable."""
SUGGESTIONS = 100
BATCH = 20
SHORTLIST = 100


@dataclass(frozen=True, eq=False)
class Review:
    """The rows that a person should check or label."""

    doubted: np.ndarray
    """The rows with suspect labels, most confident first."""
    doubts: np.ndarray
    """The out-of-fold class probabilities of those rows."""
    next_rows: np.ndarray

    @classmethod
    def of(
        cls, probabilities: np.ndarray, targets: np.ndarray, inputs: Features, eligible: np.ndarray
    ) -> Review:
        """Review out-of-fold predictions. `eligible` marks the rows that may be suggested."""
        known = np.flatnonzero(targets >= 0)
        doubted = known[
            probabilities[known].max(axis=1) > SUSPECT_RATIO * probabilities[known, targets[known]]
        ]
        doubted = doubted[np.argsort(-probabilities[doubted].max(axis=1), kind="stable")]
        return cls(doubted, probabilities[doubted], next_rows(probabilities, inputs, eligible))


def next_rows(probabilities: np.ndarray, inputs: Features, eligible: np.ndarray) -> np.ndarray:
    """Choose uncertain and diverse rows to label, by margin sampling with clustering.

    Each batch clusters the remaining rows with the smallest margins, and takes the row nearest to
    the centre of each cluster.
    """
    second, first = np.sort(probabilities, axis=1)[:, -2:].T
    uncertainty = 1 - first + second + 1e-6
    remaining = np.flatnonzero(eligible)[np.argsort(-uncertainty[eligible], kind="stable")]
    chosen: list[int] = []
    while len(remaining) and len(chosen) < SUGGESTIONS:
        rows = remaining[:SHORTLIST]
        batch = rows[_cluster_representatives(inputs[rows], uncertainty[rows])]
        chosen += batch.tolist()
        remaining = remaining[~np.isin(remaining, batch)]
    return np.array(chosen[:SUGGESTIONS], np.int64)


def _cluster_representatives(points: Features, weights: np.ndarray) -> np.ndarray:
    """Return the point nearest to each cluster's centre, the heaviest cluster first."""
    model = KMeans(min(BATCH, len(weights)), n_init=3, random_state=0)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # Rows may be equal.
        distances = model.fit_transform(points, sample_weight=weights)
    order = np.argsort(-np.bincount(model.labels_, weights), kind="stable")
    return np.asarray(pd.unique(distances.argmin(axis=0)[order]))
