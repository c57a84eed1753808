"""The default process, which is given each node's degree, clustering, component and group."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from graphopt.common.arrays import Arrays, join
from graphopt.common.errors import InputError
from graphopt.common.torch_state import one_thread
from graphopt.envs.degrees.originality import limit_overlap, with_penalty
from graphopt.envs.degrees.process import DegreeProcess
from graphopt.envs.degrees.resizing import resized
from graphopt.envs.degrees.targets import varied
from graphopt.envs.kernel.conditioning import Conditioning
from graphopt.envs.process import rollout
from graphopt.envs.view import View
from graphopt.graph_data.features import check_finite, feature_embedding
from graphopt.graph_data.graph import Graph
from graphopt.graph_data.limits import check_size
from graphopt.processes.aiming import aimed
from graphopt.processes.base import FitOptions, ProcessModel, Sampler
from graphopt.processes.explanation import Explanation, explain
from graphopt.processes.targets import Targets
from graphopt.processes.typicality import Corpus
from graphopt.rllib_models.behaviour_cloning import (
    encoder_lessons,
    fit_degree_process,
    train_encoder,
)
from graphopt.rllib_models.encoder import FrozenEncoder, frozen
from graphopt.rllib_models.policy import Policy

if TYPE_CHECKING:
    from graphopt.link_models.pairs.scorer import Scorer

STORED_CONDITIONING = {
    "degree": "degree",
    "clustering": "clustering",
    "target_size": "room",
    "group": "group",
    "links": "links",
}
"""The name that each field has in a run."""


@dataclass(eq=False)
class Degrees(ProcessModel[Graph]):
    can_transfer_reward = can_score_pairs = can_be_pretrained = can_take_targets = True
    varied = staticmethod(varied)

    def __post_init__(self) -> None:
        arrays = self.arrays
        given = {name: arrays[f"plan/{key}"] for name, key in STORED_CONDITIONING.items()}
        if not np.array_equal(given["degree"], self.graph.degrees):
            raise ValueError("The process was fitted to another graph.")
        process = DegreeProcess(
            Conditioning(**given),
            self.settings,
            arrays["tastes"],
            frozen(self.encoder),
            arrays["content"],
            arrays["experts"],
            informed=bool(arrays.get("informed", False)),
        )
        self._env = with_penalty(process, self.graph, float(arrays["copy_penalty"]))

    @classmethod
    def fit(cls, graph: Graph, settings: Any, options: FitOptions) -> Arrays:
        embed = None if options.encoder is None else frozen(options.encoder)
        cloned = fit_degree_process(graph, settings, settings, options.seed, embed)
        process = limit_overlap(cloned, graph, options.seed)
        return join(
            plan={key: getattr(process.conditioning, n) for n, key in STORED_CONDITIONING.items()},
            encoder=process.embed.arrays if isinstance(process.embed, FrozenEncoder) else {},
        ) | {
            "tastes": process.logit_weights,
            "content": process.embedded_features,
            "experts": process.experts,
            "copy_penalty": np.array(process.original.penalty),
            "informed": np.array(options.informed),
        }

    @classmethod
    def encoder_lessons(cls, graph: Graph, settings: Any, seed: int) -> list[Any]:
        return encoder_lessons(graph, settings, seed)

    @classmethod
    def shared_encoder(cls, lessons: Sequence[Any], updates: int) -> Arrays:
        return train_encoder(lessons, updates)

    @property
    def env(self) -> DegreeProcess:
        return self._env

    @property
    def given(self) -> str:
        features = ", node features" if self.env.embedded_features.shape[1] else ""
        groups = len(self.env.conditioning.links)
        return f"degrees, local clustering, component sizes, groups ({groups}){features}"

    @property
    def view(self) -> View | None:
        return self.env.view

    @property
    def final_statistics(self) -> np.ndarray:
        return self.env.reference[-1]

    def sampler(self, policy: Policy | None) -> Sampler[Graph]:
        return lambda rng: self.graph.with_edges(rollout(self.env, policy, rng).edges)

    def sampler_for(
        self, policy: Policy | None, nodes: int | None, like: Graph | None, rng: np.random.Generator
    ) -> Sampler[Graph]:
        return self.sampler_towards(policy, {}, nodes, like, rng)

    def sampler_towards(
        self,
        policy: Policy | None,
        targets: Targets,
        nodes: int | None,
        like: Graph | None,
        rng: np.random.Generator,
    ) -> Sampler[Graph]:
        source, steered = like or self.graph, dict(targets)
        n = source.n if nodes is None else nodes
        m = round(n * steered.pop("mean_degree", 2 * source.m / source.n) / 2)
        process, template = self.env, np.arange(source.n)
        if like or nodes is not None or m != source.m:
            check_size("The graph to be like" if like else "The graph asked for", n, m)
            if m > n * (n - 1) // 2:
                degree = "that" if "mean_degree" in targets else "the source's"
                raise InputError(f"{n} nodes cannot have {degree} mean degree. Ask for more nodes.")
            process, template = resized(self.env, n, m, rng)
        if like:
            process = replace(process, embedded_features=self._features_of(like))
        if policy and targets:
            process = aimed(process, policy, steered, rng)

        def sample(rng: np.random.Generator) -> Graph:
            edges = rollout(process, policy, rng).edges
            if nodes is not None:
                return self._taking_after(template, edges)
            return source.with_edges(edges if like else template[edges])

        return sample

    def _taking_after(self, template: np.ndarray, edges: np.ndarray) -> Graph:
        """New nodes with the columns of those observed ones, made once the episode is let go."""
        columns = (self.graph.features, self.graph.labels, self.graph.split)
        graph = Graph.numbered(len(template), edges)
        features, labels, split = (None if c is None else c[template] for c in columns)
        return replace(graph, features=features, labels=labels, split=split)

    def _features_of(self, target: Graph) -> np.ndarray:
        """Another graph's feature embedding, if its columns match the observed ones."""
        size, ours, theirs = (
            self.env.embedded_features.shape[1],
            self.graph.features,
            target.features,
        )
        if not size or ours is None or theirs is None or ours.shape[1] != theirs.shape[1]:
            return np.zeros((target.n, 0), np.float32)
        check_finite(target)
        return feature_embedding(theirs, target.n, size, self.seed)

    def step_weights(self, policy: Policy | None) -> np.ndarray:
        """The corrected logit weights at each step of one episode, shape (steps, features)."""
        with one_thread():
            actions = rollout(self.env, policy, np.random.default_rng(0)).actions
        return np.array([self.env.weights(*pair) for pair in enumerate(actions)])

    def pair_scorer(self, policy: Policy | None) -> "Scorer":
        from graphopt.link_models.pairs.policy import PolicyScorer

        return PolicyScorer(self.graph, self.env, self.step_weights(policy), self.seed)

    def next_edges(self, policy: Policy | None, count: int, rng: np.random.Generator) -> np.ndarray:
        from graphopt.link_models.pairs.policy import roll_out

        return roll_out(self.graph, self.env, self.step_weights(policy), count, rng)

    def explain(
        self,
        policy: Policy | None,
        reward: Arrays | None,
        others: Mapping[str, Graph],
        corpus: Corpus,
    ) -> Explanation:
        return explain(self.env, self.graph, policy, reward, others, corpus, self.seed)
