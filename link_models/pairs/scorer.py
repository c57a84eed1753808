"""The interface that the link prediction methods and their baselines share."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property

import numpy as np
import scipy.sparse as sp

from graphopt.graph_data.edge_rows import EdgeRows
from graphopt.graph_data.graph import Graph, simple_edges
from graphopt.graph_data.signs import negative_part, positive_part
from graphopt.graph_data.splits.edges import could_link, is_link
from graphopt.lds.neighbours import nearest
from graphopt.link_models.pairs.history import History, Moments

BLOCK = 200_000
SIMILAR_PER_NODE = 30

Limits = tuple[float, float | None]


class Scorer(ABC):
    """Scores pairs of one graph's nodes. A higher score means a more likely link.

    A subclass sets `graph` and `limits`, and implements `score`. Pairs are arrays of node indices
    with shape (pairs, 2).
    """

    graph: Graph
    limits: Limits
    """The score of a self-pair, and of a known edge (None to score it like any other pair)."""
    rejected: Graph | None = None
    """Known pairs without a positive weight. They get the lowest score and are never listed."""
    is_disliked: np.ndarray | None = None
    """A mask of the nodes with only such pairs, which would otherwise be scored as new nodes."""

    def is_rejected(self, pairs: np.ndarray) -> np.ndarray:
        """Return which pairs are rejected, or lead to a node that has only rejected pairs."""
        found = is_link(self.rejected, pairs) if self.rejected else np.zeros(len(pairs), bool)
        if self.is_disliked is None:
            return found
        partners = pairs[:, 1:] if self.graph.is_ordered else pairs
        return found | self.is_disliked[partners].any(axis=1)

    def can_list(self, pairs: np.ndarray, repeats: bool) -> np.ndarray:
        """Return which pairs may be recommended. `repeats` allows known links."""
        return could_link(self.graph, pairs, repeats) & ~self.is_rejected(pairs)

    @abstractmethod
    def score(self, pairs: np.ndarray) -> np.ndarray:
        """Return one score for each pair. `score_pairs` has already applied `limits`."""

    def score_at(self, pairs: np.ndarray, history: History, moments: Moments) -> np.ndarray:
        """Score each pair at its moment. `history` may extend past the graph, or go unused."""
        return score_pairs(self, pairs)

    @property
    def follows_time(self) -> bool:
        """Whether `score_at` uses the rows that came after the graph's."""
        return type(self).score_at is not Scorer.score_at

    def hints(self) -> np.ndarray:
        """Return candidate pairs that may score well even though no short path joins them."""
        return np.empty((0, 2), np.int64)

    def rough_scores(self, nodes: np.ndarray, partners: np.ndarray) -> list[np.ndarray]:
        """Return any cheap scores for shortlisting, each of shape (nodes, partners)."""
        return []

    @cached_property
    def adjacency(self) -> sp.csr_array:
        """The adjacency matrix in which shortlists are searched for."""
        return self.graph.adjacency()

    @cached_property
    def hinted(self) -> sp.csr_array:
        """The `hints` as a symmetric matrix."""
        return EdgeRows(self.hints()).matrix(self.adjacency.shape[0])

    @cached_property
    def by_popularity(self) -> np.ndarray:
        """The possible partners, in falling order of degree."""
        first = self.graph.first_side
        return first + np.argsort(-self.graph.degrees[first:], stable=True)

    def rejected_at(self, nodes: np.ndarray) -> np.ndarray:
        """Return how many rejected pairs each of `nodes` has."""
        return self.rejected.degrees[nodes] if self.rejected else np.zeros(len(nodes), np.int64)


def on_positive_part(graph: Graph, build: Callable[[Graph], Scorer]) -> Scorer:
    """Build a scorer from the graph's positive rows, and mark the other known pairs as rejected."""
    positive = positive_part(graph)
    scorer = build(positive)
    if positive is not graph:
        scorer.rejected = negative_part(graph)
        scorer.is_disliked = (positive.degrees == 0) & (graph.degrees > 0)
    return scorer


def score_pairs(scorer: Scorer, pairs: np.ndarray) -> np.ndarray:
    """Return a score for each of `pairs`, including self-pairs and known or rejected links."""
    lowest, known = scorer.limits
    is_lowest = (pairs[:, 0] == pairs[:, 1]) | scorer.is_rejected(pairs)
    scores = np.where(is_lowest, lowest, known or 0.0)
    unknown = np.flatnonzero(~is_lowest if known is None else scorer.can_list(pairs, False))
    for start in range(0, len(unknown), BLOCK):
        rows = unknown[start : start + BLOCK]
        scores[rows] = scorer.score(pairs[rows])
    return scores


def similar_pairs(vectors: np.ndarray) -> np.ndarray:
    """Pair each node with its nearest neighbours in `vectors`, sorted like a graph's edges."""
    if vectors.size == 0:
        return np.empty((0, 2), np.int64)
    found = nearest(vectors, SIMILAR_PER_NODE)
    nodes = np.arange(len(vectors)).repeat(found.shape[1])
    return simple_edges(np.stack([nodes, found.ravel()], axis=1), len(vectors))
