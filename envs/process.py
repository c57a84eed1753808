"""What SAC and inverse RL need from a formation process, whatever kind of graph it forms."""

from collections.abc import Callable
from typing import Any, Protocol, TypeVar, runtime_checkable

import numpy as np

from graphopt.common.arrays import Arrays

Act = Callable[[np.ndarray], np.ndarray]
"""A policy: from an observation to an action in [-1, 1]."""
MOST_STEPS = 32
"""Actions in an episode of a process that adds many edges a step."""


class Episode(Protocol):
    """One graph being formed."""

    def observe(self) -> np.ndarray:
        """The state in float32, and after it the context or the subgraph view, if there is one."""

    def advance(self, action: np.ndarray) -> bool | None:
        """Take one step. Return True to end the episode before its last step."""

    def errors(self) -> dict[str, float]:
        """How far the graph is from the observed one, in %."""


E_co = TypeVar("E_co", bound=Episode, covariant=True)


class Process(Protocol[E_co]):
    """A family of episodes, and an expert's way through them. It must survive pickling."""

    @property
    def steps(self) -> int: ...

    @property
    def state_size(self) -> int: ...

    @property
    def action_size(self) -> int: ...

    def episode(self, rng: np.random.Generator) -> E_co: ...

    def expert_states(self) -> np.ndarray:
        """Shape (trajectories, steps + 1, state_size)."""


@runtime_checkable
class Adaptive(Protocol):
    """A process that sees through the encoder that SAC is training."""

    def with_encoder(self, embed: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> Any:
        """The same process, with these node embeddings of (node inputs, edges)."""


@runtime_checkable
class Revisable(Protocol):
    """An episode whose graph is revised under the reward once it is built."""

    def examples(self, reward: Arrays | None) -> np.ndarray | None:
        """Revise it, and return observed and sampled nodes' inputs, shape (2, nodes, inputs)."""


def rollout(process: Process[E_co], act: Act | None, rng: np.random.Generator) -> E_co:
    """Build one graph to its end. Without a policy, every action is zero: the cloned behaviour."""
    episode = process.episode(rng)
    for _ in range(process.steps):
        if episode.advance(act(episode.observe()) if act else np.zeros(process.action_size)):
            break
    return episode


def standardise(
    statistics: np.ndarray, reference: np.ndarray, tolerance: np.ndarray, time: np.ndarray | float
) -> np.ndarray:
    """A state: each statistic's gap to the expert's in tolerances, squashed, and then the time."""
    gaps = np.arcsinh((statistics - reference) / tolerance)
    clock = np.broadcast_to(np.asarray(time)[..., None], (*gaps.shape[:-1], 1))
    return np.concatenate([gaps, clock], axis=-1, dtype=np.float32)


def final_distance(process: Process, ends: np.ndarray) -> float:
    """From some episodes' last states to the expert's: the mean square of the gaps, for one graph.

    Samples of a collection should vary as its graphs do, so only a difference in spread counts.
    """
    gaps, experts = ends[:, :-1], process.expert_states()[:, -1, :-1]
    spread = gaps.std(axis=0) - experts.std(axis=0)
    return float(np.mean(gaps.mean(axis=0) ** 2 + spread**2))


def even_cuts(total: int, parts: int) -> np.ndarray:
    """The whole numbers from 0 to `total` that cut it into nearly equal parts."""
    return np.linspace(0, total, parts + 1).round().astype(np.int64)
