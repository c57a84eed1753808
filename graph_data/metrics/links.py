"""How well scores tell held-out edges from non-edges. Ties never help or harm."""

import numpy as np

HITS_AT = (20, 50, 100)


def _standing(edge_scores: np.ndarray, non_edge_scores: np.ndarray) -> tuple[np.ndarray, ...]:
    """For each edge, how many non-edges score higher, and how many the same."""
    ordered = np.sort(non_edge_scores)
    below = np.searchsorted(ordered, edge_scores, "left")
    not_above = np.searchsorted(ordered, edge_scores, "right")
    return len(ordered) - not_above, not_above - below


def auc(edge_scores: np.ndarray, non_edge_scores: np.ndarray) -> float:
    """The chance that an edge outscores a non-edge; a tie counts half."""
    above, tied = _standing(edge_scores, non_edge_scores)
    return float(1 - np.mean(above + tied / 2) / len(non_edge_scores))


def average_precision(edge_scores: np.ndarray, non_edge_scores: np.ndarray) -> float:
    """The mean, over edges, of the share of edges among the pairs that score at least as high."""
    non_edges = sum(_standing(edge_scores, non_edge_scores))
    edges = sum(_standing(edge_scores, edge_scores))
    return float(np.mean(edges / (edges + non_edges)))


def hits_at(edge_scores: np.ndarray, non_edge_scores: np.ndarray, k: int) -> float:
    """The share of edges that rank in the first `k` when each is put among all the non-edges.

    A tied edge counts by the share of its tied places that lie in the first `k`. That is the mean
    over all ways to break the tie, so a constant scorer gets chance: k / (non-edges + 1).
    """
    above, tied = _standing(edge_scores, non_edge_scores)
    return float(np.mean(np.clip((k - above) / (tied + 1), 0, 1)))


def link_metrics(scores: np.ndarray, truth: np.ndarray) -> dict[str, float]:
    """AUC, AP and Hits@K in percent. A K that every edge would reach is left out."""
    if np.isnan(scores).any():
        raise ValueError("Some link scores are not numbers.")
    edges, non_edges = scores[truth], scores[~truth]
    metrics = {"auc": auc(edges, non_edges), "ap": average_precision(edges, non_edges)}
    for k in HITS_AT:
        if k <= len(non_edges):
            metrics[f"hits@{k}"] = hits_at(edges, non_edges, k)
    return {name: 100 * value for name, value in metrics.items()}
