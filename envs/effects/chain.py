"""A Markov chain over the graphs that have the observed degrees."""

from collections.abc import Sequence

import numpy as np

from graphopt.envs.effects import swaps
from graphopt.envs.effects.terms import Kind, Term
from graphopt.graph_data.edge_rows import EdgeRows
from graphopt.graph_data.graph import Graph


class TermChain:
    """Samples graphs in proportion to exp(coefficients . statistics), starting from `graph`.

    A directed graph keeps its in- and out-degrees, and a bipartite one its sides.
    """

    def __init__(self, graph: Graph, terms: Sequence[Term], rng: np.random.Generator) -> None:
        self.graph, self.lists, count = graph, _lists(graph), len(terms)
        kinds, largest = [term.kind for term in terms], int(np.diff(self.lists.start).max())
        decayed = (1 - np.exp(-swaps.DECAY)) ** np.arange(largest + 2)
        self.model = swaps.Model(
            kinds=np.array(kinds, np.int64),
            values=np.stack([term.values for term in terms], axis=1, dtype=float),
            weights=np.exp(swaps.DECAY) * (1 - decayed),
            counts_partners=Kind.SHARED_PARTNERS in kinds,
            counts_cycles=Kind.FOUR_CYCLES in kinds,
            slope=np.zeros(count),
            curvature=np.zeros((count, count)),
            sums=np.zeros(count),
            moments=np.zeros((count, count)),
        )
        self.scratch = swaps.Scratch(
            mark=np.zeros((2, graph.n + 1), np.int32),
            slots=np.zeros((2, 4), np.int64),
            log=np.empty((16 * largest + 8, 2), np.int32),
            structural=np.zeros(2),
            change=np.zeros(count),
            counts=np.zeros(3, np.int64),
            random=rng.integers(1, 2**63, size=1, dtype=np.uint64),
        )
        if self.model.counts_partners:
            swaps.count_partners(self.lists, self.model, self.scratch)

    def run(
        self, coefficients: np.ndarray, count: int, interval: int, penalty: np.ndarray | float = 0
    ) -> np.ndarray:
        """Return the statistics minus the observed ones, after each of `count` intervals.

        `interval` is a number of proposals. `penalty` is the curvature of a quadratic penalty on
        those differences, which holds the chain near the observed statistics.
        """
        records = np.empty((count, len(coefficients)))
        self.model.slope[:], self.model.curvature[:] = coefficients, penalty
        swaps.run_chain(self.lists, self.model, self.scratch, interval, records)
        return records

    @property
    def work(self) -> int:
        """The work done so far, in visits to neighbours."""
        return int(self.scratch.counts[swaps.WORK])

    @property
    def allowed(self) -> int:
        """The number of proposals so far that were possible, and were evaluated in full."""
        return int(self.scratch.counts[swaps.ALLOWED])

    @property
    def moments(self) -> np.ndarray:
        """The second moments of the changes that the proposals so far would make."""
        return self.model.moments / max(self.allowed, 1)

    def sample(self) -> Graph:
        """Return the current graph."""
        lists, slots = self.lists, np.arange(len(self.lists.owner))
        is_tail = slots < (lists.incoming[lists.owner] if lists.is_ordered else lists.twin)
        pairs = np.stack([lists.owner[is_tail], lists.neighbour[is_tail]], axis=1, dtype=np.int64)
        return self.graph.with_rows(EdgeRows(pairs, self.graph.is_directed))


def _lists(graph: Graph) -> swaps.Lists:
    pairs, n = graph.links.pairs, graph.n
    ends = pairs.ravel()
    end_of_slot = np.lexsort((np.arange(len(ends)) % 2, ends)).astype(np.int32)
    degrees = np.bincount(ends, minlength=n)
    start = np.r_[0, degrees.cumsum(), len(ends)].astype(np.int32)
    outgoing = np.bincount(pairs[:, 0], minlength=n) if graph.is_ordered else degrees
    return swaps.Lists(
        start=start,
        incoming=(start[:n] + outgoing).astype(np.int32),
        owner=ends[end_of_slot].astype(np.int32),
        neighbour=ends[end_of_slot ^ 1].astype(np.uint32),
        twin=end_of_slot.argsort().astype(np.int32)[end_of_slot ^ 1],
        edge=end_of_slot // 2,
        partners=np.zeros(len(pairs), np.int32),
        linked=np.flatnonzero(degrees).astype(np.int32),
        inverse_degree=1 / np.append(degrees, 1).clip(1),
        is_ordered=graph.is_ordered,
        is_directed=graph.is_directed and not graph.is_bipartite,
    )
