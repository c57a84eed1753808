"""The state under a frozen encoder: node embeddings, pooled, against the expert's."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from graphopt.envs.process import standardise


class Snapshot(NamedTuple):
    """A partial graph as a GNN takes it."""

    inputs: np.ndarray
    """A row for each node, with its degree first."""
    edges: np.ndarray
    time: float


Embed = Callable[[Snapshot], np.ndarray]
"""From a partial graph to each node's inputs, and after them an embedding of its neighbourhood."""


def no_encoder(snapshot: Snapshot) -> np.ndarray:
    return snapshot.inputs


@dataclass(frozen=True, eq=False)
class PooledState:
    embed: Embed
    whitening: np.ndarray
    """From an embedding to coordinates that have unit variance over the observed nodes."""
    experts: np.ndarray
    """Pooled coordinates along expert trajectories, shape (trajectories, steps + 1, any)."""
    tolerance: np.ndarray

    @property
    def size(self) -> int:
        return len(self.tolerance) + 1

    @cached_property
    def reference(self) -> np.ndarray:
        return self.experts.mean(axis=0)

    def pool(self, nodes: np.ndarray, time: float) -> np.ndarray:
        """The mean coordinates, weighted by time so that every step moves them as far, and then
        the greatest degree, which no mean shows."""
        return np.append(time * nodes.mean(axis=0, dtype=float) @ self.whitening, nodes[:, 0].max())

    def at(self, pooled: np.ndarray, step: np.ndarray | int) -> np.ndarray:
        time = step / (len(self.reference) - 1)
        return standardise(pooled, self.reference[step], self.tolerance, time)

    def of_experts(self) -> np.ndarray:
        return self.at(self.experts, np.arange(len(self.reference)))
