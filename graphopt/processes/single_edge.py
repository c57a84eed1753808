"""The paper's process, which is given the nodes and their features, and adds one edge a step."""

from functools import cached_property, partial
from typing import Any

import numpy as np

from graphopt.common.arrays import Arrays
from graphopt.common.torch_state import one_thread
from graphopt.envs.process import rollout
from graphopt.envs.single_edge.process import SingleEdgeEpisode, SingleEdgeProcess, node_inputs
from graphopt.envs.view import View
from graphopt.graph_data.graph import Graph
from graphopt.processes.base import FitOptions, ProcessModel, Sampler
from graphopt.rllib_models.behaviour_cloning import embed_features
from graphopt.rllib_models.policy import Policy, untrained_policy


class SingleEdge(ProcessModel[Graph]):
    @classmethod
    def fit(cls, graph: Graph, settings: Any, options: FitOptions) -> Arrays:
        return {"content": embed_features(graph, settings, options.seed)}

    @cached_property
    def env(self) -> SingleEdgeProcess:
        settings, inputs = self.settings, node_inputs(self.arrays["content"], self.seed)
        bare = Graph.numbered(self.graph.n, self.graph.edges)
        return SingleEdgeProcess(bare, inputs, settings.max_steps, settings.repeats, self.seed)

    @property
    def given(self) -> str:
        return "the nodes" + ", node features" * bool(self.arrays["content"].shape[1])

    @property
    def view(self) -> View:
        return self.env.view

    def sampler(self, policy: Policy | None) -> Sampler[Graph]:
        """Its actions are drawn, since the process itself has no chance in it."""
        act, process = self._acting(policy)
        return lambda rng: self.graph.with_edges(rollout(process, partial(act, rng=rng), rng).edges)

    def next_edges(self, policy: Policy | None, count: int, rng: np.random.Generator) -> np.ndarray:
        """The episode may run out of steps before it has `count`."""
        act, process = self._acting(policy)
        episode, m = SingleEdgeEpisode(process, self.graph.edges), self.graph.m
        with one_thread():
            while episode.step < process.steps and len(episode.edges) < m + count:
                episode.advance(act(episode.observe(), rng))
        return episode.edges[m:]

    def _acting(self, policy: Policy | None) -> tuple[Policy, Any]:
        """No behaviour was cloned to fall back on, so before SAC an untrained policy acts."""
        sizes = self.env.state_size, self.env.action_size, self.settings.width
        policy = policy or untrained_policy(*sizes, self.view, self.seed)
        return policy, policy.adapt(self.env)
