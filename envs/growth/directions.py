"""The latent action: for each coordinate of the state, the least change of choices that moves it.

That is the coordinate's natural policy gradient, which is its regression on the score function.
"""

import numpy as np

from graphopt.envs.growth.node_inputs import snapshot
from graphopt.envs.growth.process import Arrivals, Clone
from graphopt.envs.pooled import PooledState
from graphopt.envs.process import FEEDBACK_GAIN

TRIAL_STEPS = 640
RIDGE = 1e-3
ACTION_SCALE = 0.45
"""The deviation of the change in logits under an action of 1."""


def natural_directions(clone: Clone, state: PooledState, rng: np.random.Generator) -> np.ndarray:
    """Left alone, a clone drifts to where other directions hold. So they are found twice: the
    second time under feedback along the first."""
    still = np.zeros((len(clone.readout), state.size - 1))
    rough = _found_under(still, clone, state, TRIAL_STEPS // 2, rng)
    return _found_under(FEEDBACK_GAIN * rough, clone, state, TRIAL_STEPS, rng)


def _found_under(
    feedback: np.ndarray, clone: Clone, state: PooledState, steps: int, rng: np.random.Generator
) -> np.ndarray:
    scores, moves, choices = [], [], 0
    for _ in range(max(steps // clone.steps, 2)):
        arrivals = Arrivals(clone, rng)
        path = [state.pool(snapshot(arrivals.graph))]
        for step in range(clone.steps):
            scores.append(arrivals.grow(feedback @ state.at(path[-1], step)[:-1]))
            path.append(state.pool(snapshot(arrivals.graph)))
        moves.append(np.diff(path, axis=0) / state.tolerance)
        choices += arrivals.n + len(arrivals.edges)
    score = np.array(scores)
    surprise = (moves - np.mean(moves, axis=0)).reshape(len(score), -1)
    fisher = score.T @ score / choices
    ridge = (RIDGE * fisher.trace() / len(fisher) + 1e-6) * np.eye(len(fisher))
    gradients = np.linalg.solve(fisher + ridge, score.T @ surprise / choices)
    values, vectors = np.linalg.eigh(gradients.T @ (fisher + ridge) @ gradients)
    inverse_root = vectors / np.sqrt(values.clip(0) + RIDGE * values[-1] + 1e-18) @ vectors.T
    return ACTION_SCALE * gradients @ inverse_root
