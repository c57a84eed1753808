"""Trial episodes of a process that has just been cloned."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from graphopt.common.torch_state import one_thread
from graphopt.envs.degrees.process import DegreeEpisode, DegreeProcess
from graphopt.envs.kernel.features import COUNT
from graphopt.envs.process import Act, rollout

TRIAL_EDGES, MOST_TRIALS = 10_000, 3
MIXING_ROUNDS, NEAR_MIXING, LEAN = 4, 0.01, 4.0


def trials(
    process: DegreeProcess, act: Act | None, rng: np.random.Generator
) -> Iterator[DegreeEpisode]:
    """`act` is the pretrained policy, if there is one."""
    process = replace(process, informed=act is not None)
    for _ in range(int(np.clip(TRIAL_EDGES // process.conditioning.m, 1, MOST_TRIALS))):
        with one_thread():
            yield rollout(process, act, rng)


def without_mixing_bias(
    process: DegreeProcess, act: Act | None, rng: np.random.Generator
) -> DegreeProcess:
    """The last edges have little choice, so the earlier ones must make up for them."""
    course, spread = process.homophily
    for _ in range(MIXING_ROUNDS * bool(len(spread))):
        miss = course[-1] - np.mean([one.mixing for one in trials(process, act, rng)], axis=0)
        if abs(miss).max() < NEAR_MIXING:
            break
        ahead = process.homophily.course + np.outer(np.linspace(0, 1, len(course)), miss)
        weights = process.logit_weights.copy()
        weights[:, COUNT:] += (LEAN * miss / spread).clip(-1, 1)
        homophily = process.homophily._replace(course=ahead)
        process = replace(process, logit_weights=weights, homophily=homophily)
    return process
