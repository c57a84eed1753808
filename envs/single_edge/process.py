"""The formation process as published: one edge a step, between the nodes that two vectors pick."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np

from graphopt.envs.view import View
from graphopt.graph_data.graph import Graph
from graphopt.graph_data.metrics.statistics import errors, statistics

EMBEDDING_SIZE = 32
NODE_INPUTS = 16
EXPERT_TRAJECTORIES = 5
VIEW_NODES, VIEW_EDGES = 256, 1024
REPORTED = ("edges", "triangles", "clustering", "largest_component", "max_degree")

EmbedNodes = Callable[[np.ndarray, np.ndarray], np.ndarray]


def node_inputs(embedded_features: np.ndarray, seed: int) -> np.ndarray:
    """The leading node features. Nodes with none get random ones, or all would look alike."""
    inputs = np.random.default_rng(seed).standard_normal(
        (len(embedded_features), NODE_INPUTS), np.float32
    )
    known = embedded_features[:, :NODE_INPUTS]
    inputs[:, : known.shape[1]] = known / (known.std(axis=0) + 1e-6)
    return inputs


def reported_errors(graph: Graph, edges: np.ndarray) -> dict[str, float]:
    if not len(edges):
        return dict.fromkeys(REPORTED, 100.0)
    gaps = errors(statistics(graph), statistics(graph.with_edges(edges)))
    return {name: float(np.nan_to_num(gaps[name], nan=100)) for name in REPORTED}


def _blank(inputs: np.ndarray, edges: np.ndarray) -> np.ndarray:
    return np.zeros((len(inputs), EMBEDDING_SIZE), np.float32)


@dataclass(frozen=True, eq=False)
class SingleEdgeProcess:
    """A `Process` that is given the nodes and their features, and no degrees or communities."""

    graph: Graph
    inputs: np.ndarray
    """Shape (n, NODE_INPUTS)."""
    steps: int
    repeats: int
    """An episode ends once each of its edges has been chosen again this many times."""
    seed: int
    embed: EmbedNodes = _blank

    state_names = (*(f"embedding_{i}" for i in range(EMBEDDING_SIZE)), "time")
    state_size = len(state_names)
    action_size = 2 * EMBEDDING_SIZE

    @property
    def view(self) -> View:
        nodes, edges = min(self.graph.n, VIEW_NODES), min(self.steps, VIEW_EDGES)
        return View(nodes, edges, NODE_INPUTS, EMBEDDING_SIZE)

    def with_encoder(self, embed: EmbedNodes) -> "SingleEdgeProcess":
        return replace(self, embed=embed)

    def episode(self, rng: np.random.Generator) -> "SingleEdgeEpisode":
        return SingleEdgeEpisode(self)

    def state(self, embeddings: np.ndarray, step: int) -> np.ndarray:
        return np.append(embeddings.mean(axis=0), np.float32(step / self.steps))

    def expert_states(self) -> np.ndarray:
        """Random orderings of the edges, through today's encoder. They rest at the full graph."""
        rng, length = np.random.default_rng(self.seed), min(self.graph.m, self.steps)
        states = [
            [self.state(self.embed(self.inputs, order[:t]), t) for t in range(length + 1)]
            for order in (rng.permutation(self.graph.edges) for _ in range(EXPERT_TRAJECTORIES))
        ]
        padded = np.pad(states, ((0, 0), (0, self.steps - length), (0, 0)), mode="edge")
        padded[..., -1] = np.arange(self.steps + 1) / self.steps
        return padded


class SingleEdgeEpisode:
    def __init__(self, process: SingleEdgeProcess, edges: Iterable[Iterable[int]] = ()) -> None:
        """It starts from these `edges`."""
        self.process, self.step = process, 0
        self.chosen = Counter(tuple(map(int, edge)) for edge in edges)
        self._encode()

    def _encode(self) -> None:
        process = self.process
        self.edges = np.array(list(self.chosen), np.int64).reshape(-1, 2)
        self._embeddings = process.embed(process.inputs, self.edges)
        self._view = process.view.pack(process.inputs, self.edges)

    def observe(self) -> np.ndarray:
        return np.concatenate([self.process.state(self._embeddings, self.step), self._view])

    def advance(self, action: np.ndarray) -> bool:
        self.step += 1
        ends = (action.reshape(2, -1) @ self._embeddings.T).argmax(axis=1)
        if ends[0] == ends[1]:
            return False
        edge = tuple(sorted(ends.tolist()))
        self.chosen[edge] += 1
        if self.chosen[edge] == 1:
            self._encode()
        return min(self.chosen.values()) > self.process.repeats

    def errors(self) -> dict[str, float]:
        return reported_errors(self.process.graph, self.edges)
