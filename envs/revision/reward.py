"""The reward of a node's surroundings, as revision reads it. `irl_service` trains its weights."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from graphopt.common.arrays import Arrays
from graphopt.envs.revision.layout import FEATURES, HIDDEN, INPUTS

LEAST_SPREAD = 0.05
BLOCK_ROWS = 2**14


def untrained_reward(seed: int = 0) -> Arrays:
    """Return a random first `layer`, with the bias as its last row, and a `last` one of zeros."""
    layer = np.random.default_rng(seed).standard_normal((INPUTS + 1, HIDDEN), np.float32)
    return {"layer": layer, "last": np.zeros(FEATURES, np.float32)}


@dataclass(frozen=True, eq=False)
class Reward:
    """A network with one hidden layer, on inputs that are standardised over the observed nodes.

    A node's features are its inputs and that layer. Its reward is their product with `last`.
    """

    arrays: Arrays
    observed: np.ndarray
    """The inputs of the observed graph's nodes."""

    @cached_property
    def centre(self) -> np.ndarray:
        return self.observed.mean(axis=0, dtype=float)

    @cached_property
    def spread(self) -> np.ndarray:
        return self.observed.std(axis=0, dtype=float) + LEAST_SPREAD

    @cached_property
    def layer(self) -> np.ndarray:
        """The first layer, for inputs that are not standardised."""
        weights = self.arrays["layer"][:-1] / self.spread[:, None]
        return np.vstack([weights, self.arrays["layer"][-1] - self.centre @ weights])

    @cached_property
    def last(self) -> np.ndarray:
        """The last layer, likewise."""
        return self.arrays["last"] / np.append(self.spread, np.ones(HIDDEN))

    def standardised(self, inputs: np.ndarray) -> np.ndarray:
        return ((inputs - self.centre) / self.spread).astype(np.float32)

    def features(self, inputs: np.ndarray) -> np.ndarray:
        hidden = inputs @ self.layer[:-1] + self.layer[-1]
        return np.hstack([inputs, hidden / (1 + abs(hidden))])

    def pooled(self, inputs: np.ndarray) -> np.ndarray:
        """Return the mean of the nodes' features."""
        blocks = np.split(inputs, range(BLOCK_ROWS, len(inputs), BLOCK_ROWS))
        return np.sum([self.features(one).sum(axis=0) for one in blocks], axis=0) / len(inputs)

    def of_nodes(self, inputs: np.ndarray) -> np.ndarray:
        """Return each node's reward. Its mean over the observed nodes is 0."""
        return (self.features(inputs) - self.pooled(self.observed)) @ self.last

    def of_graph(self, inputs: np.ndarray) -> float:
        """Return the nodes' mean reward, less the squared gap to the observed mean features."""
        gap = self.pooled(inputs) - self.pooled(self.observed)
        spread = self.features(self.observed).std(axis=0) + LEAST_SPREAD
        return float(gap @ self.last - np.square(gap / spread).sum())
