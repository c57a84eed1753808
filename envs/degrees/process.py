"""The default process: many edges a step, drawn by logit weights that the action corrects."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from graphopt.envs.degrees.settings import DegreeSettings
from graphopt.envs.kernel.conditioning import Conditioning
from graphopt.envs.kernel.features import Feature
from graphopt.envs.kernel.layout import NO_ORIGINAL, Original
from graphopt.envs.kernel.partial_graph import (
    NODE_INPUTS,
    POOLED,
    STATISTICS,
    Embed,
    Embedding,
    PartialGraph,
)
from graphopt.envs.process import even_cuts, standardise
from graphopt.envs.view import View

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
VIEW_DEGREE, VIEW_WIDTH = 8, 16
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
    unknown: tuple[str, ...] = ()
    """Statistics with no target, which the state shows as met."""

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
        return self.settings.refresh_steps(self.steps)

    @cached_property
    def reference(self) -> np.ndarray:
        return self.experts.mean(axis=0)

    @cached_property
    def tolerance(self) -> np.ndarray:
        """Wider where the expert's own orderings differ, as components do half way through."""
        usual = tolerances(self.reference[-1], self.conditioning.m)
        usual[np.isin(STATISTICS, self.unknown)] = np.inf
        return np.maximum(usual, 2 * self.experts.std(axis=0))

    @cached_property
    def first_embedding(self) -> Embedding:
        """The encoder's view of the nodes before any edge, which is the same in every episode."""
        empty = PartialGraph(self.conditioning, np.random.default_rng(0), draws=1)
        return self.embed(empty.node_inputs(), empty.edges)

    @property
    def view(self) -> View | None:
        nodes = min(self.settings.subgraph_nodes, self.conditioning.n)
        return View(nodes, VIEW_DEGREE * nodes // 2, NODE_INPUTS, VIEW_WIDTH) if nodes else None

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
            formation.settings.draws_for(formation.conditioning.n),
            formation.embedded_features,
        )
        # Copies, because read-only arrays from the object store would compile the kernel again.
        self.partial.embedding = Embedding(*map(np.copy, formation.first_embedding))
        self.step = 0
        self.actions: list[np.ndarray] = []

    @property
    def edges(self) -> np.ndarray:
        return self.partial.edges

    def observe(self) -> np.ndarray:
        state, view = (
            self.formation.state(self.partial.statistics(), self.step),
            self.formation.view,
        )
        if view is None:
            return state
        return np.concatenate([state, view.pack(self.partial.node_inputs(), self.edges)])

    def advance(self, action: np.ndarray) -> None:
        formation, weights = self.formation, self.formation.weights(self.step, action)
        self.actions.append(action)
        self.step += 1
        self.partial.allow_shortcuts(SHORTCUTS * (1 + action[-2]))
        self.partial.grow(weights, formation.cuts[self.step], formation.original)
        if self.step in formation.refresh_steps:
            self.partial.refresh(formation.embed)

    def errors(self) -> dict[str, float]:
        """In % of the expert's value; assortativity in hundredths. Path length is an estimate."""
        real = dict(zip(STATISTICS, self.formation.reference[self.step], strict=True))
        ours = dict(zip(STATISTICS, self.partial.statistics(), strict=True))
        least = 1 / self.formation.conditioning.m
        errors = {name: abs(ours[name] - real[name]) / max(real[name], least) for name in REPORTED}
        errors["assortativity"] = abs(ours["assortativity"] - real["assortativity"])
        return {name: 100 * float(error) for name, error in errors.items()}
