"""Growth as episodes: in each step a share of the nodes arrives, under one latent action."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from graphopt.envs.growth import layout as own
from graphopt.envs.growth.arrivals import Network, grow, new_candidates
from graphopt.envs.growth.layout import Growing, empty_graph
from graphopt.envs.kernel import layout as at
from graphopt.envs.process import even_cuts, standardise
from graphopt.graph_data.metrics.statistics import local_clustering

NODE_INPUTS = 6
REPORTED = ("edges", "triangles", "clustering", "max_degree", "largest_component")


class Snapshot(NamedTuple):
    """A partial graph as a GNN takes it."""

    inputs: np.ndarray
    edges: np.ndarray
    time: float

    @classmethod
    def of(cls, graph: Growing) -> "Snapshot":
        """Message passing cannot count cycles, so it is told of the short ones.

        A logarithm alone would hide a small dense core in the mean over nodes. A root shows it.
        """
        node = graph.node[: graph.cursor[at.ACTIVE] + 1]
        degree, triangles = node[:, at.DEGREE], node[:, at.TRIANGLES]
        local = local_clustering(degree, triangles)
        squares = node[:, own.SQUARES].clip(0)
        cycles = np.log1p(triangles), 2 * local, np.log1p(squares) / 2, np.sqrt(squares) / 3
        inputs = np.stack([np.log1p(degree) - 1, 2 / (1 + degree), *cycles], 1, dtype=np.float32)
        return cls(inputs, graph.edges[: graph.cursor[at.EDGES]], len(node) / len(graph.node))


Embed = Callable[[Snapshot], np.ndarray]
"""From a partial graph to an embedding of each node's neighbourhood."""


def no_encoder(snapshot: Snapshot) -> np.ndarray:
    return snapshot.inputs


def reported(graph: Growing) -> np.ndarray:
    """The values of REPORTED, counts by node. They are shown to the user, and steer nothing."""
    degree, triangles = graph.node[:, at.DEGREE], graph.node[:, at.TRIANGLES]
    means = degree.mean() / 2, triangles.mean() / 3, local_clustering(degree, triangles).mean()
    return np.array([*means, degree.max(), graph.cursor[own.LARGEST] / len(degree)])


@dataclass(frozen=True, eq=False)
class GrowthProcess:
    """A `Process`. No array here has a size that depends on the observed graph."""

    network: Network
    readout: np.ndarray
    """From a candidate's learned features to its logit."""
    directions: np.ndarray
    """From the action to an addition to `readout`, shape (learned features, action size)."""
    sizes: np.ndarray
    """Quantiles of the number of nodes."""
    most_partners: int
    draws: int
    embed: Embed
    whitening: np.ndarray
    """From a summed embedding to the state's coordinates."""
    experts: np.ndarray
    """Those coordinates along expert trajectories, shape (trajectories, steps + 1, any)."""
    tolerance: np.ndarray
    observed: np.ndarray
    """The expert's values of REPORTED."""

    def __setstate__(self, state: dict[str, object]) -> None:
        """Ray hands over read-only arrays, for which numba would compile everything again."""
        vars(self).update(state)
        vars(self)["network"] = Network(*map(np.array, self.network))

    @property
    def steps(self) -> int:
        return int(self.experts.shape[1]) - 1

    @property
    def state_size(self) -> int:
        return int(self.experts.shape[2]) + 1

    @property
    def action_size(self) -> int:
        return int(self.directions.shape[1])

    @cached_property
    def reference(self) -> np.ndarray:
        return self.experts.mean(axis=0)

    def coordinates(self, snapshot: Snapshot) -> np.ndarray:
        """The neighbourhoods so far, pooled, as a share of the finished graph's nodes."""
        return snapshot.time * self.embed(snapshot).mean(axis=0, dtype=float) @ self.whitening

    def state(self, coordinates: np.ndarray, step: np.ndarray | int) -> np.ndarray:
        return standardise(coordinates, self.reference[step], self.tolerance, step / self.steps)

    def expert_states(self) -> np.ndarray:
        return self.state(self.experts, np.arange(self.steps + 1))

    def episode(self, rng: np.random.Generator) -> "GrowthEpisode":
        return GrowthEpisode(self, rng)


class GrowthEpisode:
    def __init__(self, process: GrowthProcess, rng: np.random.Generator) -> None:
        self.process, self.step = process, 0
        self.n = int(rng.choice(process.sizes))
        most_edges = int(self.n * min(process.most_partners, 3 * process.observed[0] + 1)) + 1
        self.graph = empty_graph(self.n, most_edges, rng)
        self._candidates = new_candidates(process.draws)
        self._cuts = even_cuts(self.n, process.steps)

    @property
    def edges(self) -> np.ndarray:
        return self.graph.edges[: self.graph.cursor[at.EDGES]]

    def observe(self) -> np.ndarray:
        return self.process.state(self.process.coordinates(Snapshot.of(self.graph)), self.step)

    def advance(self, action: np.ndarray) -> None:
        process, self.step = self.process, self.step + 1
        readout = (process.readout + process.directions @ action).astype(np.float32)
        until = self._cuts[self.step]
        grow(self.graph, self._candidates, process.network, readout, process.most_partners, until)

    def errors(self) -> dict[str, float]:
        observed = self.process.observed
        gaps = 100 * abs(reported(self.graph) - observed) / np.maximum(observed, 1 / self.n)
        return dict(zip(REPORTED, gaps.tolist(), strict=True))
