"""The latent action: for each coordinate of the state, the least change of choices that moves it.

That is the coordinate's natural policy gradient, which is its regression on the score function.
"""

import numpy as np

from graphopt.envs.growth.node_inputs import snapshot
from graphopt.envs.growth.process import Arrivals, Clone
from graphopt.envs.pooled import PooledState

TRIAL_STEPS = 768
RIDGE = 1e-3
ACTION_SCALE = 0.45
"""The deviation of the change in logits under an action of 1."""


def natural_directions(clone: Clone, state: PooledState, rng: np.random.Generator) -> np.ndarray:
    scores, moves, choices = [], [], 0
    for _ in range(TRIAL_STEPS // clone.steps):
        arrivals = Arrivals(clone, rng)
        path = [state.pool(snapshot(arrivals.graph))]
        for _ in range(clone.steps):
            scores.append(arrivals.grow())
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
