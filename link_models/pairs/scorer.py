"""What the link methods and their baselines have in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from graphopt.graph_data.graph import Graph, simple_edges
from graphopt.graph_data.signs import positive_part, rejected_part
from graphopt.graph_data.splits.edges import could_link, is_link
from graphopt.lds.neighbours import nearest
from graphopt.link_models.pairs.history import History, Moments

BLOCK = 200_000
ALIKE_PER_NODE = 30

Limits = tuple[float, float | None]


class Scorer(ABC):
    """Scores pairs of one graph's nodes. Higher is likelier."""

    graph: Graph
    limits: Limits
    """The scores of a node with itself and of a known edge; None scores that like any pair."""
    rejected: Graph | None = None
    """Known pairs without a positive weight. They score as a node with itself, and are never
    listed."""
    is_disliked: np.ndarray | None = None
    """The nodes that have only such pairs. A scorer that sees them as new would favour them."""

    def is_rejected(self, pairs: np.ndarray) -> np.ndarray:
        found = is_link(self.rejected, pairs) if self.rejected else np.zeros(len(pairs), bool)
        if self.is_disliked is None:
            return found
        partners = pairs[:, 1:] if self.graph.is_ordered else pairs
        return found | self.is_disliked[partners].any(axis=1)

    def can_list(self, pairs: np.ndarray, repeats: bool) -> np.ndarray:
        return could_link(self.graph, pairs, repeats) & ~self.is_rejected(pairs)

    @abstractmethod
    def score(self, pairs: np.ndarray) -> np.ndarray:
        """One score for each non-edge."""

    def score_at(self, pairs: np.ndarray, history: History, moments: Moments) -> np.ndarray:
        """For a row at each moment. `history` goes on past the graph, which not all can use."""
        return score_pairs(self, pairs)

    def hints(self) -> np.ndarray:
        """Pairs that may score well although no short path joins them."""
        return np.empty((0, 2), np.int64)

    def rough_scores(self, nodes: np.ndarray, partners: np.ndarray) -> np.ndarray | None:
        """A quick guess at all their pairs' order, shape (nodes, partners), if it has one."""
        return None


def on_positive_part(graph: Graph, build: Callable[[Graph], Scorer]) -> Scorer:
    """Build a scorer from the graph's positive rows, and have it reject the other known pairs."""
    positive = positive_part(graph)
    scorer = build(positive)
    if positive is not graph:
        scorer.rejected = rejected_part(graph)
        scorer.is_disliked = (positive.degrees == 0) & (graph.degrees > 0)
    return scorer


def score_pairs(scorer: Scorer, pairs: np.ndarray) -> np.ndarray:
    """Score any pairs, a block at a time."""
    lowest, known = scorer.limits
    is_lowest = (pairs[:, 0] == pairs[:, 1]) | scorer.is_rejected(pairs)
    scores = np.where(is_lowest, lowest, known or 0.0)
    unknown = np.flatnonzero(~is_lowest if known is None else scorer.can_list(pairs, False))
    for start in range(0, len(unknown), BLOCK):
        rows = unknown[start : start + BLOCK]
        scores[rows] = scorer.score(pairs[rows])
    return scores


def alike_pairs(vectors: np.ndarray) -> np.ndarray:
    """Each node paired with those whose vectors are nearest, sorted like a graph's edges."""
    if vectors.size == 0:
        return np.empty((0, 2), np.int64)
    found = nearest(vectors, ALIKE_PER_NODE)
    nodes = np.arange(len(vectors)).repeat(found.shape[1])
    return simple_edges(np.stack([nodes, found.ravel()], axis=1), len(vectors))
