"""An expert's history, replayed: its schedule, its choices and its partial graphs."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from graphopt.envs.growth.arrivals import Choices, replay
from graphopt.envs.growth.candidates import STOP, new_candidates
from graphopt.envs.growth.features import COUNT
from graphopt.envs.growth.layout import BALL_SIZE, Growing, Schedule, empty_graph
from graphopt.envs.growth.orders import History
from graphopt.envs.growth.totals import totals


def schedule_of(histories: Sequence[History], steps: int, is_collection: bool) -> Schedule:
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
    # Were all of a small graph in the ball, nothing would be learned of the nodes outside it.
    ball = np.clip(BALL_SIZE if is_collection else n // 3, 4, BALL_SIZE)
    pace = is_collection * per_node[-1:]
    return Schedule(time, np.diff(per_node) / np.diff(time), most, pace, np.array([ball]))


def expert_choices(
    history: History, schedule: Schedule, draws: int, share: float, rng: np.random.Generator
) -> Choices:
    """Replay a history, and record a `share` of its choices."""
    partial = empty_graph(history.communities, schedule, len(history.edges), rng, history.side)
    picks = _picks(history.edges, 1, len(partial.node))
    return _replayed(partial, picks, rng.random(len(picks)) < share, draws)


def expert_totals(history: History, schedule: Schedule, rng: np.random.Generator) -> np.ndarray:
    """The `totals` before each step and after the last."""
    partial = empty_graph(history.communities, schedule, len(history.edges), rng, history.side)
    rows = [totals(partial)]
    for first, last in pairwise(schedule.arrived(len(partial.node))):
        picks = _picks(history.edges, first, last)
        _replayed(partial, picks, np.zeros(len(picks), bool), draws=2)
        rows.append(totals(partial))
    return np.array(rows)


def _picks(edges: np.ndarray, first: int, last: int) -> np.ndarray:
    """The partners of the newcomers in this range, with `STOP` after each one's."""
    bounds = np.searchsorted(edges[:, 0], np.arange(first, last + 1))
    return np.insert(edges[bounds[0] : bounds[-1], 1], bounds[1:] - bounds[0], STOP)


def _replayed(graph: Growing, picks: np.ndarray, watched: np.ndarray, draws: int) -> Choices:
    candidates = new_candidates(draws)
    mass = np.zeros((watched.sum(), len(candidates.nodes)), np.float32)
    features = np.zeros((*mass.shape, COUNT), np.float32)
    choices = Choices(features, mass, np.zeros(mass.shape, bool), np.zeros(len(mass), np.int64))
    replay(graph, candidates, picks, np.where(watched, np.cumsum(watched) - 1, -1), choices)
    return choices
