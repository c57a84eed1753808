"""The best-scoring pairs of the whole graph, found without an n x n matrix."""

import math

import numpy as np

from graphopt.graph_data.graph import Graph, distinct
from graphopt.graph_data.splits.edges import count_non_edges, sample_non_edges
from graphopt.link_models.pairs.lists import shortlist_blocks
from graphopt.link_models.pairs.scorer import Scorer, score_pairs
from graphopt.link_models.pairs.shortlists import near_pairs

BUDGET = 200_000
"""The minimum shortlist size. If a graph has no more non-edges than this, all are scored."""
PAIRS_PER_NODE, PAIRS_PER_RESULT = 20, 10


def top_links(
    scorer: Scorer,
    count: int,
    budget: int = BUDGET,
    partners: np.ndarray | None = None,
    repeats: bool = False,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the graph's `count` best pairs, best first, and their scores.

    Only a shortlist of about `budget` pairs is scored. `partners` restricts the targets, and
    `repeats` allows known links.
    """
    graph, rng = scorer.graph, np.random.default_rng(0)
    budget = max(budget, PAIRS_PER_NODE * graph.n, PAIRS_PER_RESULT * count)
    available = count_non_edges(graph)
    if partners is not None:
        sources = np.arange(graph.first_side or graph.n)
        pairs = np.vstack([*shortlist_blocks(scorer, sources, partners, budget // len(sources))])
    elif available <= budget:
        pairs = np.vstack([sample_non_edges(graph, available, rng), graph.links.pairs])
    else:
        pairs = np.vstack([shortlist(graph, budget), scorer.hints(), graph.edges])
        pairs = np.vstack([pairs, pairs[:, ::-1]]) if graph.is_ordered else pairs
        # Random pairs ensure that there are at least `count` candidates.
        enough = count + (len(scorer.rejected.links) if scorer.rejected else 0)
        pairs = np.vstack([pairs, sample_non_edges(graph, min(enough, available), rng)])
    keys = distinct(graph.keys_of(pairs[scorer.can_list(pairs, repeats)]))
    pairs = np.stack(np.divmod(keys, graph.n), axis=1)
    if partners is not None:
        pairs = np.where(np.isin(pairs[:, 1:], partners), pairs, pairs[:, ::-1])
    scores = score_pairs(scorer, pairs)
    order = np.argsort(-scores, kind="stable")[:count]
    return pairs[order], scores[order]


def shortlist(graph: Graph, budget: int) -> np.ndarray:
    """Return about `budget` candidates: nearby pairs for every node, and all pairs of hubs."""
    share = graph.degrees + graph.degrees.mean()
    quota = np.ceil(0.5 * budget * share / share.sum()).astype(np.int64)
    near = near_pairs(graph.adjacency(), quota, np.ones(graph.n, bool))
    largest = np.argsort(-graph.degrees, kind="stable")[: math.isqrt(budget // 4)]
    return np.concatenate([near, largest[np.stack(np.triu_indices(len(largest), 1), axis=1)]])
