"""Top-k lists of partners for each of many nodes."""

from collections.abc import Iterator

import numpy as np

from graphopt.graph_data.graph import distinct
from graphopt.link_models.pairs.scorer import BLOCK, Scorer, score_pairs
from graphopt.link_models.pairs.shortlists import near_pairs

ALL_PAIRS = 1_000_000
"""If there are at most this many possible pairs in total, all of them are scored."""
LISTED_PER_RESULT, FEWEST_LISTED = 3, 50
ROUGH_SCORES, ROUGH_NODES = 20_000_000, 200_000
"""The most rough scores held in memory at once, and the most nodes for which they are used."""


def top_partners(
    scorer: Scorer,
    nodes: np.ndarray,
    count: int,
    partners: np.ndarray | None = None,
    repeats: bool = False,
    is_exact: bool = False,
) -> tuple[np.ndarray, np.ndarray]:
    """Find the `count` best partners of each of `nodes`.

    `partners` restricts the targets, `repeats` allows known links, and `is_exact` scores every
    partner instead of a shortlist.

    Returns:
        The pairs, grouped in the order of `nodes` and best first, and their scores.
    """
    graph = scorer.graph
    partners = np.arange(graph.first_side, graph.n) if partners is None else partners
    size = max(LISTED_PER_RESULT * count, FEWEST_LISTED, ALL_PAIRS // len(nodes))
    blocks = shortlist_blocks(scorer, nodes, partners, len(partners) if is_exact else size)
    found = [best_of_each(scorer, pairs, count, repeats) for pairs in blocks]
    pairs, scores = map(np.concatenate, zip(*found, strict=True))
    place = np.empty(graph.n, np.int64)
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
    graph, adjacency = scorer.graph, scorer.graph.adjacency()
    if 2 * size >= len(partners):
        for block in np.array_split(
            nodes, min(len(nodes), len(nodes) * len(partners) // BLOCK + 1)
        ):
            yield _product(block, partners)
        return
    is_partner = np.isin(np.arange(graph.n), partners)
    popular = partners[np.argsort(-graph.degrees[partners], stable=True)]
    rejections = scorer.rejected.degrees if scorer.rejected else np.zeros(graph.n, np.int64)
    hints = np.vstack([scorer.hints(), graph.edges])
    hints = np.vstack([hints, hints[:, ::-1]])
    for block in np.array_split(nodes, min(len(nodes), len(nodes) * size // BLOCK + 1)):
        quota = np.bincount(block, minlength=graph.n) * size
        parts = [near_pairs(adjacency, quota, is_partner), hints[quota[hints[:, 0]] > 0]]
        parts += _best_by_rough_score(scorer, block, partners, size)
        pairs = np.vstack(parts)
        pairs = pairs[is_partner[pairs[:, 1]] & ~scorer.is_rejected(pairs)]
        # The most popular partners fill the list of a node that has few candidates.
        found = np.bincount(pairs[:, 0], minlength=graph.n) - graph.degrees
        short = block[found[block] < size]
        counts = np.minimum(size + rejections[short], len(popular))
        sources = short.repeat(counts)
        filling = np.stack([sources, popular[ranks(sources) - 1]], axis=1)
        keys = distinct(
            np.vstack([pairs, filling, _product(block, popular[: size // 10])]) @ [graph.n, 1]
        )
        yield np.stack(np.divmod(keys, graph.n), axis=1)


def _best_by_rough_score(
    scorer: Scorer, nodes: np.ndarray, partners: np.ndarray, size: int
) -> Iterator[np.ndarray]:
    graph, known = scorer.graph, scorer.graph.adjacency()
    known = (known + scorer.rejected.adjacency() if scorer.rejected else known)[:, partners]
    for block in np.array_split(nodes, len(nodes) * graph.n // ROUGH_SCORES + 1):
        scores = scorer.rough_scores(block, partners) if graph.n <= ROUGH_NODES else None
        if scores is None:
            return
        scores[known[block].nonzero()] = -np.inf  # Known links are shortlisted anyway.
        best = np.argpartition(scores, -size, axis=1)[:, -size:]
        yield np.stack([block.repeat(size), partners[best.ravel()]], axis=1)


def _product(nodes: np.ndarray, partners: np.ndarray) -> np.ndarray:
    return np.stack([nodes.repeat(len(partners)), np.tile(partners, len(nodes))], axis=1)
