"""Bounded stores of trajectories."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Trajectory:
    states: np.ndarray
    """Shape (steps + 1, state size). An episode that ended early stays in its last state.

    For a reward on nodes, it holds the episode's `examples` instead.
    """
    log_probability: np.ndarray
    """Of each action under the policy that took it, shape (steps,)."""


class Shard:
    """Keeps the expert's trajectories, and the newest generated ones under their serial numbers."""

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


def pick(made: int, capacity: int, shape: tuple[int, int], rng: np.random.Generator) -> np.ndarray:
    """Serial numbers for (updates, batch) draws: half among the latest, half among all kept."""
    updates, batch = shape
    oldest = max(0, made - capacity)
    recent = rng.integers(max(oldest, made - batch), made, (updates, batch // 2))
    return np.hstack([recent, rng.integers(oldest, made, (updates, batch - batch // 2))])
