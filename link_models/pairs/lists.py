"""Top-k lists of partners for each of many nodes."""

from collections.abc import Iterator

import numpy as np
import scipy.sparse as sp

from graphopt.graph_data.graph import distinct
from graphopt.link_models.pairs.scorer import BLOCK, Scorer, score_pairs
from graphopt.link_models.pairs.shortlists import near_pairs

ALL_PAIRS, FEW_PARTNERS = 1_000_000, 3000
"""Among few partners, shortlists are lengthened until they hold `ALL_PAIRS` pairs together."""
LISTED_PER_RESULT, FEWEST_LISTED = 3, 50
ROUGH_SCORES, ROUGH_NODES = 20_000_000, 200_000
"""The most rough scores held in memory at once, and the most nodes for which they are used."""


def top_partners(
    scorer: Scorer,
    nodes: np.ndarray,
    count: int,
    partners: np.ndarray | None = None,
    repeats: bool = False,
) -> tuple[np.ndarray, np.ndarray]:
    """Find the `count` best partners of each of `nodes`.

    `partners` restricts the targets, and `repeats` allows known links.

    Returns:
        The pairs, grouped in the order of `nodes` and best first, and their scores.
    """
    graph = scorer.graph
    partners = np.arange(graph.first_side, graph.n) if partners is None else partners
    size = max(LISTED_PER_RESULT * count, FEWEST_LISTED)
    if len(partners) <= FEW_PARTNERS:
        size = max(size, ALL_PAIRS // len(nodes))
    blocks = shortlist_blocks(scorer, nodes, partners, size)
    found = [best_of_each(scorer, pairs, count, repeats) for pairs in blocks]
    pairs, scores = map(np.concatenate, zip(*found, strict=True))
    place = np.empty(scorer.adjacency.shape[0], np.int64)
    place[nodes] = np.arange(len(nodes))
    order = place[pairs[:, 0]].argsort(stable=True)
    return pairs[order], scores[order]


def best_of_each(
    scorer: Scorer, pairs: np.ndarray, count: int, repeats: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Score the pairs, and return the best `count` of each source with their scores."""
    pairs = pairs[scorer.can_list(pairs, repeats)]
    scores = score_pairs(scorer, pairs)
    order = np.lexsort((-scores, pairs[:, 0]))
    order = order[ranks(pairs[order, 0]) <= count]
    return pairs[order], scores[order]


def ranks(sources: np.ndarray) -> np.ndarray:
    """Return each row's rank, from 1, within its run of equal sources."""
    rows = np.arange(len(sources))
    return 1 + rows - np.maximum.accumulate(rows * (np.diff(sources, prepend=-1) != 0))


def shortlist_blocks(
    scorer: Scorer, nodes: np.ndarray, partners: np.ndarray, size: int
) -> Iterator[np.ndarray]:
    """Yield candidate pairs by block of nodes, about `size` per node from each heuristic."""
    adjacency, n = scorer.adjacency, scorer.adjacency.shape[0]
    if 2 * size >= len(partners):
        for block in np.array_split(
            nodes, min(len(nodes), len(nodes) * len(partners) // BLOCK + 1)
        ):
            yield _product(block, partners)
        return
    is_partner = np.zeros(n, bool)
    is_partner[partners] = True
    popular = scorer.by_popularity[is_partner[scorer.by_popularity]]
    for block in np.array_split(nodes, min(len(nodes), len(nodes) * size // BLOCK + 1)):
        quota, known = np.bincount(block, minlength=n) * size, _row_pairs(adjacency, block)
        parts = [near_pairs(adjacency, quota, is_partner), _row_pairs(scorer.hinted, block)]
        parts += _best_by_rough_score(scorer, block, partners, size)
        pairs = np.vstack(parts)
        pairs = pairs[is_partner[pairs[:, 1]] & ~scorer.is_rejected(pairs)]
        # The most popular partners fill the list of a node that has few candidates.
        short = block[np.bincount(pairs[:, 0], minlength=n)[block] < size]
        taken = scorer.rejected_at(short) + adjacency.indptr[short + 1] - adjacency.indptr[short]
        sources = short.repeat(np.minimum(size + taken, len(popular)))
        filling = np.stack([sources, popular[ranks(sources) - 1]], axis=1)
        parts = [
            pairs,
            known[is_partner[known[:, 1]]],
            filling,
            _product(block, popular[: size // 10]),
        ]
        yield np.stack(np.divmod(distinct(np.vstack(parts) @ [n, 1]), n), axis=1)


def _best_by_rough_score(
    scorer: Scorer, nodes: np.ndarray, partners: np.ndarray, size: int
) -> Iterator[np.ndarray]:
    n = scorer.adjacency.shape[0]
    if n > ROUGH_NODES:
        return
    place = np.full(n, -1)
    place[partners] = np.arange(len(partners))
    for block in np.array_split(nodes, len(nodes) * n // ROUGH_SCORES + 1):
        known = scorer.adjacency[block].tocoo()
        is_partner = place[known.col] >= 0
        counts = np.minimum(size + scorer.rejected_at(block), len(partners))
        for scores in scorer.rough_scores(block, partners):
            # Known links are shortlisted anyway.
            scores[known.row[is_partner], place[known.col[is_partner]]] = -np.inf
            for node, row, count in zip(block, scores, counts, strict=True):
                yield _product(node[None], partners[np.argpartition(row, -count)[-count:]])


def _row_pairs(matrix: sp.csr_array, nodes: np.ndarray) -> np.ndarray:
    """Return the row and column of each entry in the rows `nodes`."""
    rows = matrix[nodes]
    return np.stack([nodes.repeat(np.diff(rows.indptr)), rows.indices], axis=1)


def _product(nodes: np.ndarray, partners: np.ndarray) -> np.ndarray:
    return np.stack([nodes.repeat(len(partners)), np.tile(partners, len(nodes))], axis=1)
