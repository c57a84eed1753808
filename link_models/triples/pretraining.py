"""Pretrain the ranker on training triples, since a graph has too few validation triples for it."""

import numpy as np

from graphopt.common.torch_state import one_thread
from graphopt.envs.triples.rules import mine_rules
from graphopt.graph_data.splits.triples import hold_out
from graphopt.graph_data.triple_index import both_ways
from graphopt.graph_data.triples import KnowledgeGraph, among
from graphopt.link_models.triples.embedding import train_embedding
from graphopt.link_models.triples.kinds import role_overlaps
from graphopt.link_models.triples.ranker import Weights, collect_examples, train_ranker
from graphopt.link_models.triples.scorer import Observed, fit_completion_weights
from graphopt.link_models.triples.settings import EmbeddingSettings

LEAST_TRIPLES = 50_000  # A smaller graph is not pretrained on, so that its fit stays quick.
FOLDS, HIDDEN_SHARE, MOST_HIDDEN = 4, 1 / 6, 15_000
EMBEDDING_SIZE, POLICY_CHOICES, EASY_SHARE = 32, 3000, 0.15


def pretrain_ranker(
    graph: KnowledgeGraph, settings: EmbeddingSettings, shortlist: int, rng: np.random.Generator
) -> Weights:
    """Train the ranker on several folds of the training triples, which must have no self-loops.

    The run's embedding and paths have seen those triples, so each fold gets its own paths and a
    small embedding. A fold hides whole pairs of entities if the validation triples do.
    """
    plan, roles = settings.plan(len(graph.train), graph.n), 2 * len(graph.relations)
    sizes = {
        "embedding_size": min(plan.size, EMBEDDING_SIZE),
        "embedding_epochs": min(plan.epochs, 10),
    }
    small = settings.model_copy(update=sizes)
    by_pair = not among(np.sort(graph.valid[:, ::2]), np.sort(graph.train[:, ::2])).any()
    count = min(round(HIDDEN_SHARE * len(graph.train)), MOST_HIDDEN)
    examples = []
    for _ in range(FOLDS):
        kept, hidden = hold_out(graph.train, count, by_pair, rng)
        embedding = train_embedding(
            both_ways(kept), graph.n, roles, small, int(rng.integers(2**31))
        )
        rules = mine_rules(kept, graph.n, len(graph.relations), rng)
        observed = Observed(kept, embedding, rules, role_overlaps(kept, graph.n, roles))
        folds = [(observed, both_ways(hidden))]
        weights = fit_completion_weights(folds, rng, POLICY_CHOICES)
        examples += collect_examples(folds, weights, shortlist, rng, EASY_SHARE)
    with one_thread():
        return train_ranker(examples, roles, rng)
