"""Ranking metrics: a list of partners for each node, and each edge among hard negatives."""

import numpy as np

from graphopt.evaluation.result import Protocol
from graphopt.graph_data.edge_rows import EdgeRows
from graphopt.graph_data.metrics.links import list_metrics, reciprocal_ranks
from graphopt.graph_data.splits.edges import LinkSplit, is_link
from graphopt.graph_data.splits.hard_negatives import PER_END, HardNegatives, hard_negatives
from graphopt.link_models.pairs.history import History
from graphopt.link_models.pairs.lists import ranks, top_partners
from graphopt.link_models.pairs.scorer import BLOCK, Scorer, score_pairs
from graphopt.models.graph import GraphModel
from graphopt.models.link_scorers import link_features

LIST_LENGTH, MOST_LISTS = 20, 50_000
NEXT_PAIRS, NEXT_PARTNERS = 3_000_000, 30_000
"""`next_mrr` scores this many pairs, if there are no more partners than this."""


class Ranking:
    """The nodes and hard negatives on which every scorer's ranking is measured."""

    def __init__(self, split: LinkSplit, protocol: Protocol, model: GraphModel) -> None:
        graph, rng = split.train, np.random.default_rng(protocol.seed)
        self.k, self.held = protocol.top or LIST_LENGTH, graph.with_rows(split.held_rows)
        self.repeats = bool(is_link(graph, split.held_out).any())
        pairs = self.held.links.pairs
        sources = (pairs[:, 0] if graph.is_ordered else pairs).ravel()
        nodes, wanted = np.unique(sources, return_counts=True)
        some = np.sort(rng.permutation(len(nodes))[:MOST_LISTS])
        self.nodes, self.wanted, self.rivals = nodes[some], wanted[some], None
        self.future, self.partners = split.future, np.arange(graph.first_side, graph.n)
        count = NEXT_PAIRS // len(self.partners) if len(self.partners) <= NEXT_PARTNERS else 0
        self.next_rows = rng.permutation(len(self.future or ()))[:count]
        self.next_pairs = split.held_out
        if protocol.negatives == "hard":
            self.rivals = hard_negatives(split, link_features(model, graph), rng)

    def measure(self, scorer: Scorer) -> dict[str, float]:
        """Return the scorer's recall, NDCG and MRR, in percent."""
        pairs, _ = top_partners(scorer, self.nodes, self.k, repeats=self.repeats)
        owner, is_hit = np.searchsorted(self.nodes, pairs[:, 0]), is_link(self.held, pairs)
        metrics = list_metrics(owner, ranks(pairs[:, 0]), is_hit, self.wanted, self.k)
        if self.future and self.next_rows.size and scorer.follows_time:
            metrics["next_mrr"] = self._next_mrr(scorer, self.future)
        return metrics | ({"mrr": mrr(scorer, self.rivals)} if self.rivals else {})

    def _next_mrr(self, scorer: Scorer, future: EdgeRows) -> float:
        """Rank each row's target among all partners, at its time, with the earlier rows known."""
        count, true = len(self.partners), self.next_pairs[self.next_rows]
        pairs = np.stack([true[:, 0].repeat(count), np.tile(self.partners, len(true))], axis=1)
        scores = scores_in_time(scorer, future, pairs, self.next_rows.repeat(count))
        row = np.arange(len(true)).repeat(count)
        is_true = pairs[:, 1] == true[row, 1]
        return 100 * float(
            reciprocal_ranks(scores[is_true], scores[~is_true], row[~is_true]).mean()
        )

    def notes(self) -> list[str]:
        """Return sentences that say how the metrics were measured."""
        known = "included" if self.repeats else "excluded"
        lists = (
            f"Recall and NDCG are averaged over {len(self.nodes):,} nodes. Each node's list is "
            f"chosen from all possible partners, with known partners {known}."
        )
        if self.next_rows.size:
            lists += (
                f" next_mrr ranks the target of {len(self.next_rows):,} held-out rows among all "
                "partners, each with every earlier row known."
            )
        if self.rivals is None:
            return [lists, "MRR uses the rank of the first held-out partner in each list."]
        return [
            lists,
            f"MRR is measured on {len(self.rivals.edges):,} held-out edges. Each is ranked among "
            f"up to {PER_END} likely non-edges at either end.",
        ]


def scores_in_time(
    scorer: Scorer, future: EdgeRows, pairs: np.ndarray, rows: np.ndarray
) -> np.ndarray:
    """Score each pair at the time of its row of `future`, with all earlier rows known."""
    graph = scorer.graph
    history = History(graph.with_rows((graph.rows or graph.links).followed_by(future)))
    moments = history.at(np.asarray(future.time)[rows])
    blocks = (slice(first, first + BLOCK) for first in range(0, len(pairs), BLOCK))
    scores = np.concatenate([scorer.score_at(pairs[b], history, moments.take(b)) for b in blocks])
    is_lowest = (pairs[:, 0] == pairs[:, 1]) | scorer.is_rejected(pairs)
    return np.where(is_lowest, scores.min(), scores)


def mrr(scorer: Scorer, rivals: HardNegatives) -> float:
    """Return the mean reciprocal rank of the held-out edges among their hard negatives, in %."""
    scores = score_pairs(scorer, rivals.edges), score_pairs(scorer, rivals.pairs)
    return 100 * float(reciprocal_ranks(*scores, rivals.edge).mean())
