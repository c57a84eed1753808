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


def reciprocal_ranks(
    edge_scores: np.ndarray, rival_scores: np.ndarray, edge: np.ndarray
) -> np.ndarray:
    """Of each edge among its own rivals. `edge` says whose each is. Ties take their mean rank."""
    own = edge_scores[edge]
    return 1 / (
        1 + np.bincount(edge, (rival_scores > own) + (rival_scores == own) / 2, len(edge_scores))
    )


def list_metrics(
    owner: np.ndarray, rank: np.ndarray, is_hit: np.ndarray, wanted: np.ndarray, k: int
) -> dict[str, float]:
    """Means over nodes, in percent. `wanted` counts each one's held-out partners.

    The other arrays have an entry for each row of the lists. MRR is that of a list's first hit.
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
