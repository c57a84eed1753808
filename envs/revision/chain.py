"""The Markov chain of one graph under revision: its arrays, and the sums that the reward reads."""

from collections.abc import Callable

import numpy as np
import scipy.sparse as sp

from graphopt.envs.kernel.conditioning import PERIODS, Conditioning
from graphopt.envs.kernel.layout import NO_ORIGINAL, Original, read_only
from graphopt.envs.revision import layout as at
from graphopt.envs.revision.layout import FEATURES, GRAPH_SUMS, HIDDEN, INPUTS, GraphSum
from graphopt.envs.revision.neighbourhoods import count_all
from graphopt.envs.revision.swaps import run_chain
from graphopt.graph_data.metrics.counting import mean_distance

NO_LAYER = np.zeros((INPUTS + 1, HIDDEN), np.float32)
MOST_TRIES = 20
"""How many proposals are made for each sampled swap, since the constraints reject many."""


class Chain:
    """A graph that changes by edge swaps, while its sums and its node features stay exact.

    Args:
        edges: The edges, in the order in which they formed.
        given: The groups, types, attributes and periods.
        rng: The source of all proposals.
        layer: The reward's first layer, with the bias as its last row.
        original: The observed graph, whose edges are counted as copies.
        keeps_groups: Whether to forbid swaps that take the edge counts between groups further from
            the given ones.
    """

    def __init__(
        self,
        edges: np.ndarray,
        given: Conditioning,
        rng: np.random.Generator,
        layer: np.ndarray = NO_LAYER,
        original: Original = NO_ORIGINAL,
        keeps_groups: bool = True,
    ) -> None:
        n, periods = given.n, 1 if given.periods is None else PERIODS
        cell = given.group if keeps_groups else np.arange(n) < given.first_side
        self.adjacency = _adjacency(edges, cell.astype(np.int32), given.attributes, periods, rng)
        if keeps_groups:
            self.adjacency.excess[:] = _excess(edges, given)
        self.nodes, self.original, self.rng = _nodes(self.adjacency, given, periods), original, rng
        early, similarity = GRAPH_SUMS + periods, GRAPH_SUMS + 2 * periods - 1
        size = similarity + given.attributes.shape[1] + FEATURES
        self.sums = np.zeros(size)  # See `GraphSum` for the layout.
        self.closing_sums, self.early_sums = slice(GRAPH_SUMS, early), slice(early, similarity)
        """The slices of `sums` with each period's triangles, and the clustering at its end."""
        self.similarity_sums = slice(similarity, -FEATURES)
        """The slice of `sums` with the similarity in each attribute."""
        self.objective = at.Objective(
            weights=read_only(layer.astype(np.float32).ravel()),
            slope=np.zeros(size, np.float32),
            curvature=np.zeros((size, size), np.float32),
            sums=self.sums,
            limits=np.full(GRAPH_SUMS, np.inf),
        )
        self.scratch = _scratch(n, size, rng)
        count_all(self.adjacency, self.nodes, original, self.objective, np.zeros((n, 2), np.int32))
        self.sums[GraphSum.GROUP_ERROR] = abs(self.adjacency.excess).sum()

    @property
    def edges(self) -> np.ndarray:
        """The current edges. Each has the position of the edge that it replaced."""
        adjacency = self.adjacency
        edges = np.empty((len(adjacency.period), 2), np.int32)
        edges[adjacency.edge, 1 * (adjacency.owner > adjacency.neighbour)] = adjacency.owner
        return edges

    @property
    def inputs(self) -> np.ndarray:
        """The reward's inputs, with a row for each node that has an edge."""
        return self.nodes.features[self.nodes.degree > 0, :INPUTS]

    def units(self) -> dict[str, tuple[GraphSum, float, float]]:
        """Map each statistic to (index, offset, unit): sums[index] = offset + unit * statistic."""
        degree, m = self.nodes.degree.astype(float), len(self.adjacency.period)
        mean = np.average(degree, weights=degree)
        variance = max(np.average((degree - mean) ** 2, weights=degree), 1e-6)
        return {
            "triangles": (GraphSum.TRIANGLES, 0, m),
            "clustering": (GraphSum.CLUSTERING, 0, len(degree)),
            "four_cycles": (GraphSum.FOUR_CYCLES, 0, m),
            "assortativity": (GraphSum.DEGREE_PRODUCT, m * mean**2, m * variance),
            "edges_within_groups": (GraphSum.WITHIN_GROUPS, 0, m),
        }

    def statistics(self) -> dict[str, float]:
        """Return the statistics in the units of `PartialGraph`, which counts cycles per edge."""
        return {
            name: float((self.sums[total] - offset) / unit)
            for name, (total, offset, unit) in self.units().items()
        }

    def path_length(self, sources: int) -> Callable[[], float]:
        """Return a function that estimates the mean path length from `sources` fixed nodes."""
        degree, start = self.nodes.degree, self.adjacency.start[:-2]
        ranked = np.argsort(self.rng.random(len(degree)) - degree)[: np.count_nonzero(degree)]
        count = min(sources, len(ranked))
        chosen = ranked[((np.arange(count) + self.rng.random()) * len(ranked) / count).astype(int)]
        return lambda: mean_distance(start, degree, self.adjacency.neighbour, chosen)

    def sample_changes(self, count: int, work: int) -> np.ndarray:
        """Return the change in the sums of up to `count` proposed swaps, and keep none of them."""
        changes, counts = np.zeros((count, len(self.sums))), self.scratch.counts
        before = counts[at.PROPOSED]
        self._run(MOST_TRIES * count, work, changes)
        return changes[: counts[at.PROPOSED] - before]

    def run(self, slope: np.ndarray, curvature: np.ndarray, proposals: int, work: int) -> None:
        """Run the chain under this `Objective`, until the `proposals` or the `work` run out."""
        self.objective.slope[:], self.objective.curvature[:] = slope, curvature
        self._run(proposals, work, np.zeros((0, len(slope))))

    def _run(self, proposals: int, work: int, changes: np.ndarray) -> None:
        arrays = self.adjacency, self.nodes, self.original, self.objective, self.scratch
        run_chain(*arrays, proposals, work, changes)

    def checkpoint(self) -> Callable[[], None]:
        """Return a function that puts the graph back as it is now."""
        adjacency, nodes = self.adjacency, self.nodes
        state = [adjacency.neighbour, adjacency.twin, adjacency.edge, adjacency.excess]
        state += [nodes.cycles, nodes.features, self.sums]
        copies = [array.copy() for array in state]

        def restore() -> None:
            for array, copy in zip(state, copies, strict=True):
                array[...] = copy

        return restore


def _excess(edges: np.ndarray, given: Conditioning) -> np.ndarray:
    """Count the edges between each pair of groups, minus the given count, as an upper triangle."""
    excess = np.diag(given.links.diagonal()) / 2 - np.triu(given.links)
    np.add.at(excess, tuple(np.sort(given.group[edges]).T), 1)
    return excess.round()


def _adjacency(
    edges: np.ndarray,
    cell: np.ndarray,
    attributes: np.ndarray,
    periods: int,
    rng: np.random.Generator,
) -> at.Adjacency:
    ends, m = edges.ravel(), len(edges)
    end_of_slot = np.argsort(ends.astype(np.int64) * 2 * m + np.arange(2 * m)).astype(np.int32)
    slot_of_end = np.empty_like(end_of_slot)
    slot_of_end[end_of_slot] = np.arange(2 * m, dtype=np.int32)
    degree = np.bincount(ends, minlength=len(cell))
    linked = rng.permutation(np.flatnonzero(degree)).astype(np.int32)
    keys = [degree, *attributes.T]
    ranked = np.array([linked[np.lexsort((key[linked], cell[linked]))] for key in keys])
    rank = np.zeros((len(keys), len(cell)), np.int32)
    np.put_along_axis(rank, ranked, np.arange(len(linked)), axis=1)
    return at.Adjacency(
        start=np.r_[0, degree.cumsum(), 2 * m].astype(np.int32),
        owner=ends[end_of_slot].astype(np.int32, copy=False),
        neighbour=ends[end_of_slot ^ 1].astype(np.int32, copy=False),
        twin=slot_of_end[end_of_slot ^ 1],
        edge=end_of_slot // 2,
        period=(1 + np.arange(m) * periods // m).astype(np.int8),
        cell=cell,
        excess=np.zeros((cell.max() + 1,) * 2, np.int32),
        ranked=ranked,
        rank=rank,
        cell_start=np.append(0, np.bincount(cell[linked]).cumsum()),
    )


def _nodes(adjacency: at.Adjacency, given: Conditioning, periods: int) -> at.Nodes:
    n, indptr = given.n, adjacency.start[:-1]
    matrix = sp.csr_array((np.ones(indptr[-1]), adjacency.neighbour, indptr), (n, n), copy=True)
    # Fine types leave so few swaps that keeping the components too would leave almost none.
    component = sp.csgraph.connected_components(matrix, connection="strong")[1]
    return at.Nodes(
        degree=np.diff(indptr),
        log_degree=np.log(np.diff(indptr).clip(1), dtype=np.float32),
        group=given.group.astype(np.int32),
        type=given.types.astype(np.int32),
        component=component if given.node_types is None else np.full_like(component, -1),
        attributes=read_only(given.attributes),
        categories=given.categories,
        early_gain=_early_gain(adjacency, n, periods),
        cycles=np.zeros((n, 2), np.int64),
        features=np.zeros((n, FEATURES), np.float32),
    )


def _early_gain(adjacency: at.Adjacency, n: int, periods: int) -> np.ndarray:
    """Compute `Nodes.early_gain`. Early clustering is n times the mean over nodes linked so far."""
    cells = adjacency.owner.astype(np.int64) * periods + adjacency.period[adjacency.edge] - 1
    degree = np.bincount(cells, minlength=n * periods).reshape(n, periods).cumsum(axis=1)[:, :-1]
    active = np.count_nonzero(degree, axis=0).clip(1)
    return (2 * n / active / (degree * (degree - 1)).clip(1)).astype(np.float32)


def _scratch(n: int, sums: int, rng: np.random.Generator) -> at.Scratch:
    return at.Scratch(
        mark=np.zeros(n + 1, np.int8),
        touched=np.empty(n, np.int32),
        place=np.zeros(n, np.int32),
        cycles=np.empty((n, 2), np.int64),
        features=np.empty((n, FEATURES), np.float32),
        change=np.zeros(sums, np.float32),
        slope_drop=np.zeros(sums, np.float32),
        queue=np.empty((2, n), np.int32),
        search=np.zeros((3, 2), np.int64),
        counts=np.zeros(4, np.int64),
        random=rng.integers(1, 2**63, size=1, dtype=np.uint64),
    )
