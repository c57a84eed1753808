"""Replay an expert's history, to obtain its schedule, its choices and its statistics."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from graphopt.envs.growth.arrivals import Choices, replay
from graphopt.envs.growth.candidates import STOP, new_candidates
from graphopt.envs.growth.features import COUNT
from graphopt.envs.growth.layout import MOST_NEAREST, GrowingGraph, Schedule, empty_graph
from graphopt.envs.growth.orders import History
from graphopt.envs.growth.statistics import growth_statistics


def schedule_of(histories: Sequence[History], steps: int, is_collection: bool) -> Schedule:
    """Divide the histories into `steps` steps, each with the same number of choices."""
    times, edges = [], []
    for history in histories:
        made = np.append(0, history.partners.cumsum())
        choices, n = made + np.arange(len(made)), len(history.partners)
        cuts = np.interp(np.linspace(0, choices[-1], steps + 1), choices, np.arange(n + 1))
        times.append(cuts / n)
        edges.append(np.interp(cuts, np.arange(n + 1), made) / n)
    time, per_node = np.mean(times, axis=0), np.mean(edges, axis=0)
    most = np.ones(steps, np.int64)
    for history in histories:
        partners = history.partners
        cuts = time * len(partners)
        for step, (first, last) in enumerate(pairwise(cuts)):
            most[step] = partners[int(first) : int(last) + 1].max(initial=most[step])
    # If the neighbourhood covered a small graph, nothing would be learned about distant nodes.
    nearest = np.clip(MOST_NEAREST if is_collection else n // 3, 4, MOST_NEAREST)
    edges_per_node = is_collection * per_node[-1:]
    return Schedule(
        time, np.diff(per_node) / np.diff(time), most, edges_per_node, np.array([nearest])
    )


def expert_choices(
    history: History, schedule: Schedule, draws: int, share: float, rng: np.random.Generator
) -> Choices:
    """Replay a history, and record examples for behaviour cloning.

    Args:
        history: The observed graph in order of arrival.
        schedule: The steps of an episode.
        draws: The number of candidates of each kind, as in `new_candidates`.
        share: The probability that a choice is recorded.
        rng: The source of all randomness.

    Returns:
        The recorded choices.
    """
    partial = empty_graph(history.communities, schedule, len(history.edges), rng, history.side)
    picks = _picks(history.edges, 1, len(partial.node))
    return _replay_picks(partial, picks, rng.random(len(picks)) < share, draws)


def expert_growth_statistics(
    history: History, schedule: Schedule, rng: np.random.Generator
) -> np.ndarray:
    """Return the `growth_statistics` of a history before each step and after the last."""
    partial = empty_graph(history.communities, schedule, len(history.edges), rng, history.side)
    rows = [growth_statistics(partial)]
    for first, last in pairwise(schedule.arrived(len(partial.node))):
        picks = _picks(history.edges, first, last)
        _replay_picks(partial, picks, np.zeros(len(picks), bool), draws=2)
        rows.append(growth_statistics(partial))
    return np.array(rows)


def _picks(edges: np.ndarray, first: int, last: int) -> np.ndarray:
    """List the partners of the newcomers in this range, with `STOP` after each newcomer's."""
    bounds = np.searchsorted(edges[:, 0], np.arange(first, last + 1))
    return np.insert(edges[bounds[0] : bounds[-1], 1], bounds[1:] - bounds[0], STOP)


def _replay_picks(
    graph: GrowingGraph, picks: np.ndarray, recorded: np.ndarray, draws: int
) -> Choices:
    candidates = new_candidates(draws)
    mass = np.zeros((recorded.sum(), len(candidates.nodes)), np.float32)
    features = np.zeros((*mass.shape, COUNT), np.float32)
    choices = Choices(features, mass, np.zeros(mass.shape, bool), np.zeros(len(mass), np.int64))
    replay(graph, candidates, picks, np.where(recorded, np.cumsum(recorded) - 1, -1), choices)
    return choices
