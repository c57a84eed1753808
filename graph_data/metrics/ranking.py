"""Filtered ranks, and the metrics made of them. Ties take their mean rank."""

import numpy as np

HITS_AT = (1, 3, 10)


def filtered_ranks(scores: np.ndarray, answers: np.ndarray, true: np.ndarray) -> np.ndarray:
    """The rank of each of a query's `answers` among the entities that are not `true`.

    `true` lists every right answer, these ones included.
    """
    if np.isnan(scores).any():
        raise FloatingPointError("A score is not a number, so it has no rank.")
    is_wrong = np.ones(len(scores), bool)
    is_wrong[true] = False
    wrong = scores[is_wrong]
    return np.array([1 + (wrong > own).sum() + (wrong == own).sum() / 2 for own in scores[answers]])


def rank_metrics(ranks: np.ndarray) -> dict[str, float]:
    """Mean reciprocal rank and Hits@K."""
    hits = {f"hits@{k}": float((ranks <= k).mean()) for k in HITS_AT}
    return {"mrr": float((1 / ranks).mean()), **hits}
