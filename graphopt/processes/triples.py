"""The process for a knowledge graph, with the embedding, path rules and ranker that it uses."""

import sys
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from graphopt.common.arrays import Arrays, join, part
from graphopt.common.torch_state import one_thread
from graphopt.envs.process import rollout
from graphopt.envs.triples.behaviour_cloning import FORMATION_RULES, fit_process
from graphopt.envs.triples.paths import Rules
from graphopt.envs.triples.process import ACTION_SCALES, TripleProcess
from graphopt.envs.triples.rules import mine_rules, strongest_rules
from graphopt.graph_data.triple_index import both_ways
from graphopt.graph_data.triples import KnowledgeGraph, are_loops, without_loops
from graphopt.link_models.triples.communities import community_kinds, find_communities
from graphopt.link_models.triples.completer import Completer
from graphopt.link_models.triples.embedding import Embedding, train_embedding
from graphopt.link_models.triples.kinds import role_overlaps
from graphopt.link_models.triples.pretraining import LEAST_TRIPLES, pretrain_ranker
from graphopt.link_models.triples.ranker import collect_examples, train_ranker
from graphopt.link_models.triples.scorer import Observed, fit_completion_weights
from graphopt.processes.base import FitOptions, ProcessModel, Sampler
from graphopt.processes.settings import KnowledgeSettings
from graphopt.progress import progress_bar
from graphopt.rllib_models.policy import Policy
from graphopt.runs.migrations import sac_corrects_answers


@dataclass(eq=False)
class Triples(ProcessModel[KnowledgeGraph, KnowledgeSettings]):
    """A fitted knowledge graph: it samples synthetic triples and completes queries."""

    stored_as = "start"

    def __post_init__(self) -> None:
        self.embedding = Embedding(**part(self.arrays, "embedding"))
        self.rules = Rules(**part(self.arrays, "rules"))
        self.loops = self.graph.known[are_loops(self.graph.known)]
        fitted = len(self.embedding.entities), len(self.embedding.relations) // 2
        if fitted != (len(self.graph.entities), len(self.graph.relations)):
            raise ValueError("The process was fitted to another graph.")

    @classmethod
    def fit(cls, graph: KnowledgeGraph, settings: KnowledgeSettings, options: FitOptions) -> Arrays:
        def announce(stage: str) -> None:
            if options.progress:
                print(stage, file=sys.stderr)

        graph = replace(graph, train=without_loops(graph.train), valid=without_loops(graph.valid))
        entities, relations, seed = len(graph.entities), len(graph.relations), options.seed
        epochs = settings.plan(len(graph.train), entities).epochs
        with progress_bar(epochs, options.progress, "embedding epoch") as advance:

            def on_epoch(epoch: int, loss: float, _: Embedding) -> None:
                options.record({"epoch": epoch, "embedding_loss": loss})
                advance(f"loss {loss:.3f}")

            arcs = both_ways(graph.train)
            embedding = train_embedding(arcs, entities, 2 * relations, settings, seed, on_epoch)

        announce("Finding relation paths")
        rng = np.random.default_rng(seed)
        rules = mine_rules(graph.train, entities, relations, rng)

        start = None
        if len(graph.train) >= LEAST_TRIPLES:
            announce("Pretraining the ranker on folds of the training triples")
            start = pretrain_ranker(graph, settings, settings.shortlist, rng)

        announce(f"Training the ranker on {len(graph.valid):,} validation triples")
        overlaps = role_overlaps(graph.train, entities, 2 * relations)
        folds = [(Observed(graph.train, embedding, rules, overlaps), both_ways(graph.valid))]
        completion_weights = fit_completion_weights(folds, rng)
        with one_thread():
            examples = collect_examples(folds, completion_weights, settings.shortlist, rng)
            ranker = train_ranker(examples, 2 * relations, rng, start)

        announce("Fitting the formation process")
        communities = find_communities(embedding, settings.communities, seed)
        kinds = community_kinds(embedding, communities)
        process = fit_process(
            graph.known, strongest_rules(rules, FORMATION_RULES), kinds, settings, rng
        )
        formation = {
            "communities": communities,
            "role_weights": process.role_weights,
            "step_weights": process.step_weights,
            "completion_weights": completion_weights,
            "experts": process.experts,
            "closes_without_sac": np.array(True),
        }
        return join(
            embedding=vars(embedding), rules=rules._asdict(), ranker=ranker, formation=formation
        )

    @cached_property
    def env(self) -> TripleProcess:
        formation = part(self.arrays, "formation")
        return TripleProcess(
            without_loops(self.graph.known),
            strongest_rules(self.rules, FORMATION_RULES),
            community_kinds(self.embedding, formation["communities"]),
            formation["role_weights"],
            formation["step_weights"],
            formation["experts"],
        )

    @property
    def given(self) -> str:
        communities = self.arrays["formation/communities"].max() + 1
        loops = ", the self-loops" if len(self.loops) else ""
        return f"each entity's triple count in each relation, communities ({communities}){loops}"

    def sampler(self, policy: Policy | None) -> Sampler[KnowledgeGraph]:
        process = self.env
        return lambda rng: self.graph.with_edges(
            np.vstack([rollout(process, policy, rng).finished, self.loops])
        )

    def completer(self, policy: Policy | None) -> Completer:
        """Return the model that answers queries.

        It ignores `policy`. SAC corrects the drift of an episode, whereas the weights for queries
        already maximise the likelihood of the finished graph. The exception is an older run that
        was stored with SAC's correction, and keeps it.
        """
        closing, ranker = self.arrays["formation/completion_weights"], part(self.arrays, "ranker")
        overlaps = role_overlaps(without_loops(self.graph.train), self.graph.n, len(closing))
        completer = Completer(
            self.embedding, self.rules, overlaps, closing, ranker, self.settings.shortlist
        )
        if policy is None or not sac_corrects_answers(self.arrays):
            return completer
        return replace(
            completer, correction=ACTION_SCALES * policy(self.env.expert_states()[0, -1])
        )

    def next_edges(self, policy: Policy | None, count: int, rng: np.random.Generator) -> np.ndarray:
        return self.completer(policy).roll_out(self.graph.known, count, rng)
