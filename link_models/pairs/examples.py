"""Training examples for the ranker: hidden edges, random non-edges and hard negatives."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse as sp

from graphopt.graph_data.graph import Graph
from graphopt.graph_data.splits.edges import among, could_link, count_non_edges, sample_non_edges
from graphopt.link_models.pairs.evidence import PATH_FLOOR, Evidence, Formation
from graphopt.link_models.pairs.history import Columns
from graphopt.link_models.pairs.paths import HUB_DEGREE

FOLDS = 10
# Non-edges drawn per hidden edge: random, two steps apart, three apart, and similar in features.
RANDOM, TWO_STEP, THREE_STEP, SIMILAR = 2.0, 1.5, 1.0, 2.0


@dataclass(frozen=True, eq=False)
class Examples:
    """The pairs of one fold, with their features."""

    pairs: np.ndarray
    columns: Columns
    is_edge: np.ndarray
    log_rate: np.ndarray
    """The log ratio of the pair's sampling rate as a non-edge to its rate as a hidden edge."""


def hidden_folds(m: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Yield the indices of a tenth of the edges, forever. Each round covers every edge."""
    while True:
        yield from np.array_split(rng.permutation(m), min(FOLDS, m))


def walk_ends(
    adjacency: sp.csr_array, steps: int, count: int, rng: np.random.Generator
) -> np.ndarray:
    """Return the two ends of `count` random walks of two or three steps.

    A walk joins a given pair with probability `allocation / m` or `three_walk / m`. Both numerators
    are features of the pair, so the sampling rate is known.
    """

    def random_neighbour(nodes: np.ndarray) -> np.ndarray:
        return adjacency.indices[rng.integers(adjacency.indptr[nodes], adjacency.indptr[nodes + 1])]

    if adjacency.nnz == 0:
        return np.empty((0, 2), np.int64)
    first = second = adjacency.indices[rng.integers(adjacency.nnz, size=count)]
    if steps == 3:
        second, degrees = random_neighbour(first), np.diff(adjacency.indptr)
        no_hub = np.maximum(degrees[first], degrees[second]) <= HUB_DEGREE
        first, second = first[no_hub], second[no_hub]
    return np.stack([random_neighbour(first), random_neighbour(second)], axis=1)


def informative_nodes(graph: Graph, rng: np.random.Generator) -> np.ndarray:
    """Return the sorted nodes among which non-edges are drawn.

    Hiding a fold isolates some nodes, each of which then has a missing edge. The same number of the
    graph's own isolated nodes are assumed to be of that kind, and are left out. They have no edge
    to hide, so they would only teach the ranker that an isolated node stays isolated.
    """
    isolated = graph.degrees == 0
    expected = round(np.sum((1 / FOLDS) ** graph.degrees[~isolated]))
    return np.setdiff1d(np.arange(graph.n), rng.permutation(np.flatnonzero(isolated))[:expected])


class ExampleSource:
    """Hides folds of a graph's edges, and computes pair features from the remaining edges."""

    def __init__(
        self,
        graph: Graph,
        embedded_features: np.ndarray,
        similar: np.ndarray,
        rng: np.random.Generator,
        sources: Sequence[Formation] = (),
    ) -> None:
        self.sources = sources
        self.graph, self.embedded_features, self.rng = graph, embedded_features, rng
        self.nodes = informative_nodes(graph, rng)
        if embedded_features.size:  # Then any isolated node may be new, with its edges to come.
            self.nodes = np.flatnonzero(graph.degrees)
        core = Graph.numbered(len(self.nodes), graph.edges[:0])
        core = replace(core, first_side=int(np.sum(self.nodes < graph.first_side)))
        self.core = core.with_rows(
            graph.links.with_pairs(np.searchsorted(self.nodes, graph.links.pairs))
        )
        self.all_similar = similar
        self.similar = similar[
            could_link(graph, similar) & np.isin(similar, self.nodes).all(axis=1)
        ]

    def fold(self, hidden: np.ndarray, limit: int, nodes: np.ndarray | None = None) -> Examples:
        """Return examples with up to `limit` of the `hidden` links, which no feature can see.

        With `nodes`, only the non-edges at those nodes are kept.
        """
        graph, rng, free = self.graph, self.rng, count_non_edges(self.core)
        visible = graph.with_rows(graph.links.take(np.delete(np.arange(len(graph.links)), hidden)))
        evidence = Evidence(visible, self.embedded_features, rng, self.sources)
        count, is_one_way = min(limit, len(hidden)), graph.is_directed and not graph.is_bipartite
        random = min(int(RANDOM * count), free)
        similar = min(int(SIMILAR * count), len(self.similar))
        two_step, three_step = int(TWO_STEP * count), int(THREE_STEP * count)
        if graph.is_bipartite:
            two_step, three_step = 0, two_step + three_step
        replies = visible.links.pairs[
            rng.permutation(len(visible.links))[: count * is_one_way], ::-1
        ]
        near = np.vstack(
            [
                walk_ends(evidence.adjacency, 2, two_step, rng),
                walk_ends(evidence.adjacency, 3, three_step, rng),
                self.similar[rng.choice(len(self.similar), similar, replace=False)],
            ]
        )
        near = rng.permuted(near, axis=1) if is_one_way else np.sort(near, axis=1)
        drawn = np.vstack([self.nodes[sample_non_edges(self.core, random, rng)], near, replies])
        drawn = drawn if nodes is None else drawn[np.isin(drawn, nodes).any(axis=1)]
        pairs = np.vstack([graph.links.pairs[hidden[:count]], drawn[could_link(graph, drawn)]])
        columns = evidence.columns(pairs)

        walked = two_step * (np.exp(columns["allocation"]) - PATH_FLOOR)
        walked += three_step * (np.exp(columns["three_walk"]) - PATH_FLOOR)
        rate = np.maximum(walked, 0) / max(visible.m, 1)
        rate += among(pairs, self.all_similar, graph.n) * similar / max(len(self.similar), 1)
        rate = rate / (1 + is_one_way) + max(random, 1) / max(free, 1)
        rate += columns.get("is_reply", 0) * len(replies) / max(len(visible.links), 1)
        log_rate = np.log(rate * len(hidden) / count).astype(np.float32)
        return Examples(pairs, columns, np.arange(len(pairs)) < count, log_rate)

    def cold_start_fold(self, nodes: np.ndarray, limit: int) -> list[Examples]:
        """Return cold-start examples, made by hiding all the links of `nodes`.

        Only those nodes' pairs are kept, with offsets as if a tenth of the links had been hidden.
        """
        hidden = np.flatnonzero(np.isin(self.graph.links.pairs, nodes).any(axis=1))
        if not 0 < len(hidden) < len(self.graph.links):
            return []
        fold = self.fold(self.rng.permutation(hidden), limit, nodes)
        return [replace(fold, log_rate=fold.log_rate - np.float32(np.log(FOLDS)))]
