"""The interface that SAC and inverse RL need from any formation process.

An episode builds one graph. The expert is the observed graph, replayed in an order that the process
could have chosen. A state says how far the partial graph's statistics are from the expert's at the
same step, and an action corrects the behaviour that was cloned from the expert.
"""

from collections.abc import Callable
from typing import Any, Protocol, TypeVar, runtime_checkable

import numpy as np

from graphopt.common.arrays import Arrays

Act = Callable[[np.ndarray], np.ndarray]
"""A policy, which maps an observation to an action with entries in [-1, 1]."""
MOST_STEPS = 32
"""The most steps in an episode, for processes that add many edges in a step."""


class Episode(Protocol):
    """One graph being formed."""

    def observe(self) -> np.ndarray:
        """Return the state as float32, followed by the context or the subgraph, if any."""

    def advance(self, action: np.ndarray) -> bool | None:
        """Apply one action. Return True to end the episode before its last step."""

    def errors(self) -> dict[str, float]:
        """Return each statistic's error against the observed graph, in % (assortativity as is)."""


E_co = TypeVar("E_co", bound=Episode, covariant=True)


class Process(Protocol[E_co]):
    """A source of episodes and of expert trajectories. It must be picklable, to reach runners."""

    @property
    def steps(self) -> int:
        """The most steps in an episode."""

    @property
    def state_size(self) -> int:
        """The length of a state, whose last entry is the time."""

    @property
    def action_size(self) -> int:
        """The length of an action."""

    def episode(self, rng: np.random.Generator) -> E_co:
        """Start an episode that takes all its randomness from `rng`."""

    def expert_states(self) -> np.ndarray:
        """Return the expert's states, shape (trajectories, steps + 1, state_size)."""


@runtime_checkable
class Adaptive(Protocol):
    """A process whose state depends on the encoder that SAC is training."""

    def with_encoder(self, embed: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> Any:
        """Return a copy that gets its node embeddings from `embed(node_inputs, edges)`."""


@runtime_checkable
class Revisable(Protocol):
    """An episode whose graph is revised under the reward once it is built."""

    def examples(self, reward: Arrays | None) -> np.ndarray | None:
        """Revise under these weights, and return examples for inverse RL, or None.

        The examples are the reward's inputs for observed nodes and then for the sample's nodes,
        shape (2, nodes, inputs).
        """


def rollout(process: Process[E_co], act: Act | None, rng: np.random.Generator) -> E_co:
    """Run one episode to its end.

    Args:
        process: The formation process.
        act: The policy. With None, every action is zero, which gives the cloned behaviour.
        rng: The source of all randomness.

    Returns:
        The finished episode. Its graph has not been revised.
    """
    episode = process.episode(rng)
    for _ in range(process.steps):
        if episode.advance(act(episode.observe()) if act else np.zeros(process.action_size)):
            break
    return episode


def standardise(
    statistics: np.ndarray, reference: np.ndarray, tolerance: np.ndarray, time: np.ndarray | float
) -> np.ndarray:
    """Return a state: arcsinh((statistics - reference) / tolerance), followed by the time."""
    differences = np.arcsinh((statistics - reference) / tolerance)
    clock = np.broadcast_to(np.asarray(time)[..., None], (*differences.shape[:-1], 1))
    return np.concatenate([differences, clock], axis=-1, dtype=np.float32)


def final_distance(process: Process, ends: np.ndarray) -> float:
    """Measure how far some episodes end from the expert.

    Args:
        process: The process that ran them.
        ends: Their last states, shape (episodes, state_size).

    Returns:
        The squared bias plus the squared difference from the expert's standard deviation, averaged
        over the statistics. Samples of a collection may thus vary as much as its graphs do.
    """
    differences, experts = ends[:, :-1], process.expert_states()[:, -1, :-1]
    spread = differences.std(axis=0) - experts.std(axis=0)
    return float(np.mean(differences.mean(axis=0) ** 2 + spread**2))


def even_cuts(total: int, parts: int) -> np.ndarray:
    """Return the `parts + 1` integers from 0 to `total` that divide it into nearly equal parts.

    Examples:
        >>> even_cuts(10, 3).tolist()
        [0, 3, 7, 10]
    """
    return np.linspace(0, total, parts + 1).round().astype(np.int64)
