"""Fit growth: choose the expert's order, clone its choices, and find how to steer the clone."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from graphopt.common.arrays import Arrays, join
from graphopt.envs.growth.expert import expert_trajectory, schedule_of
from graphopt.envs.growth.moment_matching import matched
from graphopt.envs.growth.node_inputs import snapshot
from graphopt.envs.growth.orders import Expert, experts_of
from graphopt.envs.growth.process import (
    Arrivals,
    Clone,
    GrowthProcess,
    community_profile,
    side_profile,
)
from graphopt.envs.pooled import Snapshot
from graphopt.envs.process import MOST_STEPS, even_cuts
from graphopt.graph_data.graph import Graph
from graphopt.graph_data.metrics.statistics import statistics
from graphopt.irl_service.neighbourhoods import (
    MOST_GRAPHS,
    Trajectories,
    fit_neighbourhood_network,
    fit_state,
    stored_state,
)
from graphopt.processes.settings import FitSettings
from graphopt.rllib_models.choice_network import clone_choices

QUANTILES = 33
STEERING = ("directions", "offsets", "observed")
COLLECTION_REACH = 0.25
"""A collection's samples should differ, so its actions pull them less towards the mean."""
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
            one.grow()
    grown = [Graph.numbered(one.n, one.edges) for one in samples]
    return float(abs(logs(grown) - logs(real)).mean())


def _expert_trajectories(
    clone: Clone, experts: Sequence[Expert], rng: np.random.Generator
) -> tuple[Trajectories, np.ndarray]:
    """Return them, and the mean of their `reported` values."""
    histories = [one.history(rng) for one in _some(experts, rng)]
    observed, finals = zip(
        *(expert_trajectory(h, clone.schedule, rng) for h in histories), strict=True
    )
    return observed, np.mean(finals, axis=0)


def _cloned_trajectory(clone: Clone, rng: np.random.Generator) -> list[Snapshot]:
    arrivals = Arrivals(clone, rng)
    snapshots = [snapshot(arrivals.graph)]
    for _ in range(clone.steps):
        arrivals.grow()
        snapshots.append(snapshot(arrivals.graph))
    return snapshots


def encoder_lesson(
    graph: Graph, settings: FitSettings, rng: np.random.Generator
) -> tuple[Trajectories, Trajectories]:
    """The expert's trajectories and a brief clone's, for a GNN that many graphs share."""
    experts = experts_of([graph], "degree", rng)
    updates = min(TRIAL_UPDATES, settings.cloning_updates or TRIAL_UPDATES)
    clone = cloned(experts, updates, rng)[0]
    observed = _expert_trajectories(clone, experts, rng)[0][: 2 * MOST_GRAPHS]
    return observed, [_cloned_trajectory(clone, rng) for _ in observed]


def steering(
    clone: Clone,
    experts: Sequence[Expert],
    settings: FitSettings,
    encoder: Arrays | None,
    rng: np.random.Generator,
) -> Arrays:
    """The state, from a GNN that tells the expert from the clone, and the action that moves it."""
    observed, finals = _expert_trajectories(clone, experts, rng)
    if encoder is None:
        lesson = observed, [_cloned_trajectory(clone, rng) for _ in observed]
        encoder = fit_neighbourhood_network([lesson], settings.encoder_updates)
    state = fit_state(observed, encoder)
    process = matched(GrowthProcess.unsteered(clone, stored_state(state), finals), rng)
    if len(experts) > 1:
        process = replace(process, directions=COLLECTION_REACH * process.directions)
    return join(state=state) | {name: getattr(process, name) for name in STEERING}
