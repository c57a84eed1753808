"""Fit growth: choose the expert's order, clone its choices, and record its totals."""

from collections.abc import Sequence

import numpy as np

from graphopt.envs.growth.expert import expert_totals, schedule_of
from graphopt.envs.growth.features import COUNT
from graphopt.envs.growth.orders import Expert, experts_of
from graphopt.envs.growth.process import (
    Arrivals,
    Clone,
    community_profile,
    side_profile,
)
from graphopt.envs.process import MOST_STEPS, even_cuts
from graphopt.graph_data.graph import Graph
from graphopt.graph_data.metrics.statistics import statistics
from graphopt.processes.settings import FitSettings
from graphopt.rllib_models.choice_network import clone_choices

QUANTILES = 33
SMALL_GRAPH, SMALL_DRAWS, DRAWS = 70, 20, 10
"""With that many draws, every node of a small graph is a candidate."""
TRIAL_UPDATES, SHELL_MISS, SHELL_LOSS = 500, 0.13, 0.6
TRAJECTORY_NODES, FEWEST_TRAJECTORIES, MOST_TRAJECTORIES = 10_000, 3, 64
COMPARED = ("edges", "triangles", "largest_component", "max_degree", "four_cycles", "path_length")


def chosen_experts(
    graphs: Sequence[Graph], settings: FitSettings, rng: np.random.Generator
) -> list[Expert]:
    """Nodes arrive by degree, unless shells are far easier to predict and grow as they should.
    With time, their order is known.

    Likelihood alone would not do: it prefers shells even where growth in that order runs away.
    """
    if graphs[0].is_timed:
        return experts_of(graphs, "time", rng)
    by_degree, by_shell = (experts_of(graphs, order, rng) for order in ("degree", "shell"))
    updates = min(TRIAL_UPDATES, settings.cloning_updates or TRIAL_UPDATES)
    trial, loss = cloned(by_shell, updates, rng)
    if _miss(trial, by_shell, rng) > SHELL_MISS:
        return by_degree
    return by_shell if loss < SHELL_LOSS * cloned(by_degree, updates, rng)[1] else by_degree


def _some(experts: Sequence[Expert], rng: np.random.Generator) -> list[Expert]:
    """Enough of them, or of copies of the one, for steady means."""
    count = TRAJECTORY_NODES // int(np.mean([one.graph.n for one in experts]))
    count = int(np.clip(count, FEWEST_TRAJECTORIES, MOST_TRAJECTORIES))
    return [experts[i] for i in np.resize(rng.permutation(len(experts)), count).tolist()]


def cloned(
    experts: Sequence[Expert], updates: int, rng: np.random.Generator
) -> tuple[Clone, float]:
    """Return the clone, and its loss."""
    histories = sorted((one.history(rng) for one in experts), key=lambda h: h.communities.sum())
    typical = [histories[i] for i in even_cuts(len(histories) - 1, QUANTILES - 1)]
    sizes = np.array([one.communities.sum() for one in typical])
    draws = SMALL_DRAWS if np.median(sizes) <= SMALL_GRAPH else DRAWS
    steps = max(2, min(MOST_STEPS, int(np.median(sizes)) // 4))
    partners = np.concatenate([one.partners for one in histories])
    schedule = schedule_of(
        [one.history(rng) for one in _some(experts, rng)], steps, len(experts) > 1
    )
    network, loss = clone_choices(experts, schedule, draws, updates, rng)
    clone = Clone(
        *network.compiled(),
        sizes=sizes,
        profiles=np.array([community_profile(one.communities) for one in typical], np.float32),
        schedule=schedule,
        edges_per_node=float(partners.mean()),
        draws=draws,
        sides=side_profile(np.asarray(histories[0].side))
        if experts[0].graph.is_bipartite
        else None,
    )
    return clone, loss


def _miss(clone: Clone, experts: Sequence[Expert], rng: np.random.Generator) -> float:
    """How far samples end from the graphs, as a mean log ratio of statistics."""

    def logs(measured: Sequence[Graph]) -> np.ndarray:
        rows = [statistics(graph) if graph.m else dict.fromkeys(COMPARED, 0) for graph in measured]
        return np.log1p([[row[name] for name in COMPARED] for row in rows]).mean(axis=0)

    real = [one.graph for one in _some(experts, rng)]
    samples = [Arrivals(clone.with_nodes(g.n), rng) for g in real]
    for one in samples:
        for _ in range(clone.steps):
            one.grow(np.zeros(COUNT))
    grown = [Graph.numbered(one.n, one.edges) for one in samples]
    return float(abs(logs(grown) - logs(real)).mean())


def expert_course(
    clone: Clone, experts: Sequence[Expert], rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return the expert's mean totals at each step, and their deviation at the end."""
    courses = [expert_totals(one.history(rng), clone.schedule, rng) for one in _some(experts, rng)]
    return np.mean(courses, axis=0), np.std(courses, axis=0)[-1]
