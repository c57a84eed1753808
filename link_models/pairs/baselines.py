"""Baselines for link prediction: common neighbours, popularity, recency and EASE."""

import numpy as np
import scipy.sparse as sp
from scipy.linalg import inv

from graphopt.graph_data.graph import Graph
from graphopt.graph_data.metrics.counting import row_products
from graphopt.link_models.pairs.history import History, Moments
from graphopt.link_models.pairs.lists import ROUGH_SCORES
from graphopt.link_models.pairs.scorer import Scorer

EASE_ITEMS = 20_000
PENALTIES = (1, 4, 16, 64, 256, 1024, 4096)
TUNED_ITEMS, TUNED_USERS, TUNED_TOP = 3000, 1000, 20
NEIGHBOUR_WEIGHTS = {
    "common neighbours": lambda degrees: np.ones(len(degrees)),
    "Adamic-Adar": lambda degrees: 1 / np.log(degrees),
    "resource allocation": lambda degrees: 1 / degrees,
}


class NeighbourScorer(Scorer):
    """Scores a pair by its common neighbours, weighted by one of `NEIGHBOUR_WEIGHTS`."""

    limits = (0.0, None)

    def __init__(self, graph: Graph, name: str) -> None:
        self.graph = graph
        self.weights = NEIGHBOUR_WEIGHTS[name](np.maximum(graph.degrees, 2))

    def score(self, pairs: np.ndarray) -> np.ndarray:
        # Rounding preserves ties, whatever the order in which the terms were added.
        return row_products(self.adjacency, self.adjacency, pairs, self.weights).round(12)


class Popularity(Scorer):
    """Scores by the target's count of incoming rows or, if undirected, both nodes' product."""

    limits = (0.0, None)

    def __init__(self, graph: Graph) -> None:
        pairs, self.graph = (graph.rows or graph.links).pairs, graph
        self.counts = np.bincount(
            (pairs[:, 1] if graph.is_ordered else pairs).ravel(), minlength=graph.n
        )

    def score(self, pairs: np.ndarray) -> np.ndarray:
        own = 1 if self.graph.is_ordered else 1 + self.counts[pairs[:, 0]]
        return own * (1.0 + self.counts[pairs[:, 1]])

    def score_at(self, pairs: np.ndarray, history: History, moments: Moments) -> np.ndarray:
        return history.received.before(pairs[:, 1], moments.cut)[0].astype(float)

    def rough_scores(self, nodes: np.ndarray, partners: np.ndarray) -> list[np.ndarray]:
        return [np.tile(self.counts[partners].astype(np.float32), (len(nodes), 1))]


class Recency(Scorer):
    """Ranks past partners first, most recent on top, then other nodes by their last activity."""

    limits = (-np.inf, None)

    def __init__(self, graph: Graph) -> None:
        self.graph, self.history = graph, History(graph)

    def score(self, pairs: np.ndarray) -> np.ndarray:
        history = self.history
        return self.score_at(pairs, history, history.after(len(history.times), len(pairs)))

    def score_at(self, pairs: np.ndarray, history: History, moments: Moments) -> np.ndarray:
        cut, n = moments.cut, history.n
        last_contact = np.maximum(
            *(history.last(history.between, pairs @ k, cut) for k in ([n, 1], [1, n]))
        )
        last_active = np.maximum(
            *(history.last(log, pairs[:, 1], cut) for log in (history.sent, history.received))
        )
        return (
            np.where(last_contact >= 0, last_contact, last_active - len(history.times) - 1.0) - cut
        )

    def rough_scores(self, nodes: np.ndarray, partners: np.ndarray) -> list[np.ndarray]:
        return [np.tile(self.score(np.stack([partners, partners], axis=1)), (len(nodes), 1))]


class Ease(Scorer):
    """EASE, a linear autoencoder (Steck, 2019). Its penalty is tuned on a tenth of the links."""

    limits = (-np.inf, None)

    def __init__(self, graph: Graph, seed: int) -> None:
        pairs = (
            graph.links.pairs
            if graph.is_ordered
            else np.vstack([graph.edges, graph.edges[:, ::-1]])
        )
        rows = sp.csr_array((np.ones(len(pairs), np.float32), tuple(pairs.T)), (graph.n, graph.n))
        self.graph, self.rows = graph, rows[:, graph.first_side :]
        penalty = _best_penalty(self.rows, not graph.is_ordered, np.random.default_rng(seed))
        self.weights = _ease_weights(self.rows, penalty)

    def score(self, pairs: np.ndarray) -> np.ndarray:
        sources, row = np.unique(pairs[:, 0], return_inverse=True)
        scores, step = np.empty(len(pairs)), ROUGH_SCORES // len(self.weights)
        for first in range(0, len(sources), step):
            in_block, block = row // step == first // step, self.rows[sources[first : first + step]]
            scores[in_block] = (block @ self.weights)[
                row[in_block] - first, pairs[in_block, 1] - self.graph.first_side
            ]
        return scores

    def rough_scores(self, nodes: np.ndarray, partners: np.ndarray) -> list[np.ndarray]:
        return [(self.rows[nodes] @ self.weights)[:, partners - self.graph.first_side]]


def _ease_weights(rows: sp.csr_array, penalty: float) -> np.ndarray:
    gram = (rows.T @ rows).toarray(order="F")
    gram[np.diag_indices_from(gram)] += penalty
    weights = inv(gram, overwrite_a=True, check_finite=False).T
    weights /= -weights.diagonal().copy()
    np.fill_diagonal(weights, 0)
    return weights


def _best_penalty(rows: sp.csr_array, is_symmetric: bool, rng: np.random.Generator) -> float:
    """Choose the penalty by recall of held-out links, among the most popular items."""
    entries = sp.coo_array(sp.triu(rows) if is_symmetric else rows)
    hidden = sp.csr_array((1.0 * (rng.random(entries.nnz) < 0.1), entries.coords), rows.shape)
    hidden = (hidden + hidden.T if is_symmetric else hidden).astype(np.float32)
    items = np.argsort(-rows.sum(axis=0), stable=True)[:TUNED_ITEMS]
    visible, hidden = sp.csr_array(rows - hidden)[:, items], sp.csr_array(hidden)[:, items]
    users = rng.permutation(np.flatnonzero(hidden.sum(axis=1)))[:TUNED_USERS]
    known, wanted = visible[users].toarray(), hidden[users].toarray()

    def recall(penalty: float) -> float:
        scores = np.where(known, -np.inf, known @ _ease_weights(visible, penalty))
        best = np.argsort(-scores, axis=1)[:, :TUNED_TOP]
        return float((np.take_along_axis(wanted, best, 1).sum(axis=1) / wanted.sum(axis=1)).sum())

    return max(PENALTIES, key=recall)
