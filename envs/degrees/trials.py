"""Trial episodes of a process that has just been cloned."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from graphopt.common.torch_state import one_thread
from graphopt.envs.degrees.process import DegreeEpisode, DegreeProcess
from graphopt.envs.kernel.conditioning import Conditioning
from graphopt.envs.kernel.features import COUNT, Feature
from graphopt.envs.kernel.partial_graph import STATISTICS
from graphopt.envs.process import Act, rollout
from graphopt.graph_data.graph import Graph

TRIAL_EDGES, MOST_TRIALS = 10_000, 3
ROUNDS, NEAR_MIXING, LEAN = 4, 0.01, 4.0
CYCLES, NEAR_CYCLES = STATISTICS.index("four_cycles"), 0.05
FIRST_SLOPE, SLOPES = 1.0, (0.15, 4.0)
SMALLEST_CELL, MOST_CELLS = 8, 200


def trials(
    process: DegreeProcess, act: Act | None, rng: np.random.Generator
) -> Iterator[DegreeEpisode]:
    """`act` is the pretrained policy, if there is one."""
    process = replace(process, informed=act is not None)
    for _ in range(int(np.clip(TRIAL_EDGES // process.conditioning.m, 1, MOST_TRIALS))):
        with one_thread():
            yield rollout(process, act, rng)


def without_cycle_bias(
    process: DegreeProcess, act: Act | None, rng: np.random.Generator
) -> DegreeProcess:
    """Where 4-cycles do the work of triangles, an action reaches too little to keep them.

    Their logit weights are shifted by the secant method.
    """
    wanted, least = process.reference[-1, CYCLES], 10 / process.conditioning.m
    shift, slope, tried = 0.0, FIRST_SLOPE, list[tuple[float, float, DegreeProcess]]()
    for _ in range(ROUNDS):
        weights = process.logit_weights.copy()
        weights[:, Feature.THREE_PATHS] += shift
        shifted = replace(process, logit_weights=weights)
        reached = np.mean([one.statistics()[CYCLES] for one in trials(shifted, act, rng)])
        miss = float(np.log((reached + least) / (wanted + least)))
        if tried:
            slope = np.clip((miss - tried[-1][0]) / (shift - tried[-1][1]), *SLOPES)
        tried.append((miss, shift, shifted))
        if abs(miss) < NEAR_CYCLES:
            break
        shift -= miss / slope
    return min(tried, key=lambda one: abs(one[0]))[2]


def without_mixing_bias(
    process: DegreeProcess, act: Act | None, rng: np.random.Generator
) -> tuple[DegreeProcess, np.ndarray]:
    """The last edges have little choice, so the earlier ones must make up for them.

    Also return each attribute's miss in the last trial.
    """
    course, spread = process.homophily
    miss = np.zeros(len(spread))
    for _ in range(ROUNDS * bool(len(spread))):
        miss = course[-1] - np.mean([one.mixing for one in trials(process, act, rng)], axis=0)
        if abs(miss).max() < NEAR_MIXING:
            break
        ahead = process.homophily.course + np.outer(np.linspace(0, 1, len(course)), miss)
        weights = process.logit_weights.copy()
        weights[:, COUNT:] += (LEAN * miss / spread).clip(-1, 1)
        homophily = process.homophily._replace(course=ahead)
        process = replace(process, logit_weights=weights, homophily=homophily)
    return process, miss


def by_category(graph: Graph, given: Conditioning, miss: np.ndarray) -> Conditioning | None:
    """Split the groups by a category that is too rare among the candidates to be kept otherwise."""
    if not given.categories or miss[: given.categories].max() < 2 * NEAR_MIXING:
        return None
    cells = np.stack([given.group, given.attributes[:, miss[: given.categories].argmax()]], axis=1)
    _, cell, sizes = np.unique(cells, axis=0, return_inverse=True, return_counts=True)
    is_large = sizes >= max(SMALLEST_CELL, np.sort(sizes)[-MOST_CELLS:][0] + 1)
    cells[~is_large[cell.ravel()], 1] = -1
    return given.regrouped(graph, np.unique(cells, axis=0, return_inverse=True)[1].ravel())
