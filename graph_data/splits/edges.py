"""Hold out edges for link prediction, and sample non-edges to compare them with."""

from dataclasses import dataclass

import numpy as np

from graphopt.common.errors import InputError
from graphopt.graph_data.edge_rows import EdgeRows
from graphopt.graph_data.graph import Graph, pair_keys
from graphopt.graph_data.signs import is_positive

FEWEST_ISOLATED, NON_EDGES_PER_ISOLATED = 10, 5


@dataclass(frozen=True, eq=False)
class LinkSplit:
    """A training graph with test edges and non-edges. These overlap only in a split by time."""

    train: Graph
    held_out: np.ndarray
    """Edges that `train` lacks, shape (count, 2)."""
    non_edges: np.ndarray
    """Pairs that are neither in `train` nor held out, shape (count, 2)."""
    future: EdgeRows | None = None
    """In a split by time, the held-out rows. Each gets a non-edge to a random target."""

    @property
    def held_rows(self) -> EdgeRows:
        """The held-out edges as rows, with their times in a split by time."""
        return self.future or EdgeRows(self.held_out, self.train.is_directed)

    @property
    def pairs(self) -> np.ndarray:
        """The pairs to score: the held-out edges, then the non-edges."""
        return np.concatenate([self.held_out, self.non_edges])

    @property
    def truth(self) -> np.ndarray:
        """A mask of the `pairs` that are edges."""
        return np.arange(len(self.held_out) + len(self.non_edges)) < len(self.held_out)


def among(pairs: np.ndarray, edges: np.ndarray, n: int) -> np.ndarray:
    """Return a mask of the `pairs`, in either order, that are in sorted `edges` on `n` nodes."""
    keys, known = pair_keys(pairs, n), pair_keys(edges, n)
    return np.searchsorted(known, keys, "left") < np.searchsorted(known, keys, "right")


def is_link(graph: Graph, pairs: np.ndarray) -> np.ndarray:
    """Return a mask of the `pairs` that are edges of `graph`, respecting direction."""
    keys, known = graph.keys_of(pairs), graph.link_keys
    return np.searchsorted(known, keys, "left") < np.searchsorted(known, keys, "right")


def could_link(graph: Graph, pairs: np.ndarray, repeats: bool = False) -> np.ndarray:
    """Return a mask of the `pairs` that could become edges. `repeats` allows existing ones."""
    source, target = pairs.T
    are_two = graph.side[source] < graph.side[target] if graph.is_bipartite else source != target
    return are_two if repeats else are_two & ~is_link(graph, pairs)


def count_non_edges(graph: Graph) -> int:
    """Return the number of pairs in `graph` that could have an edge but do not."""
    return int(_partner_counts(graph).sum()) - len(graph.links)


def _partner_counts(graph: Graph) -> np.ndarray:
    """Return the number of possible pairs in which each node comes first."""
    if graph.is_bipartite:
        return (graph.n - graph.first_side) * (1 - graph.side)
    return graph.n - 1 - np.arange(graph.n) * (not graph.is_directed)


def sample_non_edges(graph: Graph, count: int, rng: np.random.Generator) -> np.ndarray:
    """Sample `count` distinct non-edges of `graph` uniformly. Raise InputError if it has fewer.

    The result has shape (count, 2), with the smaller node first unless the graph is directed. There
    is no rejection step, so dense graphs are as fast as sparse ones.
    """
    available = count_non_edges(graph)
    if count > available:
        raise InputError(
            f"The graph is too dense to test: {count:,} non-edges are needed, but only "
            f"{available:,} pairs of its {graph.n:,} nodes have no edge. Hold out fewer edges."
        )
    # Number all possible pairs. Node u pairs with the last counts[u] nodes other than itself.
    counts, (source, target) = _partner_counts(graph), np.divmod(graph.link_keys, graph.n)
    row_end = counts.cumsum()
    places = row_end[source] - (graph.n - target) + (target < source)
    drawn = rng.choice(available, count, replace=False)
    place = drawn + np.searchsorted(places - np.arange(len(places)), drawn, "right")
    row = np.searchsorted(row_end, place, "right")
    partner = graph.n - (row_end[row] - place)
    return np.stack([row, partner - (partner <= row)], axis=1)


def split_edges(graph: Graph, share: float, seed: int) -> LinkSplit:
    """Hold out edges uniformly at random, and sample as many non-edges of the whole graph.

    Args:
        graph: The graph to split.
        share: The fraction of edges to hold out. Those without a positive weight are not tested.
        seed: The random seed.

    Returns:
        The training graph, test edges and test non-edges.

    Raises:
        InputError: The training or test set would be empty, or there are too few non-edges.
    """
    links, rng = graph.links, np.random.default_rng(seed)
    count = _held_count(share, len(links))
    held_out, kept = map(links.take, np.split(rng.permutation(len(links)), [count]))
    pairs = _positive(held_out).pairs
    return LinkSplit(graph.with_rows(kept), pairs, sample_non_edges(graph, len(pairs), rng))


def split_by_time(graph: Graph, share: float, seed: int) -> LinkSplit:
    """Like `split_edges`, but hold out the latest `share` of the rows.

    Each row's non-edge keeps its source, with a random target from among all the rows' targets.
    """
    rows, rng = graph.rows, np.random.default_rng(seed)
    assert rows is not None and rows.time is not None
    cut = np.searchsorted(rows.time, rows.time[-_held_count(share, len(rows))])
    if not cut:
        raise InputError(
            "Nearly all rows have the earliest time, so no earlier rows are left to train on. "
            "Check the column given with --time."
        )
    past, future = map(rows.take, np.split(np.arange(len(rows)), [cut]))
    future = _positive(future)
    pairs = future.pairs if graph.is_ordered else rng.permuted(future.pairs, axis=1)
    targets = np.unique(rows.pairs[:, 1] if graph.is_ordered else rows.pairs)
    others = np.stack([pairs[:, 0], rng.choice(targets, len(pairs))], axis=1)
    return LinkSplit(graph.with_rows(past), pairs, others, future)


def without_edges(split: LinkSplit, rng: np.random.Generator) -> LinkSplit | None:
    """Return the part of a split that tests the nodes with features but no training edge.

    Each such held-out edge gets non-edges that keep its isolated end, and draw the other at random.
    The result is None if there are too few such edges to measure.
    """
    graph, is_isolated = split.train, split.train.degrees == 0
    edges = split.held_out[is_isolated[split.held_out].any(axis=1)]
    if len(edges) < FEWEST_ISOLATED or (graph.features is None and graph.attributes is None):
        return None
    drawn = edges.repeat(NON_EDGES_PER_ISOLATED, axis=0)
    other = is_isolated[drawn[:, 0]].astype(np.int64)
    low, high = np.array([[0, graph.first_side or graph.n], [graph.first_side, graph.n]])[other].T
    drawn[np.arange(len(drawn)), other] = rng.integers(low, high)
    drawn = drawn[could_link(graph, drawn) & ~is_link(graph.with_rows(split.held_rows), drawn)]
    return LinkSplit(graph, edges, drawn) if len(drawn) else None


def _positive(held_out: EdgeRows) -> EdgeRows:
    if not (kept := is_positive(held_out)).any():
        raise InputError(
            "No held-out edge has a positive weight, so there is no link to find. "
            "Raise --hold-out, or use --unweighted."
        )
    return held_out.take(np.flatnonzero(kept))


def _held_count(share: float, total: int) -> int:
    if not 0 < share < 1:
        raise InputError(f"The share of edges to hold out must lie between 0 and 1, not {share}.")
    count = round(share * total)
    if not 0 < count < total:
        raise InputError(
            f"Holding out {share:.0%} of {total:,} edges leaves none to "
            f"{'test' if count == 0 else 'train'} on. Use a larger graph or another share."
        )
    return count
