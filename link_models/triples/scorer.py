"""Features of a query's possible answers, for the formation policy and for the ranker."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
import scipy.sparse as sp
from scipy.special import logit, logsumexp

from graphopt.common.conditional_logit import Choices, fit_grouped_weights
from graphopt.envs.triples.features import (
    BUDGET,
    EMBEDDING,
    FEATURE_COUNT,
    PATHS,
    TURN,
    describe,
    flip_mirrored,
    mark_neighbourhood,
)
from graphopt.envs.triples.paths import (
    BEST,
    FLOW,
    Rules,
    clear_evidence,
    gather_evidence,
    new_trail,
)
from graphopt.graph_data.triple_index import index_triples
from graphopt.graph_data.triples import are_loops, without_loops
from graphopt.link_models.triples.kinds import held_roles, suitability
from graphopt.link_models.triples.subgraphs import FAINT_VISITS, joining_subgraph, walk_visits

WALK_LIMIT = 1000
SCORES_AT_ONCE = 4_000_000
BUDGET_PRIOR = 0.2  # Added to an entity's count in a role, so that zero has a logarithm.
KIND = FEATURE_COUNT  # The column of the one feature that generation lacks.
KIND_PRIOR = 2.0  # Its weight before any validation triple is seen.
FITTED_CHOICES = 12_000
LIKELY, UNLIKELY = 60, 30  # Top and random negatives per choice, for fitting the weights.


class EntityModel(Protocol):
    """An `Embedding`, or a model with the same interface."""

    @property
    def entities(self) -> np.ndarray: ...

    @property
    def relations(self) -> np.ndarray: ...

    def scores(self, anchors: np.ndarray, roles: np.ndarray) -> np.ndarray: ...

    def reverse_scores(self, anchor: int, role: int, answers: np.ndarray) -> np.ndarray: ...


class Subgraph(NamedTuple):
    """What the ranker reads for one query. The shortlist's entities come first."""

    inputs: np.ndarray  # [entities, inputs]
    arcs: np.ndarray  # rows of (source, role, target), whose ends are rows of `inputs`


@dataclass(frozen=True)
class Query:
    """Every entity's features as an answer to one query. Valid until the next query is read."""

    anchor: int
    role: int
    features: np.ndarray  # [entities, FEATURE_COUNT + 1]
    excluded: np.ndarray  # the anchor and its known answers
    loop_probability: float  # the probability that the missing answer is the anchor

    def feature(self, column: int) -> np.ndarray:
        """Return one feature as a score, with -inf for the excluded entities."""
        scores = self.features[:, column].copy()
        scores[self.excluded] = -np.inf
        return scores

    def with_loop(self, logits: np.ndarray) -> np.ndarray:
        """Set the anchor's logit so that a softmax picks it with `loop_probability`."""
        if self.loop_probability:
            others = logsumexp(logits) if np.isfinite(logits.max()) else 0
            logits[self.anchor] = others + logit(self.loop_probability)
        return logits

    def log_probabilities(self, logit_weights: np.ndarray) -> np.ndarray:
        """Return the log-probability of each entity under `logit_weights`."""
        # Runs of formats 1 to 3 have no weight for the kind.
        logits = self.features[:, : len(logit_weights)] @ logit_weights.astype(np.float32)
        logits[self.excluded] = -np.inf
        if len(self.excluded) < len(logits):
            logits -= logits.max()
            logits -= np.log(np.exp(np.maximum(logits, -60)).sum())
        return logits


class Observed:
    """The known triples, with the scratch space for one thread to answer queries in turn."""

    def __init__(
        self, triples: np.ndarray, embedding: EntityModel, rules: Rules, overlaps: sp.csr_array
    ) -> None:
        count, roles = len(embedding.entities), len(embedding.relations)
        self.embedding, self.rules = embedding, rules
        self.index = index_triples(without_loops(triples), count)
        # No path predicts a self-loop, so use the share of self-loops in its relation.
        loops, relations = triples[are_loops(triples)], roles // 2
        looped, total = (np.bincount(part[:, 1], minlength=relations) for part in (loops, triples))
        self._loops, self._loop_shares = (
            set(map(tuple, loops[:, :2].tolist())),
            looped / (total + 1),
        )
        self.log_degree = np.log1p(self.index.degrees()).astype(np.float32)
        self._trail = new_trail(count, WALK_LIMIT)
        self._marks, self._turn_base = np.zeros(count, np.int64), 0
        self._features = np.zeros((count, FEATURE_COUNT + 1), np.float32)
        self._lengths = np.linalg.norm(embedding.entities, axis=1) + 1e-6
        self._held = held_roles(without_loops(triples), count, roles)
        # Another graph may combine roles that the fitted one, which gave `overlaps`, does not.
        self._overlaps = overlaps.maximum(self._held.T @ self._held)

    def read(self, anchors: np.ndarray, roles: np.ndarray) -> Iterator[Query]:
        """Yield the features of each query in turn. This is fastest if they are sorted by role."""
        all_entities, features = np.arange(len(self._features)), self._features
        batch, last_role = max(1, SCORES_AT_ONCE // len(all_entities)), -1
        for first in range(0, len(anchors), batch):
            block = anchors[first : first + batch], roles[first : first + batch]
            for anchor, role, forward in zip(*block, self.embedding.scores(*block), strict=True):
                if role != last_role:
                    features[:, BUDGET] = np.log(self.role_counts(role ^ 1) + BUDGET_PRIOR)
                    features[:, KIND] = suitability(self._held, self._overlaps, role ^ 1)
                    last_role = role
                features[:, EMBEDDING] = forward
                self._turn_base += TURN
                mark_neighbourhood(self.index, anchor, self._marks, self._turn_base)
                flip_mirrored(self.index, anchor, role, self._marks)
                reached = gather_evidence(self.index, self.rules, anchor, role, self._trail)
                evidence = self._trail.evidence
                describe(all_entities, role, self._marks, self._turn_base, evidence, features)
                excluded = np.append(self.index.answers(anchor, role), anchor)
                is_known = (anchor, role // 2) in self._loops
                loop_probability = 0.0 if is_known else self._loop_shares[role // 2]
                try:
                    yield Query(anchor, role, features, excluded, loop_probability)
                finally:
                    clear_evidence(self._trail, reached)

    def role_counts(self, role: int) -> np.ndarray:
        """Return how many triples each entity has in `role`."""
        counts = np.zeros(len(self._features), np.float32)
        groups = np.flatnonzero(self.index.role == role)
        counts[self.index.owner[groups]] = self.index.end[groups] - self.index.start[groups]
        return counts

    def subgraph(self, query: Query, listed: np.ndarray, log_probabilities: np.ndarray) -> Subgraph:
        """Return the ranker's view of the current query, whose shortlist is `listed`."""
        visits, size = walk_visits(self.index, query.anchor), len(listed)
        entities, arcs = joining_subgraph(self.index, query.anchor, listed, visits)
        features, is_excluded = query.features[entities], np.isinf(log_probabilities[entities])
        forward = features[:, EMBEDDING]
        reverse = self.embedding.reverse_scores(query.anchor, query.role, entities)
        evidence = self._trail.evidence[entities]
        vectors, lengths, anchor = self.embedding.entities, self._lengths, query.anchor
        known = query.excluded[:-1][:50]
        directions = vectors[entities] / lengths[entities, None]
        similarity = directions @ vectors[known].T / lengths[known]
        ones = np.ones(len(entities))
        extras = [
            np.where(is_excluded, 0, log_probabilities[entities]),
            forward - forward[:size].max(),
            reverse,
            reverse - reverse[:size].max(),
            np.log(evidence[:, BEST] + 1e-3),
            np.log(evidence[:, FLOW] + 1e-5),
            np.log(visits[entities] + FAINT_VISITS),
            features[:, BUDGET] < 0,
            self.log_degree[entities],
            directions @ vectors[anchor] / lengths[anchor],
            similarity.max(axis=1, initial=0),
            ones * self.log_degree[anchor],
            ones * np.log(len(query.excluded)),
            ones * features[:size, PATHS:KIND].max(),
            # The rankers of formats 1 to 3 read only the inputs above.
            features[:, KIND],
            entities == anchor,
            is_excluded,
            np.arange(len(entities)) < size,
        ]
        return Subgraph(np.hstack([features[:, :KIND], np.array(extras, np.float32).T]), arcs)


def distinct_queries(arcs: np.ndarray) -> tuple[np.ndarray, np.ndarray, list[np.ndarray]]:
    """Return the anchors and roles of the distinct queries in `arcs`, and their answers."""
    anchors, roles, answers = arcs[np.lexsort((arcs[:, 0], arcs[:, 1]))].T
    first = np.flatnonzero((np.diff(anchors, prepend=-1) != 0) | (np.diff(roles, prepend=-1) != 0))
    return anchors[first], roles[first], np.split(answers, first)[1:]


Fold = tuple[Observed, np.ndarray]
"""A graph, and the arcs that were held out of it."""


def held_out_queries(
    folds: list[Fold], limit: int, rng: np.random.Generator
) -> Iterator[tuple[Observed, Query, np.ndarray]]:
    """Yield the graph, query and true answers for up to `limit` held-out arcs."""
    for observed, arcs in folds:
        anchors, roles, answers = distinct_queries(rng.permutation(arcs)[: limit // len(folds)])
        for query, truths in zip(observed.read(anchors, roles), answers, strict=True):
            yield observed, query, truths


def fit_completion_weights(
    folds: list[Fold], rng: np.random.Generator, limit: int = FITTED_CHOICES
) -> np.ndarray:
    """Fit each role's logit weights, by the likelihood of up to `limit` held-out arcs."""
    prior = np.zeros(FEATURE_COUNT + 1)
    prior[EMBEDDING], prior[PATHS:KIND], prior[KIND] = 1, 1, KIND_PRIOR
    role_count = len(folds[0][0].embedding.relations)
    features, log_weights, choice_roles = [], [], []
    for _, query, truths in held_out_queries(folds, limit, rng):
        log_probabilities = query.log_probabilities(prior)
        log_probabilities[truths] = -np.inf
        negatives, log_weight = _sample_negatives(log_probabilities, rng)
        for truth in truths:
            features.append(query.features[np.append(truth, negatives)])
            log_weights.append(np.append(0, log_weight))
            choice_roles.append(query.role)
    if not features:
        return np.tile(prior, (role_count, 1))
    first = np.cumsum([0, *map(len, features)])
    choices = Choices(first, np.concatenate(features), np.concatenate(log_weights))
    return fit_grouped_weights(choices, prior, [(np.array(choice_roles), role_count)], ridge=5.0)[0]


def shortlist(scores: np.ndarray, size: int) -> np.ndarray:
    """Return the `size` entities with the highest finite scores, in no particular order."""
    best = np.argpartition(scores, -size)[-size:] if len(scores) > size else np.arange(len(scores))
    return best[np.isfinite(scores[best])]


def _sample_negatives(
    scores: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return the likeliest entities and a uniform sample of the rest, with log weights."""
    likely = shortlist(scores, LIKELY)
    scores[likely] = -np.inf
    drawn = rng.integers(len(scores), size=UNLIKELY)
    drawn = drawn[np.isfinite(scores[drawn])]
    weights = np.repeat([1, len(scores) / UNLIKELY], [len(likely), len(drawn)])
    return np.append(likely, drawn), np.log(weights)
