"""A replay buffer without rewards. Each batch is labelled with the current reward when drawn."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from graphopt.common.arrays import Arrays
from graphopt.irl_service.store import Trajectory

Relabel = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""Maps the observations before and after a step to its reward."""


@dataclass(frozen=True)
class Rollout:
    """One finished episode."""

    observations: np.ndarray
    """There is one more observation than there are actions."""
    actions: np.ndarray
    log_probability: np.ndarray
    errors: dict[str, float]
    examples: np.ndarray | None = None
    """Observed and generated nodes for the node reward, if the episode ended with a revision."""

    def trajectory(self, steps: int, state_size: int) -> Trajectory:
        """Return the part that inverse RL stores, padded to `steps` steps."""
        if self.examples is not None:
            return Trajectory(self.examples, np.zeros(0, np.float32))
        missing = (0, steps - len(self.actions))
        states = np.pad(self.observations[:, :state_size], (missing, (0, 0)), mode="edge")
        return Trajectory(states, np.pad(self.log_probability, missing))


class Replay:
    """A ring buffer of observations. A step's next observation is in the following row."""

    def __init__(self, capacity: int, observation_size: int, action_size: int) -> None:
        self.observations = np.zeros((capacity, observation_size), np.float32)
        self.actions = np.zeros((capacity, action_size), np.float32)
        self.acted = np.zeros(capacity, bool)
        self.written = 0

    def add(self, rollout: Rollout) -> None:
        """Append an episode, overwriting the oldest rows if the buffer is full."""
        rows = (self.written + np.arange(len(rollout.observations))) % len(self.acted)
        self.observations[rows] = rollout.observations
        self.actions[rows[:-1]] = rollout.actions
        self.acted[rows[:-1]], self.acted[rows[-1]] = True, False
        self.written += len(rows)

    def sample(self, count: int, relabel: Relabel, rng: np.random.Generator) -> Arrays:
        """Draw `count` transitions under RLlib's column names, with rewards from `relabel`."""
        rows = rng.choice(np.flatnonzero(self.acted), count)
        following = (rows + 1) % len(self.acted)
        before, after = self.observations[rows], self.observations[following]
        return {
            "obs": before,
            "new_obs": after,
            "actions": self.actions[rows],
            "rewards": relabel(before, after).astype(np.float32),
            "terminateds": ~self.acted[following],
        }

    def state(self) -> Arrays:
        """Return the buffer's arrays, for `restore`."""
        columns = {"observations": self.observations, "actions": self.actions, "acted": self.acted}
        used = {name: column[: self.written] for name, column in columns.items()}
        return used | {"written": np.array(self.written)}

    def restore(self, state: Arrays) -> None:
        self.written = int(state["written"])
        for name in ("observations", "actions", "acted"):
            getattr(self, name)[: len(state[name])] = state[name]
