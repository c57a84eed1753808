"""Filtered ranks and ranking metrics for knowledge graphs. Ties take their mean rank."""

import numpy as np

HITS_AT = (1, 3, 10)


def filtered_ranks(scores: np.ndarray, answers: np.ndarray, true: np.ndarray) -> np.ndarray:
    """Rank a query's `answers` by `scores`, each against the entities that are not in `true`.

    `true` lists every correct entity, including `answers`. A NaN score raises FloatingPointError.
    """
    if np.isnan(scores).any():
        raise FloatingPointError("A score is not a number, so it has no rank.")
    is_wrong = np.ones(len(scores), bool)
    is_wrong[true] = False
    wrong = scores[is_wrong]
    return np.array([1 + (wrong > own).sum() + (wrong == own).sum() / 2 for own in scores[answers]])


def rank_metrics(ranks: np.ndarray) -> dict[str, float]:
    """Return the mean reciprocal rank and Hits@K of `ranks`, as fractions."""
    hits = {f"hits@{k}": float((ranks <= k).mean()) for k in HITS_AT}
    return {"mrr": float((1 / ranks).mean()), **hits}
