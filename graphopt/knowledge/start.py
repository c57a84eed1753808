"""All that is fitted before SAC, as named arrays, and the working parts built from them."""

import sys
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from envs.typed.features import FEATURE_COUNT
from envs.typed.paths import Rules
from envs.typed.process import TypedProcess
from envs.typed.rules import mine_rules, strongest
from envs.typed.start import FORMATION_RULES, fit_process
from graph_data.triple_index import both_ways
from graph_data.triples import KnowledgeGraph, without_loops
from graphopt.knowledge.settings import KnowledgeSettings
from graphopt.progress import progress_bar
from irl_service.weights import Arrays, join, one_thread, part
from rllib_models.knowledge.communities import community_kinds, find_communities
from rllib_models.knowledge.completer import Completer
from rllib_models.knowledge.embedding import Embedding, train_embedding
from rllib_models.knowledge.ranker import train_ranker
from rllib_models.knowledge.scorer import Observed, fit_closing_taste


def fit_start(
    graph: KnowledgeGraph,
    settings: KnowledgeSettings,
    seed: int,
    record: Callable[[dict[str, Any]], None],
    progress: bool,
) -> Arrays:
    """Fit the embedding, paths, ranker and starting tastes. `record` gets each epoch's metrics."""

    def announce(stage: str) -> None:
        if progress:
            print(stage, file=sys.stderr)

    graph = replace(graph, train=without_loops(graph.train), valid=without_loops(graph.valid))
    counts = len(graph.entities), len(graph.relations)
    epochs = settings.plan(len(graph.train), counts[0]).epochs
    with progress_bar(epochs, progress, "embedding epoch") as advance:

        def on_epoch(epoch: int, loss: float, _: Embedding) -> None:
            record({"epoch": epoch, "embedding_loss": loss})
            advance(f"loss {loss:.3f}")

        arcs = both_ways(graph.train)
        embedding = train_embedding(arcs, counts[0], 2 * counts[1], settings, seed, on_epoch)

    announce("Finding relation paths")
    rng = np.random.default_rng(seed)
    rules = mine_rules(graph.train, *counts, rng)

    announce(f"Weighing the evidence on {len(graph.valid):,} validation triples")
    observed, arcs = Observed(graph.train, embedding, rules), both_ways(graph.valid)
    closing_taste = fit_closing_taste(observed, arcs, rng)
    with one_thread():
        ranker = train_ranker(observed, closing_taste, arcs, settings, rng)

    announce("Fitting the formation process")
    communities = find_communities(embedding, settings, seed)
    kinds = community_kinds(embedding, communities)
    process = fit_process(graph.known, strongest(rules, FORMATION_RULES), kinds, settings, rng)
    return join(
        embedding=vars(embedding),
        rules=rules._asdict(),
        ranker=ranker,
        formation={
            "communities": communities,
            "role_tastes": process.role_tastes,
            "step_tastes": process.step_tastes,
            "closing_taste": closing_taste,
            "experts": process.experts,
        },
    )


def build_process(graph: KnowledgeGraph, start: Arrays) -> TypedProcess:
    """The formation process of a fitted start."""
    formation = part(start, "formation")
    return TypedProcess(
        without_loops(graph.known),
        strongest(Rules(**part(start, "rules")), FORMATION_RULES),
        community_kinds(Embedding(**part(start, "embedding")), formation["communities"]),
        formation["role_tastes"],
        formation["step_tastes"],
        formation["experts"],
    )


def build_completer(start: Arrays, settings: KnowledgeSettings) -> Completer:
    """The link scorers of a fitted start, without SAC's correction."""
    return Completer(
        Embedding(**part(start, "embedding")),
        Rules(**part(start, "rules")),
        start["formation/closing_taste"],
        np.zeros(FEATURE_COUNT),
        part(start, "ranker"),
        settings.shortlist,
    )
