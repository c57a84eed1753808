"""The default process: build a graph by logit weights that the action corrects, then revise it."""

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
from graphopt.envs.revision.revising import revised
from graphopt.envs.revision.reward import (
    TRAINING_SHARE,
    Reward,
    training_examples,
    untrained_reward,
)

ACTION_SCALES = {
    Feature.CLOSES_TRIANGLE: 1.5,
    Feature.COMMON_NEIGHBOURS: 1.5,
    Feature.CLUSTERING_GAIN: 2.5,
    Feature.CLOSURE_BY_EAGER_CHOOSER: 1.5,
    Feature.THREE_PATHS: 1.0,
    Feature.PARTNER_LOG_DEGREE: 1.0,
    Feature.LOG_DEGREE_PRODUCT: 0.7,
    Feature.SAME_GROUP: 1.5,
    Feature.SAME_COMPONENT: 2.0,
}
"""The weights that an action corrects, and by how much at most."""
SHARPEST = 3.0
"""The action's last number multiplies all logit weights, by this at most, or its inverse."""
SHORTCUTS = 0.05
"""The one before it takes this quota of edges that ignore the groups to between none and twice.
A few such edges shorten all long paths."""
_ACTION_COLUMNS = list(ACTION_SCALES)
_REACH = np.array(list(ACTION_SCALES.values()))

RELATIVE_TOLERANCE = {
    "triangles": 0.02,
    "clustering": 0.02,
    "four_cycles": 0.06,
    "largest_component": 0.03,
    "path_length": 0.06,
}
ABSOLUTE_TOLERANCE = {"assortativity": 0.01, "components": 0.02, "edges_within_groups": 0.06}
EMBEDDING_TOLERANCE = 0.3
BESIDE_TARGETS = 3.0
"""Where some statistics have targets, the others' tolerances are this many times as wide."""
UNKNOWN_AT_OTHER_SIZES = ("path_length", *STATISTICS[-POOLED:])
REPORTED = ("triangles", "clustering", "four_cycles", "largest_component", "path_length")


def tolerances(final: np.ndarray, edges: int) -> np.ndarray:
    """The gap in each statistic that counts as one unit of the state, given the expert's last."""
    named = [
        ABSOLUTE_TOLERANCE.get(name) or max(RELATIVE_TOLERANCE[name] * value, 1 / edges)
        for name, value in zip(STATISTICS[:-POOLED], final, strict=False)
    ]
    return np.array(named + [EMBEDDING_TOLERANCE] * POOLED)


@dataclass(frozen=True, eq=False)
class DegreeProcess:
    """The conditioning, with all that behaviour cloning learned. It is a `Process`."""

    conditioning: Conditioning
    settings: DegreeSettings
    logit_weights: np.ndarray
    """The starting logit weights, shape (steps, features)."""
    embed: Embed
    embedded_features: np.ndarray
    """The nodes' feature embedding, shape (n, any)."""
    experts: np.ndarray
    """Statistics along expert trajectories, shape (trajectories, steps + 1, statistics)."""
    original: Original = NO_ORIGINAL
    """What `max_overlap` lets the build copy."""
    unknown: tuple[str, ...] = ()
    """Statistics with no target, which the state shows as met."""
    shift: np.ndarray | None = None
    """How far `experts` were moved from the observed statistics, to end at targets."""
    informed: bool = False
    """Whether an observation has a context, which a pretrained policy needs."""
    goal: Goal | None = None
    """What revision steers towards. Without one, a graph stays as it is built."""

    state_names = (*STATISTICS, "time")
    state_size = len(state_names)
    action_size = len(ACTION_SCALES) + 2

    @property
    def steps(self) -> int:
        return len(self.logit_weights)

    @cached_property
    def cuts(self) -> np.ndarray:
        return even_cuts(self.conditioning.m, self.steps)

    @cached_property
    def refresh_steps(self) -> np.ndarray:
        return refresh_steps(self.steps)

    @cached_property
    def reference(self) -> np.ndarray:
        return self.experts.mean(axis=0)

    @cached_property
    def tolerance(self) -> np.ndarray:
        """Wider where the expert's own orderings differ, as components do half way through."""
        usual = tolerances(self.reference[-1], self.conditioning.m)
        usual[np.isin(STATISTICS, self.unknown)] = np.inf
        slack = 1 if self.shift is None else np.where(self.shift, 1, BESIDE_TARGETS)
        return slack * np.maximum(usual, 2 * self.experts.std(axis=0))

    @cached_property
    def briefing(self) -> np.ndarray | None:
        """For each state: what the expert adds next and in all, any targets, and the graph."""
        if not self.informed:
            return None
        course, unit = self.reference[:, :-POOLED], self.tolerance[-1, :-POOLED]
        ahead = np.diff(course, axis=0, append=course[-1:]) / unit, (course[-1] - course) / unit / 8
        shift = np.zeros(len(unit)) if self.shift is None else self.shift[:-POOLED] / unit / 4
        n, m, last = self.conditioning.n, self.conditioning.m, self.reference[-1]
        triangles, clustering, cycles, assortativity = last[:4]
        sizes = np.log([m / 3000, m / n / 2, triangles + 0.01, cycles + 0.01]) / [2, 1, 2, 4]
        pooled = np.isfinite(self.tolerance[-1, -POOLED:]) * np.tanh(last[-POOLED:] / 4)
        graph = [*np.arcsinh(shift), *np.isinf(unit), *sizes, 2 * clustering, 2 * assortativity]
        return np.hstack([*np.arcsinh(ahead), np.tile([*graph, *pooled], (len(course), 1))])

    @cached_property
    def first_embedding(self) -> Embedding:
        """The encoder's view of the nodes before any edge, which is the same in every episode."""
        empty = PartialGraph(self.conditioning, np.random.default_rng(0), draws=1)
        return self.embed(empty.node_inputs(), empty.edges)

    def state(self, statistics: np.ndarray, step: np.ndarray | int) -> np.ndarray:
        return standardise(
            statistics, self.reference[step], self.tolerance[step], step / self.steps
        )

    def weights(self, step: int, action: np.ndarray) -> np.ndarray:
        """The logit weights at a step, corrected by an action."""
        weights = self.logit_weights[step] * SHARPEST ** float(action[-1])
        weights[_ACTION_COLUMNS] += _REACH * action[: len(ACTION_SCALES)]
        return weights

    def episode(self, rng: np.random.Generator) -> "DegreeEpisode":
        return DegreeEpisode(self, rng)

    def expert_states(self) -> np.ndarray:
        return self.state(self.experts, np.arange(self.steps + 1))


class DegreeEpisode:
    """One graph, formed a step at a time."""

    def __init__(self, formation: DegreeProcess, rng: np.random.Generator) -> None:
        self.formation = formation
        self.partial = PartialGraph(
            formation.conditioning,
            rng,
            draws_for(formation.conditioning.n),
            formation.embedded_features,
        )
        self.partial.embedding = formation.first_embedding
        self.step, self._is_stale = 0, False
        self.actions: list[np.ndarray] = []
        self.rng = rng
        self.revised: Chain | None = None
        self.context = Context(formation.state_size, formation.action_size, formation.briefing)

    @property
    def edges(self) -> np.ndarray:
        return self.revised.edges if self.revised else self.partial.edges

    def observe(self) -> np.ndarray:
        return self.context.after(self.formation.state(self.statistics(), self.step))

    def advance(self, action: np.ndarray) -> None:
        formation, weights = self.formation, self.formation.weights(self.step, action)
        self._refresh()
        self.actions.append(action)
        self.context.acted(action)
        self.step += 1
        self.partial.allow_shortcuts(SHORTCUTS * (1 + action[-2]))
        self.partial.grow(weights, formation.cuts[self.step], formation.original)
        self._is_stale = self.step in formation.refresh_steps

    def revise(self, reward: Arrays | None, sweeps: int) -> None:
        """Revise the built graph under a reward's weights, or with None under untrained ones."""
        given, goal = self.formation.conditioning, self.formation.goal
        if goal and sweeps and len(self.partial.edges):
            network = Reward.of(reward or untrained_reward(), goal.inputs)
            self.revised = revised(self.partial.edges, given, goal, network, sweeps, self.rng)

    def examples(self, reward: Arrays | None) -> np.ndarray | None:
        """Revise briefly, and return some observed nodes' standardised inputs and some of ours."""
        if (goal := self.formation.goal) is None or self.formation.shift is not None:
            return None  # A graph that is built to other targets should differ from the observed.
        self.revise(reward, self.formation.settings.sweeps // TRAINING_SHARE)
        ours = self.revised or Chain(self.edges, self.formation.conditioning, self.rng)
        return training_examples(goal.inputs, ours.inputs, self.rng)

    def statistics(self) -> np.ndarray:
        """Those of the graph as it was built."""
        self._refresh()
        return self.partial.statistics()

    def _refresh(self) -> None:
        """Only when asked, since a sample that is just written out needs none at its end."""
        if self._is_stale:
            self.partial.refresh(self.formation.embed, "path_length" not in self.formation.unknown)
            self._is_stale = False

    def errors(self) -> dict[str, float]:
        """As `compare` gives them, but path length is an estimate."""
        real = dict(zip(STATISTICS, self.formation.reference[self.step], strict=True))
        ours = dict(zip(STATISTICS, self.statistics(), strict=True))
        if self.revised and self.formation.goal:
            real |= self.formation.goal.statistics
            ours |= self.revised.statistics()
            ours["path_length"] = self.revised.path_length(PATH_SOURCES)()
        least = 1 / self.formation.conditioning.m
        gaps = {name: float(abs(ours[name] - real[name])) for name in STATISTICS}
        errors = {name: 100 * gaps[name] / float(max(real[name], least)) for name in REPORTED}
        return errors | {"assortativity": gaps["assortativity"]}
