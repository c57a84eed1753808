"""Score entities that the fit has not seen, from relations and paths alone."""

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
from graphopt.link_models.triples.ranker import train_ranker
from graphopt.link_models.triples.scorer import Observed, fit_closing_weights

FOLDS, HIDDEN_TRIPLES, SMALL_GRAPH = 10, 10_000, 50_000
"""A small graph hides one fold after another, until it has that many examples."""
KIND_PENALTY, WALK_STEPS, SIGNATURE = 10.0, 6, 64


@dataclass(frozen=True, eq=False)
class Surroundings:
    """It stands in for an `Embedding`. An entity is known by its roles and by who is near it."""

    triples: np.ndarray
    count: int
    relations: np.ndarray
    """Shape (roles, roles): what having one role says of having another."""

    @cached_property
    def roles(self) -> sp.csr_array:
        return _roles(self.triples, self.count, len(self.relations))

    @cached_property
    def entities(self) -> np.ndarray:
        """Vectors whose cosine is about that of the two sets of roles."""
        directions = np.random.default_rng(0).normal(size=(len(self.relations), SIGNATURE))
        return (self.roles @ directions).astype(np.float32)

    @cached_property
    def walk(self) -> sp.csr_array:
        arcs = both_ways(self.triples)
        shares = 1 / np.bincount(arcs[:, 0])[arcs[:, 0]]
        return sp.csr_array(
            (shares.astype(np.float32), (arcs[:, 2], arcs[:, 0])), (self.count,) * 2
        )

    def scores(self, anchors: np.ndarray, roles: np.ndarray) -> np.ndarray:
        """How near each entity is, by a short random walk, and how well its roles suit."""
        here = np.zeros((self.count, len(anchors)), np.float32)
        here[anchors, np.arange(len(anchors))] = 1
        visits = np.zeros_like(here)
        for _ in range(WALK_STEPS):
            visits += (here := self.walk @ here)
        return (np.log(visits.T + 1e-5) + self.reverse_scores(anchors, roles)) / 2

    def reverse_scores(self, anchors: np.ndarray, roles: np.ndarray) -> np.ndarray:
        return np.log((self.roles @ self.relations[:, roles ^ 1]).T.clip(0, 1) + np.float32(0.01))


def _roles(triples: np.ndarray, entities: int, roles: int) -> sp.csr_array:
    held = np.unique(both_ways(triples)[:, :2], axis=0)
    return sp.csr_array((np.ones(len(held), np.float32), tuple(held.T)), (entities, roles))


def _surroundings(triples: np.ndarray, graph: KnowledgeGraph) -> Surroundings:
    """Each role is regressed on an entity's other roles."""
    held = _roles(triples, graph.n, 2 * len(graph.relations))
    precision = np.linalg.inv((held.T @ held).toarray() + KIND_PENALTY * np.eye(held.shape[1]))
    weights = np.eye(len(precision)) - precision / precision.diagonal()
    return Surroundings(triples, graph.n, weights.astype(np.float32))


def train_inductive(graph: KnowledgeGraph, shortlist: int, seed: int) -> Arrays:
    """Fit the policy's weights and the ranker again, with nothing that belongs to one entity."""
    rng, known = np.random.default_rng(seed), without_loops(graph.known)

    def observed(triples: np.ndarray) -> Observed:
        rules = mine_rules(triples, graph.n, len(graph.relations), rng)
        return Observed(triples, _surroundings(triples, graph), rules)

    count = FOLDS * HIDDEN_TRIPLES // len(known) if len(known) < SMALL_GRAPH else 1
    hidden = np.array_split(rng.permutation(len(known)), FOLDS)[: min(count, len(known))]
    hidden = [rows[:HIDDEN_TRIPLES] for rows in hidden if len(rows) < len(known)]
    folds = [(observed(np.delete(known, rows, axis=0)), both_ways(known[rows])) for rows in hidden]
    whole = observed(known)
    folds = folds or [(whole, both_ways(known[:0]))]
    weights = fit_closing_weights(folds, rng)
    ranker = train_ranker(folds, weights, shortlist, rng)
    arrays = {"weights": weights, "kinds": whole.embedding.relations}
    return arrays | join(rules=whole.rules._asdict(), ranker=ranker)


def inductive_completer(arrays: Arrays, graph: KnowledgeGraph, shortlist: int) -> Completer:
    """For a graph whose relations are numbered as those of the fitted one."""
    surroundings = Surroundings(without_loops(graph.known), graph.n, arrays["kinds"])
    rules, ranker = Rules(**part(arrays, "rules")), part(arrays, "ranker")
    return Completer(surroundings, rules, arrays["weights"], ranker, shortlist)
