"""One graph under revision: the kernel's arrays, and the sums that the reward is made of."""

from collections.abc import Callable

import numpy as np
import scipy.sparse as sp

from graphopt.envs.kernel.conditioning import PERIODS, Conditioning
from graphopt.envs.kernel.layout import NO_ORIGINAL, Original, read_only
from graphopt.envs.revision import layout as at
from graphopt.envs.revision.layout import FEATURES, HIDDEN, INPUTS, TOTALS, Total
from graphopt.envs.revision.surroundings import count_all
from graphopt.envs.revision.swaps import run_chain
from graphopt.graph_data.metrics.counting import mean_distance

NO_LAYER = np.zeros((INPUTS + 1, HIDDEN), np.float32)
MOST_TRIES = 20
"""Proposals for each swap that is wanted, since the rules refuse many."""


class Chain:
    """A graph that changes by edge swaps, with its totals and its nodes' features kept exact.

    Args:
        edges: The graph, in the order of its formation.
        given: Its groups, sides, attributes and periods.
        rng: The source of all proposals.
        layer: The reward's first layer, with the bias as its last row.
        original: The observed graph, whose edges are counted as copies.
        keeps_groups: Whether the counts of edges between groups may only near the given ones.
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
        self.wiring = _wiring(edges, cell.astype(np.int32), given.attributes, periods, rng)
        if keeps_groups:
            self.wiring.excess[:] = _excess(edges, given)
        self.nodes, self.original, self.rng = _nodes(self.wiring, given, periods), original, rng
        early, likeness = TOTALS + periods, TOTALS + 2 * periods - 1
        size = likeness + given.attributes.shape[1] + FEATURES
        self.sums = np.zeros(size)
        """See `Total`."""
        self.closing_sums, self.early_sums = slice(TOTALS, early), slice(early, likeness)
        """Where the sums hold the triangles of each period, and the clustering at its end."""
        self.likeness_sums = slice(likeness, -FEATURES)
        """Where they hold the likeness in each attribute."""
        self.objective = at.Objective(
            weights=read_only(layer.astype(np.float32).ravel()),
            slope=np.zeros(size, np.float32),
            curvature=np.zeros((size, size), np.float32),
            sums=self.sums,
            limits=np.full(TOTALS, np.inf),
        )
        self.scratch = _scratch(n, size, rng)
        count_all(self.wiring, self.nodes, original, self.objective, np.zeros((n, 2), np.int32))
        self.sums[Total.STRAY_EDGES] = abs(self.wiring.excess).sum()

    @property
    def edges(self) -> np.ndarray:
        """Each has the place in the order of formation of the edge that it replaced."""
        wiring = self.wiring
        edges = np.empty((len(wiring.period), 2), np.int32)
        edges[wiring.edge, 1 * (wiring.owner > wiring.neighbour)] = wiring.owner
        return edges

    @property
    def inputs(self) -> np.ndarray:
        """A row for each node that has an edge."""
        return self.nodes.features[self.nodes.degree > 0, :INPUTS]

    def units(self) -> dict[str, tuple[Total, float, float]]:
        """For each statistic, its total, and that total's offset and its rise for each unit."""
        degree, m = self.nodes.degree.astype(float), len(self.wiring.period)
        mean = np.average(degree, weights=degree)
        variance = max(np.average((degree - mean) ** 2, weights=degree), 1e-6)
        return {
            "triangles": (Total.TRIANGLES, 0, m),
            "clustering": (Total.CLUSTERING, 0, len(degree)),
            "four_cycles": (Total.FOUR_CYCLES, 0, m),
            "assortativity": (Total.DEGREE_PRODUCT, m * mean**2, m * variance),
            "edges_within_groups": (Total.WITHIN_GROUPS, 0, m),
        }

    def statistics(self) -> dict[str, float]:
        """As a partial graph has them, so that cycles are counted for each edge."""
        return {
            name: float((self.sums[total] - offset) / unit)
            for name, (total, offset, unit) in self.units().items()
        }

    def path_length(self, sources: int) -> Callable[[], float]:
        """Return an estimator of the mean path length, from nodes spread over the degrees."""
        degree, start = self.nodes.degree, self.wiring.start[:-2]
        ranked = np.argsort(self.rng.random(len(degree)) - degree)[: np.count_nonzero(degree)]
        count = min(sources, len(ranked))
        chosen = ranked[((np.arange(count) + self.rng.random()) * len(ranked) / count).astype(int)]
        return lambda: mean_distance(start, degree, self.wiring.neighbour, chosen)

    def sample_changes(self, count: int, work: int) -> np.ndarray:
        """Return the change in the sums of up to `count` proposed swaps, and keep none of them."""
        changes, counts = np.zeros((count, len(self.sums))), self.scratch.counts
        before = counts[at.PROPOSED]
        self._run(MOST_TRIES * count, work, changes)
        return changes[: counts[at.PROPOSED] - before]

    def run(self, slope: np.ndarray, curvature: np.ndarray, proposals: int, work: int) -> None:
        """Revise under a reward with this slope and curvature in the sums, within a budget."""
        self.objective.slope[:], self.objective.curvature[:] = slope, curvature
        self._run(proposals, work, np.zeros((0, len(slope))))

    def _run(self, proposals: int, work: int, changes: np.ndarray) -> None:
        arrays = self.wiring, self.nodes, self.original, self.objective, self.scratch
        run_chain(*arrays, proposals, work, changes)

    def checkpoint(self) -> Callable[[], None]:
        """Return a function that puts the graph back as it is now."""
        wiring, nodes = self.wiring, self.nodes
        state = [wiring.neighbour, wiring.twin, wiring.edge, wiring.excess]
        state += [nodes.cycles, nodes.features, self.sums]
        copies = [array.copy() for array in state]

        def restore() -> None:
            for array, copy in zip(state, copies, strict=True):
                array[...] = copy

        return restore


def _excess(edges: np.ndarray, given: Conditioning) -> np.ndarray:
    """Return the edges between each pair of groups, less the given ones, as an upper triangle."""
    excess = np.diag(given.links.diagonal()) / 2 - np.triu(given.links)
    np.add.at(excess, tuple(np.sort(given.group[edges]).T), 1)
    return excess.round()


def _wiring(
    edges: np.ndarray,
    cell: np.ndarray,
    attributes: np.ndarray,
    periods: int,
    rng: np.random.Generator,
) -> at.Wiring:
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
    return at.Wiring(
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


def _nodes(wiring: at.Wiring, given: Conditioning, periods: int) -> at.Nodes:
    n, indptr = given.n, wiring.start[:-1]
    adjacency = sp.csr_array((np.ones(indptr[-1]), wiring.neighbour, indptr), (n, n), copy=True)
    return at.Nodes(
        degree=np.diff(indptr),
        log_degree=np.log(np.diff(indptr).clip(1), dtype=np.float32),
        group=given.group.astype(np.int32),
        side=np.zeros(n, np.int8) if given.side is None else given.side.astype(np.int8),
        component=sp.csgraph.connected_components(adjacency, connection="strong")[1],
        attributes=read_only(given.attributes),
        categories=given.categories,
        early_rise=_early_rise(wiring, n, periods),
        cycles=np.zeros((n, 2), np.int64),
        features=np.zeros((n, FEATURES), np.float32),
    )


def _early_rise(wiring: at.Wiring, n: int, periods: int) -> np.ndarray:
    """Early clustering is the mean over the nodes that have an edge by then, times all nodes."""
    cells = wiring.owner.astype(np.int64) * periods + wiring.period[wiring.edge] - 1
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
        pull=np.zeros(sums, np.float32),
        queue=np.empty((2, n), np.int32),
        search=np.zeros((3, 2), np.int64),
        counts=np.zeros(4, np.int64),
        random=rng.integers(1, 2**63, size=1, dtype=np.uint64),
    )
