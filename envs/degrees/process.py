"""The default process: build a graph with logit weights that actions correct, then revise it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from graphopt.common.arrays import Arrays
from graphopt.envs.context import Context
from graphopt.envs.degrees.schedule import draws_for, refresh_steps
from graphopt.envs.degrees.settings import DegreeSettings
from graphopt.envs.kernel.conditioning import Conditioning
from graphopt.envs.kernel.features import Feature
from graphopt.envs.kernel.layout import NO_ORIGINAL, Original
from graphopt.envs.kernel.partial_graph import (
    PATH_SOURCES,
    POOLED,
    STATISTICS,
    Embed,
    Embedding,
    PartialGraph,
)
from graphopt.envs.process import even_cuts, standardise
from graphopt.envs.revision.chain import Chain
from graphopt.envs.revision.goal import Goal
from graphopt.envs.revision.revising import revise_graph
from graphopt.envs.revision.reward import Reward, training_examples, untrained_reward

ACTION_SCALES = {
    Feature.CLOSES_TRIANGLE: 1.5,
    Feature.COMMON_NEIGHBOURS: 1.5,
    Feature.CLUSTERING_GAIN: 2.5,
    Feature.CLOSURE_AT_HIGH_CLUSTERING: 1.5,
    Feature.THREE_PATHS: 1.0,
    Feature.PARTNER_LOG_DEGREE: 1.0,
    Feature.LOG_DEGREE_PRODUCT: 0.7,
    Feature.SAME_GROUP: 1.5,
    Feature.SAME_COMPONENT: 2.0,
}
"""The logit weights that an action's first entries adjust, and the largest adjustment of each."""
MOST_LOGIT_SCALE = 3.0
"""An action's last entry scales all logit weights, by a factor from 1 / this to this."""
SHORTCUTS = 0.05
"""The quota of edges that ignore the groups. A few such edges shorten all long paths.

An action's last entry but one scales the quota by a factor from 0 to 2.
"""
_ACTION_COLUMNS = list(ACTION_SCALES)
_ACTION_SCALE_ARRAY = np.array(list(ACTION_SCALES.values()))

RELATIVE_TOLERANCE = {
    "triangles": 0.02,
    "clustering": 0.02,
    "four_cycles": 0.06,
    "largest_component": 0.03,
    "path_length": 0.06,
}
ABSOLUTE_TOLERANCE = {"assortativity": 0.01, "components": 0.02, "edges_within_groups": 0.06}
EMBEDDING_TOLERANCE = 0.3
UNTARGETED_TOLERANCE = 3.0
"""If some statistics have targets, the tolerances of the others are this many times as wide."""
UNKNOWN_AT_OTHER_SIZES = ("path_length", *STATISTICS[-POOLED:])
REPORTED = ("triangles", "clustering", "four_cycles", "largest_component", "path_length")


def tolerances(final: np.ndarray, edges: int) -> np.ndarray:
    """Return the error in each statistic that is one unit of the state, given its final value."""
    named = [
        ABSOLUTE_TOLERANCE.get(name) or max(RELATIVE_TOLERANCE[name] * value, 1 / edges)
        for name, value in zip(STATISTICS[:-POOLED], final, strict=False)
    ]
    return np.array(named + [EMBEDDING_TOLERANCE] * POOLED)


@dataclass(frozen=True, eq=False)
class DegreeProcess:
    """The `Process` given degrees: a conditioning, and what behaviour cloning learned."""

    conditioning: Conditioning
    settings: DegreeSettings
    logit_weights: np.ndarray  # The cloned logit weights, shape (steps, features).
    embed: Embed
    embedded_features: np.ndarray  # The embedding of the node features, shape (n, any).
    experts: np.ndarray  # The expert's statistics, shape (trajectories, steps + 1, statistics).
    original: Original = NO_ORIGINAL  # The observed edges, if `max_overlap` limits copying.
    unknown: tuple[str, ...] = ()  # Unconstrained statistics, whose error in the state is 0.
    shift: np.ndarray | None = None  # How far `experts` were moved in order to end at targets.
    has_context: bool = False  # Whether observations have the context for a pretrained policy.
    goal: Goal | None = None  # What revision aims at. Without a goal, there is no revision.

    state_names = (*STATISTICS, "time")
    state_size = len(state_names)
    action_size = len(ACTION_SCALES) + 2

    @property
    def steps(self) -> int:
        return len(self.logit_weights)

    @cached_property
    def cuts(self) -> np.ndarray:
        """The number of edges before each step, and at the end."""
        return even_cuts(self.conditioning.m, self.steps)

    @cached_property
    def refresh_steps(self) -> np.ndarray:
        """The steps before which the encoder runs."""
        return refresh_steps(self.steps)

    @cached_property
    def reference(self) -> np.ndarray:
        """The expert's mean statistics, shape (steps + 1, statistics)."""
        return self.experts.mean(axis=0)

    @cached_property
    def tolerance(self) -> np.ndarray:
        """The state's units at each step. They are wider where the expert's orderings differ."""
        usual = tolerances(self.reference[-1], self.conditioning.m)
        usual[np.isin(STATISTICS, self.unknown)] = np.inf
        slack = 1 if self.shift is None else np.where(self.shift, 1, UNTARGETED_TOLERANCE)
        return slack * np.maximum(usual, 2 * self.experts.std(axis=0))

    @cached_property
    def graph_context(self) -> np.ndarray | None:
        """For each step: the expert's next and remaining change, any targets, and graph sizes."""
        if not self.has_context:
            return None
        trajectory, unit = self.reference[:, :-POOLED], self.tolerance[-1, :-POOLED]
        ahead = (
            np.diff(trajectory, axis=0, append=trajectory[-1:]) / unit,
            (trajectory[-1] - trajectory) / unit / 8,
        )
        shift = np.zeros(len(unit)) if self.shift is None else self.shift[:-POOLED] / unit / 4
        n, m, last = self.conditioning.n, self.conditioning.m, self.reference[-1]
        triangles, clustering, cycles, assortativity = last[:4]
        sizes = np.log([m / 3000, m / n / 2, triangles + 0.01, cycles + 0.01]) / [2, 1, 2, 4]
        pooled = np.isfinite(self.tolerance[-1, -POOLED:]) * np.tanh(last[-POOLED:] / 4)
        graph = [*np.arcsinh(shift), *np.isinf(unit), *sizes, 2 * clustering, 2 * assortativity]
        return np.hstack([*np.arcsinh(ahead), np.tile([*graph, *pooled], (len(trajectory), 1))])

    @cached_property
    def first_embedding(self) -> Embedding:
        """The embedding of the graph without edges, which is the same in every episode."""
        empty = PartialGraph(self.conditioning, np.random.default_rng(0), draws=1)
        return self.embed(empty.node_inputs(), empty.edges)

    def state(self, statistics: np.ndarray, step: np.ndarray | int) -> np.ndarray:
        """Convert statistics at a step to a state."""
        return standardise(
            statistics, self.reference[step], self.tolerance[step], step / self.steps
        )

    def weights(self, step: int, action: np.ndarray) -> np.ndarray:
        """Return the logit weights at a step, corrected by an action."""
        weights = self.logit_weights[step] * MOST_LOGIT_SCALE ** float(action[-1])
        weights[_ACTION_COLUMNS] += _ACTION_SCALE_ARRAY * action[: len(ACTION_SCALES)]
        return weights

    def episode(self, rng: np.random.Generator) -> "DegreeEpisode":
        return DegreeEpisode(self, rng)

    def expert_states(self) -> np.ndarray:
        return self.state(self.experts, np.arange(self.steps + 1))


class DegreeEpisode:
    """The `Episode` of a `DegreeProcess`."""

    def __init__(self, process: DegreeProcess, rng: np.random.Generator) -> None:
        self.process = process
        self.partial = PartialGraph(
            process.conditioning,
            rng,
            draws_for(process.conditioning.n),
            process.embedded_features,
        )
        self.partial.embedding = process.first_embedding
        self.step, self._is_stale = 0, False
        self.actions: list[np.ndarray] = []
        self.rng = rng
        self.revised: Chain | None = None
        self.context = Context(process.state_size, process.action_size, process.graph_context)

    @property
    def edges(self) -> np.ndarray:
        """The revised edges, or the built ones if there has been no revision."""
        return self.revised.edges if self.revised else self.partial.edges

    def observe(self) -> np.ndarray:
        return self.context.observation(self.process.state(self.statistics(), self.step))

    def advance(self, action: np.ndarray) -> None:
        process, weights = self.process, self.process.weights(self.step, action)
        self._refresh()
        self.actions.append(action)
        self.context.record(action)
        self.step += 1
        self.partial.allow_shortcuts(SHORTCUTS * (1 + action[-2]))
        self.partial.grow(weights, process.cuts[self.step], process.original)
        self._is_stale = self.step in process.refresh_steps

    def revise(self, reward: Arrays | None, sweeps: int) -> None:
        """Revise the built graph under a reward's weights. None means untrained weights."""
        given, goal = self.process.conditioning, self.process.goal
        if goal and sweeps and len(self.partial.edges):
            network = Reward.of(reward or untrained_reward(), goal.inputs)
            self.revised = revise_graph(self.partial.edges, given, goal, network, sweeps, self.rng)

    def examples(self, reward: Arrays | None) -> np.ndarray | None:
        """Revise briefly, and return standardised inputs of some observed and sampled nodes."""
        if (goal := self.process.goal) is None or self.process.shift is not None:
            return None  # With targets, the sample is meant to differ from the observed graph.
        self.revise(reward, goal.training_sweeps(self.process.settings.sweeps))
        ours = self.revised or Chain(self.edges, self.process.conditioning, self.rng)
        return training_examples(goal.inputs, ours.inputs, self.rng)

    def statistics(self) -> np.ndarray:
        """Return the statistics of the graph as built, before any revision."""
        self._refresh()
        return self.partial.statistics()

    def _refresh(self) -> None:
        """Run the encoder if it is due. This is lazy, since plain sampling skips the last run."""
        if self._is_stale:
            self.partial.refresh(self.process.embed, "path_length" not in self.process.unknown)
            self._is_stale = False

    def errors(self) -> dict[str, float]:
        """Return the errors as `compare` defines them, but with an estimated path length."""
        real = dict(zip(STATISTICS, self.process.reference[self.step], strict=True))
        ours = dict(zip(STATISTICS, self.statistics(), strict=True))
        if self.revised and self.process.goal:
            real |= self.process.goal.statistics
            ours |= self.revised.statistics()
            ours["path_length"] = self.revised.path_length(PATH_SOURCES)()
        least = 1 / self.process.conditioning.m
        differences = {name: float(abs(ours[name] - real[name])) for name in STATISTICS}
        errors = {
            name: 100 * differences[name] / float(max(real[name], least)) for name in REPORTED
        }
        return errors | {"assortativity": differences["assortativity"]}
