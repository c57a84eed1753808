"""The conditional logit that picks a partner: p(x) ~ mass(x) exp(weights . features(x)).

A candidate's mass is its importance weight. Given degrees, the features are used as they are. Given
nothing, they first pass through two hidden layers.
"""

import math

import numpy as np

from graphopt.envs.kernel.bookkeeping import inlined, uniform


@inlined
def logit(features: np.ndarray, k: int, weights: np.ndarray) -> float:
    """Return the dot product of row k of `features` with `weights`, clipped to 300 either way."""
    total = np.float32(0)
    for f in range(len(weights)):
        total += features[k, f] * weights[f]
    return min(max(float(total), -300.0), 300.0)


@inlined
def weigh(mass: np.ndarray, features: np.ndarray, weights: np.ndarray, count: int) -> float:
    """Multiply the first `count` masses by exp(logit), in place, and return their sum."""
    total = 0.0
    for k in range(count):
        mass[k] *= math.exp(logit(features, k, weights))
        total += mass[k]
    return total


@inlined
def draw(mass: np.ndarray, count: int, random: np.ndarray) -> int:
    """Draw an index below `count` in proportion to `mass`, which is left as a cumulative sum."""
    for k in range(1, count):
        mass[k] += mass[k - 1]
    mark, k = uniform(random) * mass[count - 1], 0
    while k < count - 1 and mass[k] <= mark:
        k += 1
    return k
