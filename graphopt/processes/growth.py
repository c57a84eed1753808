"""The process that is given nothing: nodes arrive, and a network chooses their partners."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from graphopt.common.arrays import Arrays, join, part
from graphopt.common.errors import InputError
from graphopt.common.torch_state import seeded
from graphopt.envs.annotation.times import formed
from graphopt.envs.growth.arrivals import Network
from graphopt.envs.growth.delays import delayed, fit_delays
from graphopt.envs.growth.layout import SIDE, Schedule
from graphopt.envs.growth.process import Clone, GrowthProcess
from graphopt.envs.process import rollout
from graphopt.graph_data.graph import Graph
from graphopt.graph_data.limits import check_limits
from graphopt.irl_service.neighbourhoods import fit_neighbourhood_network, stored_state
from graphopt.processes.base import FitOptions, ProcessModel, Sampler
from graphopt.processes.growth_cloning import (
    STEERING,
    chosen_experts,
    cloned,
    encoder_lesson,
    steering,
)
from graphopt.processes.settings import FitSettings
from graphopt.progress import progress_bar
from graphopt.rllib_models.policy import Policy

STORED = ("readout", "sizes", "profiles", "edges_per_node", "draws")


@dataclass(eq=False)
class Growth(ProcessModel[Graph, FitSettings]):
    needs_graph, has_paired_actions, can_be_pretrained, takes_flags = False, True, True, True

    def __post_init__(self) -> None:
        arrays = self.arrays
        clone = Clone(
            Network(**part(arrays, "network")),
            arrays["readout"],
            arrays["sizes"],
            arrays["profiles"],
            Schedule(**part(arrays, "schedule")),
            float(arrays["edges_per_node"]),
            int(arrays["draws"]),
            arrays.get("sides"),
        )
        state = stored_state(part(arrays, "state"))
        directions, offsets, observed = (arrays[name] for name in STEERING)
        informed = bool(arrays.get("informed", False))
        self._env = GrowthProcess(clone, state, directions, offsets, observed, informed)

    @classmethod
    def fit(cls, graph: Graph, settings: FitSettings, options: FitOptions) -> Arrays:
        if settings.max_overlap is not None:
            raise InputError("max_overlap needs --given degrees.")
        rng = np.random.default_rng(options.seed)
        updates = settings.cloning_updates or _cloning_updates(graph)
        with seeded(options.seed), progress_bar(3, options.progress, "cloning stage") as advance:
            experts = chosen_experts(graph.members(), settings, rng)
            advance(f"nodes arrive by {experts[0].order}")
            clone = cloned(experts, updates, rng)[0]
            advance("the choice network is fitted")
            steered = steering(clone, experts, settings, options.encoder, rng)
            advance("the GNN is fitted")
        parts = join(network=clone.network._asdict(), schedule=clone.schedule._asdict())
        parts |= {} if clone.sides is None else {"sides": clone.sides}
        parts |= {"delays": fit_delays(graph)} if graph.is_timed else {}
        parts["informed"] = np.array(options.informed)
        return {name: np.array(getattr(clone, name)) for name in STORED} | parts | steered

    @classmethod
    def encoder_lessons(cls, graph: Graph, settings: FitSettings, seed: int) -> list[Any]:
        with seeded(seed):
            return [encoder_lesson(graph, settings, np.random.default_rng(seed))]

    @classmethod
    def shared_encoder(cls, lessons: Sequence[Any], updates: int) -> Arrays:
        return fit_neighbourhood_network(lessons, updates)

    @property
    def env(self) -> GrowthProcess:
        return self._env

    @property
    def encoder(self) -> Arrays:
        return part(self.arrays, "state/encoder")

    @property
    def given(self) -> str:
        totals = "partners, the greatest degree and pooled features"
        return f"the sizes of graph and communities, and {totals} at {self.env.steps} steps"

    @property
    def has_many_sizes(self) -> bool:
        return len(set(self.env.clone.sizes)) > 1

    def sample_size(self, nodes: int | None) -> tuple[int, int]:
        n = nodes or int(self.env.clone.sizes.max())
        return n, round(n * self.env.clone.edges_per_node)

    def sampler(self, policy: Policy | None) -> Sampler[Graph]:
        return lambda rng: _sample(self.env, self.arrays.get("delays"), policy, rng)

    def sampler_for(
        self, policy: Policy | None, nodes: int | None, like: Graph | None, rng: np.random.Generator
    ) -> Sampler[Graph]:
        if nodes is None:
            raise InputError("With --given nothing, ask for a size with --nodes, not --like.")
        if nodes < 2:
            raise InputError(f"--nodes is {nodes}. Ask for at least 2.")
        check_limits("The graph asked for", *self.sample_size(nodes))
        state = self.env.state if nodes in self.env.clone.sizes else self.env.state.for_any_size()
        process = replace(self.env, clone=self.env.clone.with_nodes(nodes), state=state)
        return lambda rng: _sample(process, self.arrays.get("delays"), policy, rng)

    def next_edges(self, policy: Policy | None, count: int, rng: np.random.Generator) -> np.ndarray:
        raise InputError(
            "With --given nothing, edges only come with new nodes. Leave out --rollout."
        )


def _cloning_updates(graph: Graph) -> int:
    """A collection takes more for its size: its graphs may obey a rule that one slip breaks."""
    choices_each = 6 if graph.member is None else 2
    return int(np.clip((graph.n + graph.m) / choices_each, 3000, 15_000))


def _sample(
    process: GrowthProcess,
    delays: np.ndarray | None,
    policy: Policy | None,
    rng: np.random.Generator,
) -> Graph:
    episode = rollout(process, policy, rng)
    edges, side = episode.edges, episode.graph.node[:, SIDE]
    if delays is not None:
        edges = delayed(edges, episode.n, delays, rng)
    nodes = replace(Graph.numbered(episode.n, edges[:0]), first_side=int((side < 0).sum()))
    return formed(nodes, side.argsort(stable=True).argsort()[edges], delays is not None)
