"""Inductive completion: score entities unseen in training, using only relations and paths."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.sparse as sp

from graphopt.common.arrays import Arrays, join, part
from graphopt.envs.triples.paths import Rules
from graphopt.envs.triples.rules import mine_rules
from graphopt.graph_data.triple_index import both_ways
from graphopt.graph_data.triples import KnowledgeGraph, without_loops
from graphopt.link_models.triples.completer import Completer
from graphopt.link_models.triples.kinds import held_roles, role_overlaps
from graphopt.link_models.triples.ranker import collect_examples, train_ranker
from graphopt.link_models.triples.scorer import Observed, fit_completion_weights

FOLDS, HIDDEN_TRIPLES, SMALL_GRAPH = 10, 10_000, 50_000
"""A graph below `SMALL_GRAPH` triples hides several folds, to give up to `HIDDEN_TRIPLES`."""
RIDGE, WALK_STEPS, PROJECTION_SIZE = 10.0, 6, 64


@dataclass(frozen=True, eq=False)
class StructuralModel:
    """Replaces an `Embedding`. It describes an entity by its roles and its neighbourhood."""

    triples: np.ndarray
    count: int
    relations: np.ndarray
    """Regression weights, shape (roles, roles), that predict each role from an entity's others."""

    @cached_property
    def roles(self) -> sp.csr_array:
        return held_roles(self.triples, self.count, len(self.relations))

    @cached_property
    def entities(self) -> np.ndarray:
        """Random projections whose cosines approximate those of the entities' sets of roles."""
        directions = np.random.default_rng(0).normal(size=(len(self.relations), PROJECTION_SIZE))
        return (self.roles @ directions).astype(np.float32)

    @cached_property
    def walk(self) -> sp.csr_array:
        arcs = both_ways(self.triples)
        shares = 1 / np.bincount(arcs[:, 0])[arcs[:, 0]]
        return sp.csr_array(
            (shares.astype(np.float32), (arcs[:, 2], arcs[:, 0])), (self.count,) * 2
        )

    def scores(self, anchors: np.ndarray, roles: np.ndarray) -> np.ndarray:
        """Score each entity by its random-walk proximity to the anchor and by its roles."""
        here = np.zeros((self.count, len(anchors)), np.float32)
        here[anchors, np.arange(len(anchors))] = 1
        visits = np.zeros_like(here)
        for _ in range(WALK_STEPS):
            visits += (here := self.walk @ here)
        return (np.log(visits + 1e-5) + self._predicted(self.roles, roles)).T / 2

    def reverse_scores(self, anchor: int, role: int, answers: np.ndarray) -> np.ndarray:
        """Score some answers by how well their roles predict the query's reciprocal role."""
        return self._predicted(self.roles[answers], role)

    def _predicted(self, held: sp.csr_array, roles: np.ndarray | int) -> np.ndarray:
        return np.log((held @ self.relations[:, roles ^ 1]).clip(0, 1) + np.float32(0.01))


def _fit_structural_model(
    triples: np.ndarray, count: int, overlaps: sp.csr_array
) -> StructuralModel:
    """Fit a ridge regression of each role on an entity's other roles."""
    precision = np.linalg.inv(overlaps.toarray() + RIDGE * np.eye(overlaps.shape[0]))
    weights = np.eye(len(precision)) - precision / precision.diagonal()
    return StructuralModel(triples, count, weights.astype(np.float32))


def train_inductive(graph: KnowledgeGraph, shortlist: int, seed: int) -> Arrays:
    """Refit the policy's weights and the ranker without any per-entity parameters."""
    rng, known = np.random.default_rng(seed), without_loops(graph.known)

    def observed(triples: np.ndarray) -> Observed:
        rules = mine_rules(triples, graph.n, len(graph.relations), rng)
        overlaps = role_overlaps(triples, graph.n, 2 * len(graph.relations))
        return Observed(triples, _fit_structural_model(triples, graph.n, overlaps), rules, overlaps)

    count = FOLDS * HIDDEN_TRIPLES // len(known) if len(known) < SMALL_GRAPH else 1
    hidden = np.array_split(rng.permutation(len(known)), FOLDS)[: min(count, len(known))]
    hidden = [rows[:HIDDEN_TRIPLES] for rows in hidden if len(rows) < len(known)]
    folds = [(observed(np.delete(known, rows, axis=0)), both_ways(known[rows])) for rows in hidden]
    whole = observed(known)
    folds = folds or [(whole, both_ways(known[:0]))]
    weights = fit_completion_weights(folds, rng)
    ranker = train_ranker(collect_examples(folds, weights, shortlist, rng), len(weights), rng)
    arrays = {"weights": weights, "kinds": whole.embedding.relations}
    return arrays | join(rules=whole.rules._asdict(), ranker=ranker)


def inductive_completer(arrays: Arrays, graph: KnowledgeGraph, fitted: Completer) -> Completer:
    """Build a completer from `train_inductive`'s arrays. Relations must be numbered the same."""
    model = StructuralModel(without_loops(graph.known), graph.n, arrays["kinds"])
    rules, ranker = Rules(**part(arrays, "rules")), part(arrays, "ranker")
    return Completer(model, rules, fitted.overlaps, arrays["weights"], ranker, fitted.shortlist)
