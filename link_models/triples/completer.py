"""Score the answers to a query by one of three methods: `embed`, `policy` or `ranker`."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import scipy.sparse as sp

from graphopt.envs.triples.features import EMBEDDING
from graphopt.envs.triples.paths import Rules
from graphopt.graph_data.triple_index import both_ways
from graphopt.link_models.triples.ranker import Weights, rerank
from graphopt.link_models.triples.scorer import EntityModel, Observed, Query


class Answerer(Protocol):
    """The interface of a model that answers queries."""

    @property
    def rules(self) -> Rules: ...

    def answers(
        self, method: str, triples: np.ndarray, anchors: np.ndarray, roles: np.ndarray
    ) -> Iterator[np.ndarray]:
        """Yield every entity's score for each query in turn, given the known `triples`."""


@dataclass(frozen=True, eq=False)
class Completer:
    """The trained models that answer queries. The graph is passed in separately."""

    embedding: EntityModel
    rules: Rules
    overlaps: sp.csr_array  # How many fitted entities hold both of each two roles.
    completion_weights: np.ndarray  # Logit weights for completion, shape (roles, features).
    ranker: Weights
    shortlist: int
    correction: np.ndarray | float = 0.0  # SAC's addition to the weights. Only old runs have it.

    def observe(self, triples: np.ndarray) -> Observed:
        """Prepare to score queries, given the known `triples`."""
        return Observed(triples, self.embedding, self.rules, self.overlaps)

    def answers(
        self, method: str, triples: np.ndarray, anchors: np.ndarray, roles: np.ndarray
    ) -> Iterator[np.ndarray]:
        observed = self.observe(triples)
        return (self.scores(method, observed, query) for query in observed.read(anchors, roles))

    def scores(self, method: str, observed: Observed, query: Query) -> np.ndarray:
        """Return each entity's log-probability (a logit for `embed`), or -inf if known."""
        if method == "embed":
            return query.with_loop(query.feature(EMBEDDING))
        if method == "ranker":
            scores = rerank(
                self.ranker, observed, query, self.completion_weights[query.role], self.shortlist
            )
        else:
            scores = query.log_probabilities(self.completion_weights[query.role] + self.correction)
        return query.with_loop(scores) + np.float32(np.log1p(-query.loop_probability))

    def roll_out(
        self, triples: np.ndarray, count: int, rng: np.random.Generator, steps: int = 8
    ) -> np.ndarray:
        """Continue the graph by `count` draws from the policy, and return the new triples.

        An anchor and role are drawn in proportion to the triples that they already have.
        """
        grown = triples
        for arcs in np.array_split(rng.choice(both_ways(triples), count), steps):
            observed, picks = self.observe(grown), []
            for query in observed.read(*arcs[np.argsort(arcs[:, 1], kind="stable"), :2].T):
                log_probabilities = self.scores("policy", observed, query)
                if np.isfinite(log_probabilities.max()):
                    cumulative = np.cumsum(np.exp(log_probabilities), dtype=np.float64)
                    answer = np.searchsorted(cumulative, rng.random() * cumulative[-1], "right")
                    pick = (query.anchor, query.role // 2, answer)
                    picks.append(pick[::-1] if query.role % 2 else pick)
            new = np.unique(np.array(picks, np.int64).reshape(-1, 3), axis=0)
            grown = np.concatenate([grown, new])
        return grown[len(triples) :]
