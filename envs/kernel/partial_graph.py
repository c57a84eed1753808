"""The Python wrapper of a graph being built: its arrays, its embedding and its statistics."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from graphopt.envs.kernel import layout as at
from graphopt.envs.kernel.candidates import new_candidates
from graphopt.envs.kernel.conditioning import Conditioning
from graphopt.envs.kernel.layout import NO_ORIGINAL, Original, Scoring, empty_graph
from graphopt.envs.kernel.turns import grow
from graphopt.graph_data.metrics.counting import mean_distance

NODE_INPUTS = 6
POOLED = 4
STATISTICS = (
    "triangles",
    "clustering",
    "four_cycles",
    "assortativity",
    "largest_component",
    "components",
    "edges_within_groups",
    "path_length",
    *(f"embedding_{i}" for i in range(POOLED)),
)
PATH_SOURCES = 64


class Embedding(NamedTuple):
    """An encoder's output: a query and a key for each node, and `POOLED` numbers for the graph."""

    query: np.ndarray
    key: np.ndarray
    pooled: np.ndarray


Embed = Callable[[np.ndarray, np.ndarray], Embedding]
"""An encoder, which maps node inputs (n, NODE_INPUTS) and edges (count, 2) to an embedding."""


def no_encoder(inputs: np.ndarray, edges: np.ndarray) -> Embedding:
    """The `Embed` for a process without a GNN. It returns an empty embedding."""
    nothing = np.zeros((len(inputs), 0), np.float32)
    return Embedding(nothing, nothing, np.zeros(POOLED))


class PartialGraph:
    """A graph that grows from no edges towards its conditioning.

    Args:
        conditioning: The given degrees, groups and so on.
        rng: The source of all randomness.
        draws: The number of candidates of each kind, as in `new_candidates`.
        embedded_features: An embedding of the node features, shape (n, any).
    """

    def __init__(
        self,
        conditioning: Conditioning,
        rng: np.random.Generator,
        draws: int,
        embedded_features: np.ndarray | None = None,
    ) -> None:
        self.conditioning = conditioning
        self.arrays = empty_graph(conditioning, rng)
        self.candidates = new_candidates(
            len(conditioning.links), draws, conditioning.attributes.shape[1]
        )
        self.embedded_features = at.read_only(
            np.zeros((conditioning.n, 0), np.float32)
            if embedded_features is None
            else embedded_features
        )
        self.embedding = no_encoder(self.embedded_features, self.edges)
        self.path_length = 0.0
        stubs = conditioning.degree.astype(float)
        self._stub_mean = np.average(stubs, weights=stubs)
        self._stub_variance = np.average((stubs - self._stub_mean) ** 2, weights=stubs)

    @property
    def edges(self) -> np.ndarray:
        """The edges so far, in the order in which they were added."""
        return self.arrays.edges[: self.arrays.cursor[at.EDGES]]

    def scoring(self, weights: np.ndarray) -> Scoring:
        """Bundle logit weights with the current embeddings, for the kernel."""
        query, key, _ = self.embedding
        pair_terms = at.read_only(query), at.read_only(key), self.embedded_features
        return Scoring(weights.astype(np.float32), *pair_terms)

    def grow(self, weights: np.ndarray, until: int, original: Original = NO_ORIGINAL) -> None:
        """Add edges under one set of logit weights until there are `until`."""
        grow(self.arrays, self.scoring(weights), self.candidates, original, until)

    def allow_shortcuts(self, quota: float) -> None:
        """Allow edges that ignore the groups, with `quota` as a share of each group's stubs."""
        given = self.conditioning
        self.arrays.shortcut[:] = (
            quota * (not given.is_closed) * given.links.sum(axis=1) / (2 * given.m)
        )

    def node_inputs(self) -> np.ndarray:
        """Return the encoder's inputs: each node's given values, and its progress towards them."""
        node, trait = self.arrays.node, self.arrays.trait
        degree, triangles = node[:, at.DEGREE], node[:, at.TRIANGLES]
        columns = (
            trait[:, at.LOG_DEGREE],
            2 * trait[:, at.PER_EDGE],
            2 * trait[:, at.CLUSTERING],
            2 * degree * trait[:, at.PER_EDGE],
            2 * triangles * trait[:, at.PER_PAIR],
            np.log1p(degree),
        )
        return np.stack(columns, axis=1, dtype=np.float32)

    def refresh(self, embed: Embed, with_paths: bool = True) -> None:
        """Recompute the embedding and the path length, which each need a pass over the graph."""
        del self.embedding  # Free it before the new one is allocated.
        self.embedding = embed(self.node_inputs(), self.edges)
        if not with_paths:
            return
        start, degree = (self.arrays.node[:, column].copy() for column in (at.START, at.DEGREE))
        # Sources spread evenly over the degree ranks give less variance than random ones.
        linked = self.arrays.turns[degree[self.arrays.turns] > 0]
        sources = np.ascontiguousarray(linked[:: len(linked) // PATH_SOURCES + 1])
        self.path_length = mean_distance(start, degree, self.arrays.neighbours, sources)

    def statistics(self) -> np.ndarray:
        """Return the values of `STATISTICS`, with counts divided by the final nodes or edges.

        Budgets are used in place of the current degrees. Each sum then only ever gains terms, and
        ends at the statistic of the finished graph.
        """
        total, n, m = self.arrays.total, self.conditioning.n, self.conditioning.m
        mean, made = self._stub_mean, len(self.edges)
        covariance = total[at.DEGREE_PRODUCT] - mean * total[at.DEGREE_SUM] + made * mean**2
        return np.array(
            [
                total[at.CLOSED] / m,
                total[at.CLUSTERED] / n,
                total[at.CYCLES] / m,
                covariance / (m * max(self._stub_variance, 1e-6)),
                total[at.LARGEST] / n,
                1 - total[at.MERGES] / n,
                total[at.INSIDE] / m,
                self.path_length,
                *self.embedding.pooled,
            ]
        )
