"""The default process, which is given each node's degree, clustering, component and group."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from graphopt.common.arrays import Arrays, join, part
from graphopt.common.errors import InputError
from graphopt.common.torch_state import one_thread
from graphopt.envs.degrees.originality import limit_overlap, with_penalty
from graphopt.envs.degrees.process import DegreeProcess
from graphopt.envs.degrees.resizing import resized
from graphopt.envs.kernel.conditioning import Conditioning
from graphopt.envs.kernel.partial_graph import Embed, no_encoder
from graphopt.envs.process import rollout
from graphopt.envs.view import View
from graphopt.graph_data.features import check_finite, feature_embedding
from graphopt.graph_data.graph import Graph, id_array
from graphopt.graph_data.limits import check_size
from graphopt.processes.base import FitOptions, ProcessModel, Sampler
from graphopt.processes.explanation import Explanation, explain
from graphopt.rllib_models.behaviour_cloning import fit_degree_process
from graphopt.rllib_models.encoder import FrozenEncoder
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
    can_transfer_reward = can_score_pairs = True

    def __post_init__(self) -> None:
        arrays, encoder = self.arrays, part(self.arrays, "encoder")
        given = {name: arrays[f"plan/{key}"] for name, key in STORED_CONDITIONING.items()}
        if not np.array_equal(given["degree"], self.graph.degrees):
            raise ValueError("The process was fitted to another graph.")
        process = DegreeProcess(
            Conditioning(**given),
            self.settings,
            arrays["tastes"],
            FrozenEncoder(encoder) if encoder else no_encoder,
            arrays["content"],
            arrays["experts"],
        )
        self._env = with_penalty(process, self.graph, float(arrays["copy_penalty"]))

    @classmethod
    def fit(cls, graph: Graph, settings: Any, options: FitOptions) -> Arrays:
        cloned = fit_degree_process(graph, settings, settings, options.seed, options.encoder)
        process = limit_overlap(cloned, graph, options.seed)
        return join(
            plan={key: getattr(process.conditioning, n) for n, key in STORED_CONDITIONING.items()},
            encoder=process.embed.arrays if isinstance(process.embed, FrozenEncoder) else {},
        ) | {
            "tastes": process.logit_weights,
            "content": process.embedded_features,
            "experts": process.experts,
            "copy_penalty": np.array(process.original.penalty),
        }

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
    def encoder(self) -> Embed:
        return self.env.embed

    def sampler(self, policy: Policy | None) -> Sampler[Graph]:
        return lambda rng: self.graph.with_edges(rollout(self.env, policy, rng).edges)

    def sampler_for(
        self, policy: Policy | None, nodes: int | None, like: Graph | None, rng: np.random.Generator
    ) -> Sampler[Graph]:
        process, others = self._like(like, rng) if like else self._resized(nodes or 0, rng)
        return lambda rng: others.with_edges(rollout(process, policy, rng).edges)

    def _resized(self, nodes: int, rng: np.random.Generator) -> tuple[DegreeProcess, Graph]:
        source = self.graph
        edges = round(nodes * source.m / source.n)
        check_size("The graph asked for", nodes, edges)
        if edges > nodes * (nodes - 1) // 2:
            raise InputError(f"{nodes} nodes cannot have the source's mean degree. Ask for more.")
        process, template = resized(self.env, nodes, edges, rng)
        columns = (source.features, source.labels, source.split)
        features, labels, split = (None if c is None else c[template] for c in columns)
        return process, Graph(id_array(range(nodes)), source.edges[:0], features, labels, split)

    def _like(self, target: Graph, rng: np.random.Generator) -> tuple[DegreeProcess, Graph]:
        check_size("The graph to be like", target.n, target.m)
        process, _ = resized(self.env, target.n, target.m, rng)
        embedded, size = np.zeros((target.n, 0), np.float32), process.embedded_features.shape[1]
        ours, theirs = self.graph.features, target.features
        if size and ours is not None and theirs is not None and ours.shape[1] == theirs.shape[1]:
            check_finite(target)
            embedded = feature_embedding(theirs, target.n, size, self.seed)
        return replace(process, embedded_features=embedded), target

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
        self, policy: Policy | None, reward: Arrays | None, others: Mapping[str, Graph]
    ) -> Explanation:
        return explain(self.env, policy, reward, {"observed": self.graph, **others}, self.seed)
