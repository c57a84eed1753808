"""The paper's process, which adds one edge a step and is learned by SAC and inverse RL alone."""

from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy.interpolate import make_interp_spline

from graphopt.common.arrays import Arrays
from graphopt.common.torch_state import one_thread, seeded
from graphopt.envs.process import even_cuts, rollout
from graphopt.envs.single_edge.pooled import Snapshot
from graphopt.envs.single_edge.process import (
    EdgeList,
    SingleEdgeEpisode,
    SingleEdgeProcess,
    node_inputs,
)
from graphopt.envs.view import View
from graphopt.graph_data.graph import Graph
from graphopt.processes.base import FitOptions, ProcessModel, Sampler
from graphopt.processes.settings import FitSettings
from graphopt.rllib_models.behaviour_cloning import embed_features
from graphopt.rllib_models.neighbourhoods import fit_neighbourhood_reward, fit_state, stored_state
from graphopt.rllib_models.policy import Policy, untrained_policy
from graphopt.runs.migrations import migrate_pooled_state

TRAJECTORIES, SNAPSHOTS = 8, 32


class SingleEdge(ProcessModel[Graph, FitSettings]):
    """The process behind the presets `paper` and `published`. It has no behaviour cloning."""

    @classmethod
    def fit(cls, graph: Graph, settings: FitSettings, options: FitOptions) -> Arrays:
        """Embed the features, or train the GNN to be frozen to tell observed from random edges."""
        if not settings.freeze_encoder:
            return {"embedded_features": embed_features(graph, settings, options.seed)}
        rng, cuts = np.random.default_rng(options.seed), _cuts(min(graph.m, settings.max_steps))

        def trajectory(edges: np.ndarray) -> list[Snapshot]:
            edge_list, snapshots = EdgeList(graph.n), []
            for more in np.split(rng.permutation(edges), cuts)[:-1]:
                edge_list.add(more)
                snapshots.append(edge_list.snapshot(len(edge_list.edges) / cuts[-1]))
            return snapshots

        experts = [trajectory(graph.edges) for _ in range(TRAJECTORIES)]
        pairs = rng.integers(graph.n, size=(TRAJECTORIES, 4 * cuts[-1], 2))
        uniform = [trajectory(graph.with_edges(one).edges) for one in pairs]
        with seeded(options.seed):
            encoder = fit_neighbourhood_reward(experts, uniform, settings.encoder_updates)
            return fit_state(experts, encoder)

    @cached_property
    def env(self) -> SingleEdgeProcess:
        settings, frozen = self.settings, None
        steps = min(self.graph.m, settings.max_steps) if settings.draw_ends else settings.max_steps
        if settings.freeze_encoder:
            state = stored_state(migrate_pooled_state(self.arrays))
            between = make_interp_spline(_cuts(steps), state.experts, k=1, axis=1)
            frozen = replace(state, experts=between(np.arange(steps + 1)))
        bare = Graph.numbered(self.graph.n, self.graph.edges)
        inputs = np.empty(0) if frozen else node_inputs(self.arrays["embedded_features"], self.seed)
        return SingleEdgeProcess(
            bare, inputs, steps, settings.repeats, self.seed, settings.draw_ends, frozen
        )

    @property
    def given(self) -> str:
        if self.settings.freeze_encoder:
            return "the numbers of nodes and edges, the greatest degree, and pooled GNN features"
        features = ", node features" * bool(self.arrays["embedded_features"].shape[1])
        return "the nodes" + features + ", the number of edges" * self.settings.draw_ends

    @property
    def view(self) -> View | None:
        return self.env.view

    def sampler(self, policy: Policy | None) -> Sampler[Graph]:
        """Return a sampler. Without `draw_ends` it samples actions, so that samples differ."""
        act, process = self._policy_and_env(policy)
        return lambda rng: self.graph.with_edges(
            rollout(process, act if process.draw_ends else partial(act, rng=rng), rng).edges
        )

    def next_edges(self, policy: Policy | None, count: int, rng: np.random.Generator) -> np.ndarray:
        """Continue the observed graph. The episode may end before it has `count` new edges."""
        act, process = self._policy_and_env(policy)
        episode, m = SingleEdgeEpisode(process, rng, self.graph.edges), self.graph.m
        with one_thread():
            while episode.step < self.settings.max_steps and len(episode.edges) < m + count:
                episode.advance(act(episode.observe(), None if process.draw_ends else rng))
        return episode.edges[m:]

    def _policy_and_env(self, policy: Policy | None) -> tuple[Policy, Any]:
        """Return the policy, or an untrained one before SAC, and the env with its encoder."""
        sizes = self.env.state_size, self.env.action_size, self.settings.width
        policy = policy or untrained_policy(*sizes, self.view, self.seed)
        return policy, policy.adapt(self.env)


def _cuts(steps: int) -> np.ndarray:
    """Return the steps at which the expert's pooled embedding is stored."""
    return np.unique(even_cuts(steps, SNAPSHOTS))
