"""Bounded stores of trajectories."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Trajectory:
    """One episode, as inverse RL uses it."""

    states: np.ndarray
    """Shape (steps + 1, state size). An episode that ended early repeats its last state.

    For the node reward, this holds the episode's observed and generated `examples` instead.
    """
    log_probability: np.ndarray
    """The log-probability of each action under the policy that took it, shape (steps,)."""


class Shard:
    """One store: the expert's trajectories, and the newest generated ones by serial number."""

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self._kept: dict[int, Trajectory] = {}
        self._experts = np.empty(0)

    def set_experts(self, states: np.ndarray) -> None:
        self._experts = states

    def experts(self) -> np.ndarray:
        return self._experts

    def add(self, trajectories: dict[int, Trajectory]) -> None:
        self._kept |= trajectories
        for serial in sorted(self._kept)[: -self.capacity]:
            del self._kept[serial]

    def get(self, serials: list[int]) -> dict[int, Trajectory]:
        return {serial: self._kept[serial] for serial in serials if serial in self._kept}


def pick(total: int, capacity: int, shape: tuple[int, int], rng: np.random.Generator) -> np.ndarray:
    """Draw serial numbers of shape (updates, batch): half recent, half from all that are kept."""
    updates, batch = shape
    oldest = max(0, total - capacity)
    recent = rng.integers(max(oldest, total - batch), total, (updates, batch // 2))
    return np.hstack([recent, rng.integers(oldest, total, (updates, batch - batch // 2))])
