"""The process of the preset `paper`: one edge a step, learned by SAC and inverse RL alone."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.interpolate import make_interp_spline

from graphopt.common.arrays import Arrays
from graphopt.common.torch_state import one_thread, seeded
from graphopt.envs.pooled import Snapshot
from graphopt.envs.process import even_cuts, rollout
from graphopt.envs.single_edge.sampled import EdgeList, SampledEdgeEpisode, SampledEdgeProcess
from graphopt.graph_data.graph import Graph
from graphopt.irl_service.neighbourhoods import fit_neighbourhood_network, fit_state, stored_state
from graphopt.processes.base import FitOptions, ProcessModel, Sampler
from graphopt.rllib_models.policy import Policy

TRAJECTORIES, SNAPSHOTS = 8, 32


class SampledEdge(ProcessModel[Graph]):
    @classmethod
    def fit(cls, graph: Graph, settings: Any, options: FitOptions) -> Arrays:
        """The GNN learns to tell the observed edges from those of the untrained policy."""
        rng, cuts = np.random.default_rng(options.seed), _cuts(graph, settings)

        def trajectory(edges: np.ndarray) -> list[Snapshot]:
            partial, snapshots = EdgeList(graph.n), []
            for more in np.split(rng.permutation(edges), cuts)[:-1]:
                partial.add(more)
                snapshots.append(partial.snapshot(len(partial.edges) / cuts[-1]))
            return snapshots

        experts = [trajectory(graph.edges) for _ in range(TRAJECTORIES)]
        pairs = rng.integers(graph.n, size=(TRAJECTORIES, 4 * cuts[-1], 2))
        uniform = [trajectory(graph.with_edges(one).edges) for one in pairs]
        with seeded(options.seed):
            encoder = fit_neighbourhood_network([(experts, uniform)], settings.encoder_updates)
            return fit_state(experts, encoder)

    @cached_property
    def env(self) -> SampledEdgeProcess:
        state, cuts = stored_state(self.arrays), _cuts(self.graph, self.settings)
        experts = make_interp_spline(cuts, state.experts, k=1, axis=1)(np.arange(cuts[-1] + 1))
        bare = Graph.numbered(self.graph.n, self.graph.edges)
        return SampledEdgeProcess(bare, replace(state, experts=experts))

    @property
    def given(self) -> str:
        return "the numbers of nodes and edges, the greatest degree, and pooled GNN features"

    def sampler(self, policy: Policy | None) -> Sampler[Graph]:
        return lambda rng: self.graph.with_edges(rollout(self.env, policy, rng).edges)

    def next_edges(self, policy: Policy | None, count: int, rng: np.random.Generator) -> np.ndarray:
        episode, still = SampledEdgeEpisode(self.env, rng, self.graph.edges), self.env.action_size
        with one_thread():
            for _ in range(min(count, self.settings.max_steps)):
                episode.advance(policy(episode.observe()) if policy else np.zeros(still))
        return episode.edges[self.graph.m :]


def _cuts(graph: Graph, settings: Any) -> np.ndarray:
    """The steps at which the expert's pooled embedding is kept."""
    return np.unique(even_cuts(min(graph.m, settings.max_steps), SNAPSHOTS))
