"""Holding edges out of an undirected graph, and drawing non-edges to tell them from."""

from dataclasses import dataclass

import numpy as np

from graphopt.common.errors import InputError
from graphopt.graph_data.graph import Graph, pair_keys


@dataclass(frozen=True, eq=False)
class LinkSplit:
    """A training graph and two sets of test pairs. No pair is in two of them, either way round."""

    train: Graph
    held_out: np.ndarray
    """Edges that `train` lacks, shape (count, 2)."""
    non_edges: np.ndarray
    """Pairs that are neither in `train` nor held out, shape (count, 2)."""

    @property
    def pairs(self) -> np.ndarray:
        """The pairs to score: the held-out edges, then the non-edges."""
        return np.concatenate([self.held_out, self.non_edges])

    @property
    def truth(self) -> np.ndarray:
        """Which of `pairs` are edges."""
        return np.arange(len(self.held_out) + len(self.non_edges)) < len(self.held_out)


def among(pairs: np.ndarray, edges: np.ndarray, n: int) -> np.ndarray:
    """Which pairs, either way round, are in `edges`, which is sorted like a graph's."""
    keys, known = pair_keys(pairs, n), pair_keys(edges, n)
    return np.searchsorted(known, keys, "left") < np.searchsorted(known, keys, "right")


def could_link(graph: Graph, pairs: np.ndarray) -> np.ndarray:
    """Which pairs are two different nodes without an edge."""
    return (pairs[:, 0] != pairs[:, 1]) & ~among(pairs, graph.edges, graph.n)


def count_non_edges(graph: Graph) -> int:
    return graph.n * (graph.n - 1) // 2 - graph.m


def sample_non_edges(graph: Graph, count: int, rng: np.random.Generator) -> np.ndarray:
    """Draw distinct non-edges uniformly, smaller node first.

    Non-edges are numbered and drawn by number. None is rejected, so density does not slow it.
    """
    available = count_non_edges(graph)
    if count > available:
        raise InputError(
            f"The graph is too dense to test: {count:,} non-edges are needed, but only "
            f"{available:,} pairs of its {graph.n:,} nodes have no edge. Hold out fewer edges."
        )
    nodes = np.arange(graph.n)
    row_start = nodes * (2 * graph.n - nodes - 1) // 2
    low, high = graph.edges.T
    non_edges_before = row_start[low] + high - low - 1 - np.arange(graph.m)
    drawn = rng.choice(available, count, replace=False)
    place = drawn + np.searchsorted(non_edges_before, drawn, "right")
    row = np.searchsorted(row_start, place, "right") - 1
    return np.stack([row, place - row_start[row] + row + 1], axis=1)


def split_edges(graph: Graph, share: float, seed: int) -> LinkSplit:
    """Hold out a share of the edges uniformly, with as many non-edges of the whole graph."""
    if not 0 < share < 1:
        raise InputError(f"The share of edges to hold out must lie between 0 and 1, not {share}.")
    count = round(share * graph.m)
    if not 0 < count < graph.m:
        raise InputError(
            f"Holding out {share:.0%} of {graph.m:,} edges leaves none to "
            f"{'test' if count == 0 else 'train'} on. Use a larger graph or another share."
        )
    rng = np.random.default_rng(seed)
    held_out, kept = np.split(rng.permutation(graph.edges), [count])
    return LinkSplit(graph.with_edges(kept), held_out, sample_non_edges(graph, count, rng))
