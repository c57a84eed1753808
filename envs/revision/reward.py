"""The reward of a node's neighbourhood, in NumPy for revision. `irl_service` trains its weights."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from graphopt.common.arrays import Arrays
from graphopt.envs.revision.layout import FEATURES, HIDDEN, INPUTS

LEAST_SPREAD = 0.05
BLOCK_ROWS = 2**14
TRAINING_SHARE, EXAMPLES = 8, 512
"""Training episodes divide their sweeps by the first, and give inverse RL `EXAMPLES` nodes."""


def untrained_reward(seed: int = 0) -> Arrays:
    """Return a random first `layer`, with the bias as its last row, and a `last` one of zeros."""
    layer = np.random.default_rng(seed).standard_normal((INPUTS + 1, HIDDEN), np.float32)
    layer[:-1] /= np.sqrt(INPUTS)  # So that a hidden unit is seldom saturated.
    return {"layer": layer, "last": np.zeros(FEATURES, np.float32)}


@dataclass(frozen=True, eq=False)
class Reward:
    """A network with one hidden layer, whose inputs are standardised over the observed nodes.

    A node's features are its inputs and its hidden units. Its reward is their dot product with
    `last`.
    """

    arrays: Arrays
    centre: np.ndarray  # Each input's mean over the observed nodes.
    spread: np.ndarray  # Each input's standard deviation over them, plus `LEAST_SPREAD`.
    expected: np.ndarray  # The mean of their features.

    @classmethod
    def of(cls, arrays: Arrays, observed: np.ndarray) -> "Reward":
        """Standardise the network with weights `arrays` on the `observed` nodes' inputs."""
        centre = observed.mean(axis=0, dtype=float)
        spread = observed.std(axis=0, dtype=float) + LEAST_SPREAD
        scaled = cls(arrays, centre, spread, np.zeros(FEATURES))
        return replace(scaled, expected=scaled.pooled(observed))

    @cached_property
    def layer(self) -> np.ndarray:
        """The first layer, for inputs that are not standardised."""
        weights = self.arrays["layer"][:-1] / self.spread[:, None]
        return np.vstack([weights, self.arrays["layer"][-1] - self.centre @ weights])

    @cached_property
    def last(self) -> np.ndarray:
        """The last layer, for inputs that are not standardised."""
        return self.arrays["last"] / np.append(self.spread, np.ones(HIDDEN))

    def standardised(self, inputs: np.ndarray) -> np.ndarray:
        """Return inputs in the units in which the network is trained."""
        return ((inputs - self.centre) / self.spread).astype(np.float32)

    def features(self, inputs: np.ndarray) -> np.ndarray:
        """Return each node's inputs followed by its hidden units."""
        hidden = inputs @ self.layer[:-1] + self.layer[-1]
        return np.hstack([inputs, hidden / (1 + abs(hidden))])

    def pooled(self, inputs: np.ndarray) -> np.ndarray:
        """Return the mean of the nodes' features."""
        blocks = np.split(inputs, range(BLOCK_ROWS, len(inputs), BLOCK_ROWS))
        return np.sum([self.features(one).sum(axis=0) for one in blocks], axis=0) / len(inputs)

    def of_nodes(self, inputs: np.ndarray) -> np.ndarray:
        """Return each node's reward. Its mean over the observed nodes is 0."""
        return (self.features(inputs) - self.expected) @ self.last

    def of_graph(self, inputs: np.ndarray, observed: np.ndarray) -> float:
        """Return the mean node reward, minus the squared error in the mean node features."""
        difference = self.pooled(inputs) - self.expected
        spread = self.features(observed).std(axis=0) + LEAST_SPREAD
        return float(difference @ self.last - np.square(difference / spread).sum())


def training_examples(
    observed: np.ndarray, sampled: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Draw rows from the inputs of the observed nodes and of a sample's, for inverse RL.

    Returns:
        The rows, standardised over the observed nodes, shape (2, `EXAMPLES`, inputs).
    """
    rows = np.array([rng.choice(inputs, EXAMPLES) for inputs in (observed, sampled)])
    return Reward.of(untrained_reward(), observed).standardised(rows)
