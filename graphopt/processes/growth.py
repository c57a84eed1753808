"""The process that is given nothing: nodes arrive, and a network chooses their partners."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from graphopt.common.arrays import Arrays, join, part
from graphopt.common.errors import InputError
from graphopt.common.torch_state import seeded
from graphopt.envs.growth.arrivals import Network
from graphopt.envs.growth.delays import fit_delays
from graphopt.envs.growth.layout import Schedule
from graphopt.envs.growth.process import Clone, GrowthProcess
from graphopt.envs.growth.totals import TOTALS
from graphopt.envs.kernel.conditioning import Conditioning
from graphopt.envs.kernel.layout import NO_ORIGINAL
from graphopt.envs.process import rollout
from graphopt.envs.revision.goal import Goal
from graphopt.envs.revision.reward import untrained_reward
from graphopt.graph_data.graph import Graph
from graphopt.graph_data.limits import check_limits
from graphopt.processes.base import FitOptions, ProcessModel, Sampler
from graphopt.processes.growth_cloning import chosen_experts, cloned, expert_course
from graphopt.processes.settings import FitSettings
from graphopt.progress import progress_bar
from graphopt.rllib_models.policy import Policy
from graphopt.rllib_models.training.task import Task
from graphopt.runs.migrations import migrated_growth

STORED = ("readout", "sizes", "profiles", "edges_per_node", "draws")


@dataclass(eq=False)
class Growth(ProcessModel[Graph, FitSettings]):
    needs_graph, revises, can_be_pretrained, takes_flags = False, True, True, True

    def __post_init__(self) -> None:
        arrays = self.arrays = migrated_growth(self.arrays)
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
        statistics = {name: float(v) for name, v in part(arrays, "goal/statistics").items()}
        goal = Goal(statistics, arrays["goal/closing"], np.empty(0), np.empty(0), NO_ORIGINAL)
        self._env = GrowthProcess(
            clone,
            arrays["reference"],
            arrays["spread"],
            replace(goal, early_clustering=arrays.get("goal/early_clustering")),
            self.settings.sweeps,
            arrays.get("delays"),
            bool(arrays.get("informed", False)),
        )

    @classmethod
    def fit(cls, graph: Graph, settings: FitSettings, options: FitOptions) -> Arrays:
        if settings.max_overlap is not None:
            raise InputError("max_overlap needs --given degrees.")
        rng = np.random.default_rng(options.seed)
        updates = settings.cloning_updates or _cloning_updates(graph)
        with seeded(options.seed), progress_bar(2, options.progress, "cloning stage") as advance:
            experts = chosen_experts(graph.members(), settings, rng)
            advance(f"nodes arrive by {experts[0].order}")
            clone = cloned(experts, updates, rng)[0]
            advance("the choice network is fitted")
        parts = join(network=clone.network._asdict(), schedule=clone.schedule._asdict())
        parts["reference"], parts["spread"] = expert_course(clone, experts, rng)
        parts |= join(goal=_stored_goal(_observed(graph, rng)))
        parts |= join(reward=options.reward or untrained_reward())
        parts |= {} if clone.sides is None else {"sides": clone.sides}
        parts |= {"delays": fit_delays(graph)} if graph.is_timed else {}
        parts["informed"] = np.array(options.informed)
        return {name: np.array(getattr(clone, name)) for name in STORED} | parts

    @property
    def env(self) -> GrowthProcess:
        return self._env

    def task(self, **changes: Any) -> Task:
        """Inverse RL goes on from the stored reward, and its examples are the observed nodes."""
        inputs = _observed(self.graph, np.random.default_rng(self.seed)).inputs
        process = replace(self.env, goal=replace(self.env.goal, inputs=inputs))
        start = changes.pop("start", None) or join(reward=part(self.arrays, "reward"))
        return super().task(**{"process": process, "start": start} | changes)

    def with_reward(self, reward: Arrays | None) -> Self:
        return replace(self, arrays=self.arrays | join(reward=reward or {}))

    @property
    def given(self) -> str:
        course = f"partners and {len(TOTALS)} totals at {self.env.steps} steps"
        return f"the sizes of graph and communities, {course}, and the final totals"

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
        check_limits("The graph asked for", *self.sample_size(nodes))
        return self._sampler(self.env.with_nodes(nodes), policy)

    def _sampler(self, process: GrowthProcess, policy: Policy | None) -> Sampler[Graph]:
        reward = part(self.arrays, "reward")
        return lambda rng: rollout(process, policy, rng).finished(reward, process.sweeps)

    def next_edges(self, policy: Policy | None, count: int, rng: np.random.Generator) -> np.ndarray:
        raise InputError(
            "With --given nothing, edges only come with new nodes. Leave out --rollout."
        )


def _cloning_updates(graph: Graph) -> int:
    """A collection takes more for its size: its graphs may obey a rule that one slip breaks."""
    choices_each = 6 if graph.member is None else 2
    return int(np.clip((graph.n + graph.m) / choices_each, 3000, 15_000))


def _observed(graph: Graph, rng: np.random.Generator) -> Goal:
    return Goal.of(graph, Conditioning.of(graph, rng))


def _stored_goal(goal: Goal) -> Arrays:
    """Totals alone, since an export holds them.

    Two are left out, because they depend on communities and degrees, and a sample has its own.
    """
    statistics = {name: np.array(value) for name, value in goal.statistics.items()}
    del statistics["edges_within_groups"], statistics["assortativity"]
    in_time = {"closing": goal.closing, "early_clustering": np.asarray(goal.early_clustering)}
    return join(statistics=statistics) | in_time
