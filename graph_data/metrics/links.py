"""Link prediction metrics. Tied scores neither help nor harm."""

import numpy as np

HITS_AT = (20, 50, 100)


def _count_above(edge_scores: np.ndarray, non_edge_scores: np.ndarray) -> tuple[np.ndarray, ...]:
    """For each edge, count the non-edges that score higher, and those that score the same."""
    ordered = np.sort(non_edge_scores)
    below = np.searchsorted(ordered, edge_scores, "left")
    not_above = np.searchsorted(ordered, edge_scores, "right")
    return len(ordered) - not_above, not_above - below


def auc(edge_scores: np.ndarray, non_edge_scores: np.ndarray) -> float:
    """Return the probability that an edge scores higher than a non-edge. A tie counts half.

    Examples:
        >>> auc(np.array([0.9, 0.5]), np.array([0.5, 0.1]))
        0.875
    """
    above, tied = _count_above(edge_scores, non_edge_scores)
    return float(1 - np.mean(above + tied / 2) / len(non_edge_scores))


def average_precision(edge_scores: np.ndarray, non_edge_scores: np.ndarray) -> float:
    """Return the mean, over edges, of the precision among the pairs that score at least as high."""
    non_edges = sum(_count_above(edge_scores, non_edge_scores))
    edges = sum(_count_above(edge_scores, edge_scores))
    return float(np.mean(edges / (edges + non_edges)))


def hits_at(edge_scores: np.ndarray, non_edge_scores: np.ndarray, k: int) -> float:
    """Return the share of edges in the top `k` when each is ranked against all the non-edges.

    A tied edge counts by the share of its tied places that lie in the first `k`. That is the mean
    over all ways to break the tie, so a constant scorer gets chance: k / (non-edges + 1).
    """
    above, tied = _count_above(edge_scores, non_edge_scores)
    return float(np.mean(np.clip((k - above) / (tied + 1), 0, 1)))


def link_metrics(scores: np.ndarray, truth: np.ndarray) -> dict[str, float]:
    """Return AUC, AP and Hits@K in percent, for `scores` of pairs whose edges `truth` marks.

    A K that exceeds the number of non-edges is left out. A NaN score raises ValueError.
    """
    if np.isnan(scores).any():
        raise ValueError("Some link scores are not numbers.")
    edges, non_edges = scores[truth], scores[~truth]
    metrics = {"auc": auc(edges, non_edges), "ap": average_precision(edges, non_edges)}
    for k in HITS_AT:
        if k <= len(non_edges):
            metrics[f"hits@{k}"] = hits_at(edges, non_edges, k)
    return {name: 100 * value for name, value in metrics.items()}


def reciprocal_ranks(
    edge_scores: np.ndarray, rival_scores: np.ndarray, edge: np.ndarray
) -> np.ndarray:
    """Return each edge's reciprocal rank among its own negatives. Ties take their mean rank.

    `rival_scores[i]` is the score of a negative for the edge with index `edge[i]`.
    """
    own = edge_scores[edge]
    return 1 / (
        1 + np.bincount(edge, (rival_scores > own) + (rival_scores == own) / 2, len(edge_scores))
    )


def list_metrics(
    owner: np.ndarray, rank: np.ndarray, is_hit: np.ndarray, wanted: np.ndarray, k: int
) -> dict[str, float]:
    """Score the top-k lists of several nodes. The first three arrays have one entry per list item.

    Args:
        owner: The index of the list that each item is in.
        rank: The item's rank in its list, from 1.
        is_hit: Whether the item is a held-out neighbour.
        wanted: The number of held-out neighbours for each list.
        k: The length of the lists.

    Returns:
        MRR (of each list's first hit), recall and NDCG, as means over the lists, in percent.
    """
    owner, rank, first = owner[is_hit], rank[is_hit], np.zeros(len(wanted))
    np.maximum.at(first, owner, 1 / rank)
    ideal = np.cumsum(1 / np.log2(2 + np.arange(min(k, wanted.max()))))[np.minimum(wanted, k) - 1]
    metrics = {
        "mrr": first,
        f"recall@{k}": np.bincount(owner, minlength=len(wanted)) / wanted,
        f"ndcg@{k}": np.bincount(owner, 1 / np.log2(1 + rank), len(wanted)) / ideal,
    }
    return {name: 100 * float(values.mean()) for name, values in metrics.items()}
