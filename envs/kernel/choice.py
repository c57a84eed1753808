"""The choice model of both processes: p(x) ~ mass(x) exp(weights . features(x)).

A candidate's mass is its importance weight. Given degrees, the features are hand-made. Given
nothing, they first pass through two hidden layers.
"""

import math

import numpy as np

from graphopt.envs.kernel.bookkeeping import inlined, uniform


@inlined
def logit(features: np.ndarray, k: int, weights: np.ndarray) -> float:
    total = np.float32(0)
    for f in range(len(weights)):
        total += features[k, f] * weights[f]
    return min(max(float(total), -300.0), 300.0)


@inlined
def weigh(mass: np.ndarray, features: np.ndarray, weights: np.ndarray, count: int) -> float:
    """Multiply the first candidates' masses by the exponentials of their logits. Return the sum."""
    total = 0.0
    for k in range(count):
        mass[k] *= math.exp(logit(features, k, weights))
        total += mass[k]
    return total


@inlined
def draw(mass: np.ndarray, count: int, random: np.ndarray) -> int:
    """Return the place of one of the first candidates, drawn in proportion to its mass."""
    for k in range(1, count):
        mass[k] += mass[k - 1]
    mark, k = uniform(random) * mass[count - 1], 0
    while k < count - 1 and mass[k] <= mark:
        k += 1
    return k
