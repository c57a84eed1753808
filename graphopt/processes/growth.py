"""The process that is given nothing: nodes arrive, and a network chooses their partners."""

from copy import copy
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from graphopt.common.arrays import Arrays, join, part
from graphopt.common.errors import InputError
from graphopt.common.torch_state import seeded
from graphopt.envs.growth.arrivals import Network
from graphopt.envs.growth.delays import fit_delays
from graphopt.envs.growth.layout import Schedule
from graphopt.envs.growth.process import ClonedGrowth, GrowthProcess
from graphopt.envs.growth.statistics import STATISTICS
from graphopt.envs.kernel.conditioning import Conditioning
from graphopt.envs.kernel.layout import NO_ORIGINAL
from graphopt.envs.process import rollout
from graphopt.envs.revision.goal import Goal
from graphopt.envs.revision.objective import UserObjective
from graphopt.envs.revision.reward import untrained_reward
from graphopt.graph_data.graph import Graph
from graphopt.graph_data.limits import check_limits
from graphopt.processes.base import FitOptions, ProcessModel, Sampler
from graphopt.processes.growth_cloning import choose_experts, clone_experts, expert_reference
from graphopt.processes.settings import FitSettings
from graphopt.progress import progress_bar
from graphopt.rllib_models.policy import Policy
from graphopt.rllib_models.training.task import Task
from graphopt.runs.migrations import migrate_growth

STORED = ("readout", "sizes", "profiles", "edges_per_node", "draws")


@dataclass(eq=False)
class Growth(ProcessModel[Graph, FitSettings]):
    """The process behind `--given nothing`. It stores no row for any observed node or edge."""

    needs_graph, revises, can_be_pretrained, takes_flags = False, True, True, True

    def __post_init__(self) -> None:
        arrays = self.arrays = migrate_growth(self.arrays)
        clone = ClonedGrowth(
            Network(**part(arrays, "network")),
            arrays["readout"],
            arrays["sizes"],
            arrays["profiles"],
            Schedule(**part(arrays, "schedule")),
            float(arrays["edges_per_node"]),
            int(arrays["draws"]),
            arrays.get("sides"),
        )
        statistics = {name: float(v) for name, v in part(arrays, "goal/statistics").items()}
        goal = Goal(statistics, arrays["goal/closing"], np.empty(0), np.empty(0), NO_ORIGINAL)
        self._env = GrowthProcess(
            clone,
            arrays["reference"],
            arrays["spread"],
            replace(goal, early_clustering=arrays.get("goal/early_clustering")),
            self.settings.sweeps,
            arrays.get("delays"),
            bool(arrays.get("has_context", False)),
        )

    @classmethod
    def fit(cls, graph: Graph, settings: FitSettings, options: FitOptions) -> Arrays:
        if settings.max_overlap is not None:
            raise InputError("max_overlap needs --given degrees. Use that, or leave it out.")
        rng = np.random.default_rng(options.seed)
        updates = settings.cloning_updates or _cloning_updates(graph)
        with seeded(options.seed), progress_bar(2, options.progress, "cloning stage") as advance:
            experts = choose_experts(graph.members(), settings, rng)
            advance(f"nodes arrive in order of {experts[0].order}")
            clone = clone_experts(experts, updates, rng)[0]
            advance("the choice network is fitted")
        parts = join(network=clone.network._asdict(), schedule=clone.schedule._asdict())
        parts["reference"], parts["spread"] = expert_reference(clone, experts, rng)
        parts |= join(goal=_stored_goal(_observed_goal(graph, rng)))
        parts |= join(reward=options.reward or untrained_reward())
        parts |= {} if clone.sides is None else {"sides": clone.sides}
        parts |= {"delays": fit_delays(graph)} if graph.is_timed else {}
        parts["has_context"] = np.array(options.has_context)
        return {name: np.array(getattr(clone, name)) for name in STORED} | parts

    @property
    def env(self) -> GrowthProcess:
        return self._env

    def task(self, **changes: Any) -> Task:
        """Start inverse RL from the stored reward, with the observed nodes as expert examples."""
        inputs = _observed_goal(self.graph, np.random.default_rng(self.seed)).inputs
        process = replace(self.env, goal=replace(self.env.goal, inputs=inputs))
        start = changes.pop("start", None) or join(reward=part(self.arrays, "reward"))
        return super().task(**{"process": process, "start": start} | changes)

    def with_reward(self, reward: Arrays | None) -> Self:
        return replace(self, arrays=self.arrays | join(reward=reward or {}))

    def with_objective(self, objective: UserObjective | None) -> Self:
        other = copy(self)
        other._env = replace(self.env, goal=replace(self.env.goal, objective=objective))
        return other

    @property
    def given(self) -> str:
        by_step = f"partner counts and {len(STATISTICS)} graph statistics at {self.env.steps} steps"
        return f"graph size, community sizes, {by_step}, final graph statistics"

    @property
    def has_many_sizes(self) -> bool:
        return len(set(self.env.clone.sizes)) > 1

    def sample_size(self, nodes: int | None) -> tuple[int, int]:
        n = nodes or int(self.env.clone.sizes.max())
        return n, round(n * self.env.clone.edges_per_node)

    def sampler(self, policy: Policy | None) -> Sampler[Graph]:
        return self._sampler(self.env, policy)

    def sampler_for(
        self, policy: Policy | None, nodes: int | None, like: Graph | None, rng: np.random.Generator
    ) -> Sampler[Graph]:
        if nodes is None:
            raise InputError("With --given nothing, ask for a size with --nodes, not --like.")
        if nodes < 2:
            raise InputError(f"--nodes is {nodes}. Ask for at least 2.")
        check_limits("The requested graph", *self.sample_size(nodes))
        return self._sampler(self.env.with_nodes(nodes), policy)

    def _sampler(self, process: GrowthProcess, policy: Policy | None) -> Sampler[Graph]:
        reward = part(self.arrays, "reward")
        return lambda rng: rollout(process, policy, rng).finish(reward, process.sweeps)

    def next_edges(self, policy: Policy | None, count: int, rng: np.random.Generator) -> np.ndarray:
        raise InputError(
            "With --given nothing, the model only adds edges to new nodes. Leave out --rollout."
        )


def _cloning_updates(graph: Graph) -> int:
    """Scale updates to size. A collection gets more, as one wrong edge may break its rule."""
    choices_each = 6 if graph.member is None else 2
    return int(np.clip((graph.n + graph.m) / choices_each, 3000, 15_000))


def _observed_goal(graph: Graph, rng: np.random.Generator) -> Goal:
    return Goal.of(graph, Conditioning.of(graph, rng))


def _stored_goal(goal: Goal) -> Arrays:
    """Return the part of the goal that may be exported: graph statistics, and nothing per node.

    Edges within groups and assortativity are left out. They depend on the communities and the
    degrees, and a sample has its own.
    """
    statistics = {name: np.array(value) for name, value in goal.statistics.items()}
    del statistics["edges_within_groups"], statistics["assortativity"]
    in_time = {"closing": goal.closing, "early_clustering": np.asarray(goal.early_clustering)}
    return join(statistics=statistics) | in_time
