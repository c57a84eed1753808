"""The process behind `--epsilon`, which knows only noisy measurements of the graph."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from graphopt.common.arrays import Arrays
from graphopt.common.errors import InputError
from graphopt.envs.degrees.resizing import resample
from graphopt.envs.kernel.conditioning import MOST_GROUPS
from graphopt.envs.private.building import conditioning_of, edge_count, fit_closure, sample_edges
from graphopt.envs.process import Process
from graphopt.graph_data.graph import NO_EDGES, Graph
from graphopt.graph_data.limits import check_size
from graphopt.processes.base import FitOptions, ProcessModel, Sampler
from graphopt.processes.settings import FitSettings
from graphopt.rllib_models.policy import Policy

MEASURED = {
    "degrees": "each node's degree",
    "groups": "each node's group",
    "links": "the edges between each pair of groups",
    "triangles": "the number of triangles",
}
"""What each entry of the array `spent` paid for."""


@dataclass(eq=False)
class Private(ProcessModel[Graph, FitSettings]):
    """Its `graph` has the nodes and no edges. Its arrays are those of `measure`, and `closure`."""

    needs_graph = False

    @classmethod
    def fit(cls, graph: Graph, settings: FitSettings, options: FitOptions) -> Arrays:
        raise InputError("To fit with differential privacy, give --epsilon instead of a process.")

    @staticmethod
    def with_closure(measured: Arrays, seed: int) -> Arrays:
        """Add to the measurements how strongly the build must close triangles."""
        rng = np.random.default_rng(seed)
        given = conditioning_of(measured, rng)
        closure = fit_closure(given, measured["triangles"][0] / given.m, rng)
        return measured | {"closure": np.array([closure])}

    @property
    def privacy(self) -> dict[str, Any]:
        spent = self.arrays["spent"]
        return {
            "epsilon": float(f"{spent.sum():.7g}"),
            "spent": {name: float(f"{one:.7g}") for name, one in zip(MEASURED, spent, strict=True)},
            "noisy_edges": edge_count(self.arrays),
            "noisy_triangles": int(self.arrays["triangles"][0]),
            "groups": len(self.arrays["links"]),
        }

    @property
    def env(self) -> Process:
        raise InputError("A private run has no env, since training would need the real graph.")

    @property
    def given(self) -> str:
        return "noisy degrees, groups, edges between groups, and triangles"

    def sample_size(self, nodes: int | None) -> tuple[int, int]:
        n = len(self.arrays["degrees"])
        return nodes or n, (nodes or n) * self.privacy["noisy_edges"] // n

    def sampler(self, policy: Policy | None) -> Sampler[Graph]:
        return self.sampler_for(policy, None, None, np.random.default_rng(0))

    def sampler_for(
        self, policy: Policy | None, nodes: int | None, like: Graph | None, rng: np.random.Generator
    ) -> Sampler[Graph]:
        if like:
            raise InputError("A private run does not take --like. Give --nodes instead.")
        n, m = self.sample_size(nodes)
        if nodes is not None:
            check_size("The requested graph", n, m)
            if m > n * (n - 1) // 2:
                raise InputError(f"{n} nodes cannot have this mean degree. Ask for more nodes.")
        empty = self.graph if nodes is None and self.graph.n else Graph.numbered(n, NO_EDGES)
        triangles = self.privacy["noisy_triangles"] / self.privacy["noisy_edges"]

        def sample(rng: np.random.Generator) -> Graph:
            given, closure = conditioning_of(self.arrays, rng), self.arrays["closure"][0]
            if nodes is not None:
                copies = max(1, min(n // given.n, MOST_GROUPS // len(given.links)))
                given = resample(given, n, m, rng, copies=copies)[0]
            edges = sample_edges(given, closure, triangles, self.settings.sweeps, rng)
            return empty.with_edges(edges)

        return sample

    def next_edges(self, policy: Policy | None, count: int, rng: np.random.Generator) -> np.ndarray:
        raise InputError("A private run has no real graph to continue.")
