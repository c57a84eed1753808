"""One graph being formed: the kernel's site, the encoder's view of it, and its statistics."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from envs.blueprint import Blueprint
from envs.kernel import layout as at
from envs.kernel.candidates import new_slate
from envs.kernel.growth import grow
from envs.kernel.layout import NO_ORIGINAL, Original, Taste, empty_site
from graph_data.counting import mean_distance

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
    """What an encoder makes of a partial graph."""

    query: np.ndarray
    key: np.ndarray
    pooled: np.ndarray


Embed = Callable[[np.ndarray, np.ndarray], Embedding]
"""An encoder: from node inputs (n, NODE_INPUTS) and edges (count, 2) to an embedding."""


def no_encoder(inputs: np.ndarray, edges: np.ndarray) -> Embedding:
    nothing = np.zeros((len(inputs), 0), np.float32)
    return Embedding(nothing, nothing, np.zeros(POOLED))


class Construction:
    """A partial graph that grows towards a blueprint."""

    def __init__(
        self,
        plan: Blueprint,
        rng: np.random.Generator,
        draws: int,
        content: np.ndarray | None = None,
    ) -> None:
        self.plan = plan
        self.site = empty_site(plan, rng)
        self.slate = new_slate(len(plan.links), draws)
        self.content = at.read_only(
            np.zeros((plan.n, 0), np.float32) if content is None else content
        )
        self.embedding = no_encoder(self.content, self.edges)
        self.path_length = 0.0
        ends = plan.degree.astype(float)
        self._end_mean = np.average(ends, weights=ends)
        self._end_variance = np.average((ends - self._end_mean) ** 2, weights=ends)

    @property
    def edges(self) -> np.ndarray:
        return self.site.edges[: self.site.cursor[at.EDGES]]

    @property
    def copies(self) -> int:
        """How many of the edges are in the `Original` that `grow` was shown."""
        return int(self.site.cursor[at.COPIES])

    def taste(self, weights: np.ndarray) -> Taste:
        query, key, _ = self.embedding
        return Taste(weights.astype(np.float32), query, key, self.content)

    def grow(self, weights: np.ndarray, until: int, original: Original = NO_ORIGINAL) -> None:
        """Add edges under one taste until there are `until`."""
        grow(self.site, self.taste(weights), self.slate, original, until)

    def allow_shortcuts(self, quota: float) -> None:
        """Let each group act as if this many more of its ends were due, to anywhere."""
        self.site.shortcut[:] = quota * self.plan.links.sum(axis=1) / (2 * self.plan.m)

    def node_inputs(self) -> np.ndarray:
        """What the encoder knows of each node: its budgets, and how much of them is spent."""
        node, trait = self.site.node, self.site.trait
        degree, triangles = node[:, at.DEGREE], node[:, at.TRIANGLES]
        columns = (
            trait[:, at.PROMINENCE],
            2 * trait[:, at.PER_EDGE],
            2 * trait[:, at.CLUSTERING],
            2 * degree * trait[:, at.PER_EDGE],
            2 * triangles * trait[:, at.PER_PAIR],
            np.log1p(degree),
        )
        return np.stack(columns, axis=1, dtype=np.float32)

    def refresh(self, embed: Embed) -> None:
        """Bring up to date the two things that take a pass over the whole graph."""
        self.embedding = embed(self.node_inputs(), self.edges)
        start, degree = (self.site.node[:, column].copy() for column in (at.START, at.DEGREE))
        # Sources spread evenly over the ranks of degree make a steadier mean than random ones.
        linked = self.site.turns[degree[self.site.turns] > 0]
        sources = np.ascontiguousarray(linked[:: len(linked) // PATH_SOURCES + 1])
        self.path_length = mean_distance(start, degree, self.site.neighbours, sources)

    def statistics(self) -> np.ndarray:
        """The values of STATISTICS, none of which grows with the graph's size alone.

        Degrees are taken at their budgets, so that each sum only ever gains terms, and ends at
        the statistic of the finished graph.
        """
        total, n, m = self.site.total, self.plan.n, self.plan.m
        mean, made = self._end_mean, len(self.edges)
        covariance = total[at.DEGREE_PRODUCT] - mean * total[at.DEGREE_SUM] + made * mean**2
        return np.array(
            [
                total[at.CLOSED] / m,
                total[at.CLUSTERED] / n,
                total[at.CYCLES] / m,
                covariance / (m * max(self._end_variance, 1e-6)),
                total[at.LARGEST] / n,
                1 - total[at.MERGES] / n,
                total[at.INSIDE] / m,
                self.path_length,
                *self.embedding.pooled,
            ]
        )
