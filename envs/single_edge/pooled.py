"""The state under a frozen encoder: pooled node embeddings, compared with the expert's."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from graphopt.envs.process import standardise


class Snapshot(NamedTuple):
    """A partial graph as a GNN takes it."""

    inputs: np.ndarray  # A row for each node, with its degree first.
    edges: np.ndarray
    time: float


Embed = Callable[[Snapshot], np.ndarray]
"""Maps a partial graph to each node's inputs, followed by an embedding of its neighbourhood."""


def no_encoder(snapshot: Snapshot) -> np.ndarray:
    """The `Embed` without a GNN. It returns the inputs alone."""
    return snapshot.inputs


@dataclass(frozen=True, eq=False)
class PooledState:
    """A frozen encoder, with the expert's trajectories in its coordinates."""

    embed: Embed
    whitening: np.ndarray  # Maps embeddings to coordinates of unit variance over observed nodes.
    experts: np.ndarray  # The expert's pooled coordinates, (trajectories, steps + 1, any).
    tolerance: np.ndarray

    @property
    def size(self) -> int:
        """The length of a state."""
        return len(self.tolerance) + 1

    @cached_property
    def reference(self) -> np.ndarray:
        """The expert's mean pooled coordinates at each step."""
        return self.experts.mean(axis=0)

    def pool(self, nodes: np.ndarray, time: float) -> np.ndarray:
        """Return the mean coordinates, followed by the greatest degree, which no mean shows.

        The mean is multiplied by the time, so that every step moves it equally far.
        """
        return np.append(time * nodes.mean(axis=0, dtype=float) @ self.whitening, nodes[:, 0].max())

    def at(self, pooled: np.ndarray, step: np.ndarray | int) -> np.ndarray:
        """Convert pooled coordinates at a step to a state."""
        time = step / (len(self.reference) - 1)
        return standardise(pooled, self.reference[step], self.tolerance, time)

    def of_experts(self) -> np.ndarray:
        """Return the states along the expert's trajectories."""
        return self.at(self.experts, np.arange(len(self.reference)))
