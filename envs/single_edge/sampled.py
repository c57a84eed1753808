"""The published process, changed so that it can learn: see the manual for each departure."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from graphopt.envs.pooled import PooledState, Snapshot
from graphopt.envs.single_edge.process import reported_errors
from graphopt.graph_data.graph import Graph
from graphopt.graph_data.metrics.statistics import local_clustering

ACTION_SCALE = 0.5
"""The deviation of the logits under an action of 1."""
FARTHEST = 2.0
"""No node counts as more deviations from the mean, or the first hub would take most edges."""


class EdgeList:
    """A graph that keeps count of what a GNN cannot: degrees and triangles."""

    def __init__(self, n: int) -> None:
        self.around: list[set[int]] = [set() for _ in range(n)]
        self.edges, self._counts = np.empty((0, 2), np.int32), np.zeros((n, 2))

    def add(self, edges: Iterable[Iterable[int]]) -> None:
        pairs = np.array(list(edges), np.int32).reshape(-1, 2)
        for u, v in pairs.tolist():
            common = list(self.around[u] & self.around[v])
            self._counts[common, 1] += 1
            self._counts[[u, v]] += 1, len(common)
            self.around[u].add(v)
            self.around[v].add(u)
        self.edges = np.vstack([self.edges, pairs])

    def snapshot(self, time: float) -> Snapshot:
        clustering = local_clustering(*self._counts.T)[:, None]
        inputs = np.hstack([self._counts, np.log1p(self._counts), clustering], dtype=np.float32)
        return Snapshot(inputs, self.edges, time)


@dataclass(frozen=True, eq=False)
class SampledEdgeProcess:
    """A `Process` that is given the numbers of nodes and of edges."""

    graph: Graph
    """For `errors` alone."""
    state: PooledState

    @property
    def steps(self) -> int:
        return len(self.state.reference) - 1

    @property
    def state_size(self) -> int:
        return self.state.size

    @property
    def action_size(self) -> int:
        return 2 * (self.state.size - 1)

    def expert_states(self) -> np.ndarray:
        return self.state.of_experts()

    def episode(self, rng: np.random.Generator) -> "SampledEdgeEpisode":
        return SampledEdgeEpisode(self, rng)


class SampledEdgeEpisode(EdgeList):
    def __init__(
        self,
        process: SampledEdgeProcess,
        rng: np.random.Generator,
        edges: Iterable[Iterable[int]] = (),
    ) -> None:
        """It starts from these `edges`."""
        super().__init__(process.graph.n)
        self.process, self.rng = process, rng
        self._extend(edges)

    def _extend(self, edges: Iterable[Iterable[int]]) -> None:
        self.add(edges)
        state, self.step = self.process.state, min(len(self.edges), self.process.steps)
        time = self.step / self.process.steps
        embedded = state.embed(self.snapshot(time))
        self._pooled = state.pool_embedded(embedded, time)
        self._nodes = np.c_[embedded @ state.whitening, embedded[:, 0] == self._pooled[-1]]

    def observe(self) -> np.ndarray:
        return self.process.state.at(self._pooled, self.step)

    def advance(self, action: np.ndarray) -> None:
        """Each half of the action draws one end, by a softmax over the nodes' embeddings."""
        scaled = (self._nodes - self._nodes.mean(axis=0)) / (self._nodes.std(axis=0) + 1e-3)
        nodes, n = FARTHEST * np.tanh(scaled / FARTHEST), len(scaled)
        first, second = ACTION_SCALE * action.reshape(2, -1) @ nodes.T + self.rng.gumbel(
            size=(2, n)
        )
        first[self._counts[:, 0] == n - 1] = -np.inf
        u = int(first.argmax())
        second[[u, *self.around[u]]] = -np.inf
        if np.isfinite(first[u]):
            self._extend([sorted((u, int(second.argmax())))])

    def errors(self) -> dict[str, float]:
        return reported_errors(self.process.graph, self.edges)
