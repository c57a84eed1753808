"""Fit growth: choose an arrival order, clone the expert's choices, and record its statistics."""

from collections.abc import Sequence

import numpy as np

from graphopt.envs.growth.expert import expert_growth_statistics, schedule_of
from graphopt.envs.growth.features import COUNT
from graphopt.envs.growth.orders import Expert, experts_of
from graphopt.envs.growth.process import (
    Arrivals,
    ClonedGrowth,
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
"""With `SMALL_DRAWS` draws, every node of a graph up to `SMALL_GRAPH` nodes is a candidate."""
TRIAL_UPDATES, SHELL_ERROR, SHELL_LOSS = 500, 0.13, 0.6
TRAJECTORY_NODES, FEWEST_TRAJECTORIES, MOST_TRAJECTORIES = 10_000, 3, 64
COMPARED = ("edges", "triangles", "largest_component", "max_degree", "four_cycles", "path_length")


def choose_experts(
    graphs: Sequence[Graph], settings: FitSettings, rng: np.random.Generator
) -> list[Expert]:
    """Choose the order in which nodes arrive, and return an expert for each graph.

    A temporal graph uses its true order. Otherwise nodes arrive by degree, unless a short trial
    shows that shells are far easier to predict and give accurate samples. Likelihood alone would
    not do, since it prefers shells even where growth in that order diverges.
    """
    if graphs[0].is_timed:
        return experts_of(graphs, "time", rng)
    by_degree, by_shell = (experts_of(graphs, order, rng) for order in ("degree", "shell"))
    updates = min(TRIAL_UPDATES, settings.cloning_updates or TRIAL_UPDATES)
    trial, loss = clone_experts(by_shell, updates, rng)
    if _sample_error(trial, by_shell, rng) > SHELL_ERROR:
        return by_degree
    return by_shell if loss < SHELL_LOSS * clone_experts(by_degree, updates, rng)[1] else by_degree


def _some_experts(experts: Sequence[Expert], rng: np.random.Generator) -> list[Expert]:
    """Pick enough experts for stable means, repeating them if there are too few."""
    count = TRAJECTORY_NODES // int(np.mean([one.graph.n for one in experts]))
    count = int(np.clip(count, FEWEST_TRAJECTORIES, MOST_TRAJECTORIES))
    return [experts[i] for i in np.resize(rng.permutation(len(experts)), count).tolist()]


def clone_experts(
    experts: Sequence[Expert], updates: int, rng: np.random.Generator
) -> tuple[ClonedGrowth, float]:
    """Train the choice network on the experts, and return the cloned model and its loss."""
    histories = sorted((one.history(rng) for one in experts), key=lambda h: h.communities.sum())
    typical = [histories[i] for i in even_cuts(len(histories) - 1, QUANTILES - 1)]
    sizes = np.array([one.communities.sum() for one in typical])
    draws = SMALL_DRAWS if np.median(sizes) <= SMALL_GRAPH else DRAWS
    steps = max(2, min(MOST_STEPS, int(np.median(sizes)) // 4))
    partners = np.concatenate([one.partners for one in histories])
    schedule = schedule_of(
        [one.history(rng) for one in _some_experts(experts, rng)], steps, len(experts) > 1
    )
    network, loss = clone_choices(experts, schedule, draws, updates, rng)
    clone = ClonedGrowth(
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


def _sample_error(
    clone: ClonedGrowth, experts: Sequence[Expert], rng: np.random.Generator
) -> float:
    """Grow samples, and return their mean absolute log ratio to the graphs' statistics."""

    def logs(graphs: Sequence[Graph]) -> np.ndarray:
        rows = [statistics(graph) if graph.m else dict.fromkeys(COMPARED, 0) for graph in graphs]
        return np.log1p([[row[name] for name in COMPARED] for row in rows]).mean(axis=0)

    real = [one.graph for one in _some_experts(experts, rng)]
    samples = [Arrivals(clone.with_nodes(g.n), rng) for g in real]
    for one in samples:
        for _ in range(clone.steps):
            one.grow(np.zeros(COUNT))
    grown = [Graph.numbered(one.n, one.edges) for one in samples]
    return float(abs(logs(grown) - logs(real)).mean())


def expert_reference(
    clone: ClonedGrowth, experts: Sequence[Expert], rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return the experts' mean statistics at each step, and the standard deviation at the end."""
    trajectories = [
        expert_growth_statistics(one.history(rng), clone.schedule, rng)
        for one in _some_experts(experts, rng)
    ]
    return np.mean(trajectories, axis=0), np.std(trajectories, axis=0)[-1]
