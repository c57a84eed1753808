"""Move a clone towards the expert by the natural policy gradient of each coordinate of the state.

That gradient is the coordinate's regression on the score function. It gives the latent action its
directions, and each step an offset that makes the step end, on average, where the expert's did.
"""

from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from graphopt.envs.growth.process import Clone, GrowthProcess
from graphopt.envs.process import FEEDBACK_GAIN, final_distance

ALL_CHOICES, FEWEST_ROUNDS, MOST_ROUNDS = 600_000, 7, 40
ROUND_NODES, FEWEST_EPISODES, MOST_EPISODES, COLLECTION_EPISODES = 8000, 4, 8, 64
REMEMBERED_ROUNDS = 5
FIRST_RATE, LAST_RATE = 0.45, 0.1
"""The share of a round's drift that goes into the offsets."""
SETBACK = 1.6
"""A round that ends this many times as far off as the best is taken back."""
RIDGE = 0.02
"""With less, the directions lean on choices so rare that their effects are unknown."""
REACH = 3.0
"""The gap, in tolerances, that an action of 1 closes in one step, if that is easy."""
BOLDEST, LONGEST_STEP = 0.1, 600
"""A gap of one tolerance changes logits by at most this deviation: less past that many choices."""


class Trial(NamedTuple):
    """An episode under feedback, by step."""

    states: np.ndarray
    actions: np.ndarray
    scores: np.ndarray


def matched(process: GrowthProcess, rng: np.random.Generator) -> GrowthProcess:
    """Find the directions and the offsets together: a clone drifts to where others hold."""
    choices = int(process.clone.sizes.mean()) * (1 + process.clone.edges_per_node)
    episodes, rates = _rounds(process.clone, choices)
    scores: deque[np.ndarray] = deque(maxlen=REMEMBERED_ROUNDS * episodes)
    surprises, best, nearest = scores.copy(), process, np.inf
    for number, rate in enumerate(rates):
        trials = (_trial(process, rng) for _ in range(episodes))
        states, actions, score = map(np.array, zip(*trials, strict=True))
        moves = np.diff(np.sinh(states[..., :-1]), axis=1)
        scores.extend(score)
        surprises.extend(moves - moves.mean(axis=0))
        if (distance := final_distance(process, states[:, -1])) < nearest:
            best, nearest = process, distance
        if distance > SETBACK * nearest:
            process = best
        elif number:  # One round is too little for a regression.
            effects, undoing = _regression(scores, surprises, choices / process.steps)
            steered = actions.mean(axis=0) @ process.directions.T @ effects
            drift = np.arcsinh(moves).mean(axis=0) - steered
            offsets = process.offsets - rate * drift @ undoing.T
            process = replace(process, directions=REACH * undoing, offsets=offsets)
    return process


def _rounds(clone: Clone, choices: float) -> tuple[int, list[float]]:
    """The episodes in a round, and each round's rate. The first two only find the directions."""
    most = COLLECTION_EPISODES if clone.schedule.pace.any() else MOST_EPISODES
    episodes = int(np.clip(ROUND_NODES // int(clone.sizes.mean()), FEWEST_EPISODES, most))
    rounds = int(np.clip(ALL_CHOICES / (episodes * choices), FEWEST_ROUNDS, MOST_ROUNDS))
    return episodes, [0, 0, *np.linspace(FIRST_RATE, LAST_RATE, rounds)]


def _trial(process: GrowthProcess, rng: np.random.Generator) -> Trial:
    episode = process.episode(rng)
    states, actions, scores = [episode.observe()], [], []
    for step in range(process.steps):
        actions.append(np.tanh(FEEDBACK_GAIN * states[-1][:-1]))
        scores.append(episode.grow(process.correction(step, actions[-1])))
        states.append(episode.observe())
    return Trial(np.array(states), np.array(actions), np.array(scores))


def _regression(
    scores: Sequence[np.ndarray], surprises: Sequence[np.ndarray], choices: float
) -> tuple[np.ndarray, np.ndarray]:
    """How a change to the readout moves the gaps in a step of that many choices, and the least
    change that moves one gap alone. That is damped, so a gap that cannot close does little harm."""
    score, surprise = np.vstack(scores), np.vstack(surprises)
    effects, fisher = score.T @ surprise / len(score), score.T @ score / len(score)
    fisher += (RIDGE * fisher.trace() / len(fisher) + 1e-6) * np.eye(len(fisher))
    gradients = np.linalg.solve(fisher, effects)
    damping = np.eye(effects.shape[1]) / (4 * BOLDEST**2 * min(choices, LONGEST_STEP))
    return effects, gradients @ np.linalg.inv(effects.T @ gradients + damping)
