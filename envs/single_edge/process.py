"""The paper's formation process: one edge a step, between the nodes that two vectors pick."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np

from graphopt.envs.single_edge.pooled import PooledState, Snapshot
from graphopt.envs.view import View
from graphopt.graph_data.graph import Graph
from graphopt.graph_data.metrics.statistics import errors, local_clustering, statistics

EMBEDDING_SIZE, NODE_INPUTS, EXPERT_TRAJECTORIES = 32, 16, 5
VIEW_NODES, VIEW_EDGES = 256, 1024
ACTION_SCALE = 0.5
"""The standard deviation of the logits under an action of 1."""
FARTHEST = 2.0
"""Node coordinates are capped at this many deviations, or the first hub would take most edges."""
REPORTED = ("edges", "triangles", "clustering", "largest_component", "max_degree")

EmbedNodes = Callable[[np.ndarray, np.ndarray], np.ndarray]


def node_inputs(embedded_features: np.ndarray, seed: int) -> np.ndarray:
    """Return the leading node features, padded with random ones so that all nodes differ."""
    inputs = np.random.default_rng(seed).standard_normal(
        (len(embedded_features), NODE_INPUTS), np.float32
    )
    known = embedded_features[:, :NODE_INPUTS]
    inputs[:, : known.shape[1]] = known / (known.std(axis=0) + 1e-6)
    return inputs


def _blank(inputs: np.ndarray, edges: np.ndarray) -> np.ndarray:
    return np.zeros((len(inputs), EMBEDDING_SIZE), np.float32)


class EdgeList:
    """A graph that counts each node's degree and triangles, which a GNN cannot compute."""

    def __init__(self, n: int) -> None:
        self.around: list[set[int]] = [set() for _ in range(n)]
        self.edges, self._counts = np.empty((0, 2), np.int32), np.zeros((n, 2))

    def add(self, edges: Iterable[Iterable[int]]) -> None:
        """Add edges that the graph does not have yet."""
        pairs = np.array(list(edges), np.int32).reshape(-1, 2)
        for u, v in pairs.tolist():
            common = list(self.around[u] & self.around[v])
            self._counts[common, 1] += 1
            self._counts[[u, v]] += 1, len(common)
            self.around[u].add(v)
            self.around[v].add(u)
        self.edges = np.vstack([self.edges, pairs])

    def snapshot(self, time: float) -> Snapshot:
        """Return the graph with each node's counts, their logs and its clustering as inputs."""
        clustering = local_clustering(*self._counts.T)[:, None]
        inputs = np.hstack([self._counts, np.log1p(self._counts), clustering], dtype=np.float32)
        return Snapshot(inputs, self.edges, time)


@dataclass(frozen=True, eq=False)
class SingleEdgeProcess:
    """A `Process` that is given no degrees or communities."""

    graph: Graph
    inputs: np.ndarray  # Shape (n, NODE_INPUTS), for the encoder that SAC trains.
    steps: int
    repeats: int  # An episode ends once each of its edges was chosen again this many times.
    seed: int
    draw_ends: bool = False  # Whether ends are drawn by a softmax, which never repeats an edge.
    frozen: PooledState | None = None  # A frozen encoder, to use instead of one that SAC trains.
    embed: EmbedNodes = _blank

    @property
    def state_size(self) -> int:
        return self.frozen.size if self.frozen else EMBEDDING_SIZE + 1

    @property
    def action_size(self) -> int:
        return 2 * (self.state_size - 1)

    @property
    def view(self) -> View | None:
        """The shape of the observed subgraph, or None under a frozen encoder."""
        nodes, edges = min(self.graph.n, VIEW_NODES), min(self.steps, VIEW_EDGES)
        return None if self.frozen else View(nodes, edges, NODE_INPUTS, EMBEDDING_SIZE)

    def with_encoder(self, embed: EmbedNodes) -> "SingleEdgeProcess":
        return replace(self, embed=embed)

    def episode(self, rng: np.random.Generator) -> "SingleEdgeEpisode":
        return SingleEdgeEpisode(self, rng)

    def state(self, embeddings: np.ndarray, step: int) -> np.ndarray:
        """Return the mean node embedding, followed by the time."""
        return np.append(embeddings.mean(axis=0), np.float32(step / self.steps))

    def expert_states(self) -> np.ndarray:
        """Encode random orderings of the edges. A finished ordering repeats its last state."""
        if self.frozen:
            return self.frozen.of_experts()
        rng, length = np.random.default_rng(self.seed), min(self.graph.m, self.steps)
        states = [
            [self.state(self.embed(self.inputs, order[:t]), t) for t in range(length + 1)]
            for order in (rng.permutation(self.graph.edges) for _ in range(EXPERT_TRAJECTORIES))
        ]
        padded = np.pad(states, ((0, 0), (0, self.steps - length), (0, 0)), mode="edge")
        padded[..., -1] = np.arange(self.steps + 1) / self.steps
        return padded


class SingleEdgeEpisode(EdgeList):
    """The `Episode` of a `SingleEdgeProcess`, which starts from `edges`."""

    def __init__(
        self,
        process: SingleEdgeProcess,
        rng: np.random.Generator,
        edges: Iterable[Iterable[int]] = (),
    ) -> None:
        super().__init__(process.graph.n)
        self.process, self.rng, self.step = process, rng, 0
        self.chosen: Counter[tuple[int, int]] = Counter()
        self._extend(edges)

    def _extend(self, edges: Iterable[Iterable[int]]) -> None:
        """Add edges, and embed the nodes again."""
        self.add(edges)
        process = self.process
        if state := process.frozen:
            count = min(len(self.edges), process.steps)
            embedded = state.embed(self.snapshot(count / process.steps))
            pooled = state.pool(embedded, count / process.steps)
            self._nodes = np.c_[embedded @ state.whitening, embedded[:, 0] == pooled[-1]]
            self._seen = state.at(pooled, count)
        elif view := process.view:
            self._nodes = process.embed(process.inputs, self.edges.astype(np.int64))
            self._seen = view.pack(process.inputs, self.edges)

    def observe(self) -> np.ndarray:
        if self.process.frozen:
            return self._seen
        return np.concatenate([self.process.state(self._nodes, self.step), self._seen])

    def advance(self, action: np.ndarray) -> bool:
        """Each half of the action picks one end of an edge."""
        self.step += 1
        halves = action.reshape(2, -1)
        ends = self._draw(halves) if self.process.draw_ends else (halves @ self._nodes.T).argmax(1)
        u, v = sorted(map(int, ends))
        if u == v:
            return False
        self.chosen[u, v] += 1
        if v not in self.around[u]:
            self._extend([(u, v)])
        return min(self.chosen.values()) > self.process.repeats

    def _draw(self, halves: np.ndarray) -> tuple[int, int]:
        """Draw a new edge by a softmax over the nodes. A complete graph gives a self-loop."""
        scaled = (self._nodes - self._nodes.mean(axis=0)) / (self._nodes.std(axis=0) + 1e-3)
        nodes, n = FARTHEST * np.tanh(scaled / FARTHEST), len(scaled)
        first, second = ACTION_SCALE * halves @ nodes.T + self.rng.gumbel(size=(2, n))
        first[self._counts[:, 0] == n - 1] = -np.inf
        u = int(first.argmax())
        second[[u, *self.around[u]]] = -np.inf
        return u, int(second.argmax()) if np.isfinite(first[u]) else u

    def errors(self) -> dict[str, float]:
        if not len(self.edges):
            return dict.fromkeys(REPORTED, 100.0)
        graph = self.process.graph
        differences = errors(statistics(graph), statistics(graph.with_edges(self.edges)))
        return {name: float(np.nan_to_num(differences[name], nan=100)) for name in REPORTED}
