"""What revision steers a graph towards: the observed graph's totals, or a user's targets."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from graphopt.envs.kernel.conditioning import Conditioning
from graphopt.envs.kernel.layout import Original
from graphopt.envs.revision.chain import Chain
from graphopt.envs.revision.layout import FEATURES, Total
from graphopt.graph_data.graph import Graph

PATH_SOURCES = 512
TOLERANCES = {
    "triangles": (0.01, 0.3),
    "clustering": (0.01, 0.1),
    "four_cycles": (0.01, 0.3),
    "edges_within_groups": (0.05, 1.0),
}
"""The gap in a total that costs one unit of reward: this share of its goal, and this much more."""
MIXING_TOLERANCE, PERIOD_TOLERANCE = 0.005, 0.03


@dataclass(frozen=True, eq=False)
class Goal:
    """The values at which the reward's penalties are zero."""

    statistics: Mapping[str, float]
    """Those of `Chain.statistics`, and the path length. One that is left out is free."""
    closing: np.ndarray
    """The share of the triangles that close in each period."""
    likeness: np.ndarray
    """For each attribute, the mean likeness of an edge's ends."""
    inputs: np.ndarray
    """The observed nodes' surroundings, for inverse RL. Revision does not read them."""
    original: Original
    """The observed graph, of which revision may not copy more than the build did."""
    keeps_surroundings: bool = True
    """Whether the nodes' reward counts. It holds for the observed size and statistics alone."""
    keeps_groups: bool = True
    early_clustering: np.ndarray | None = None
    """The clustering at the end of each period but the last, as a multiple of the final one."""

    @classmethod
    def of(cls, graph: Graph, given: Conditioning) -> "Goal":
        """Measure the observed graph."""
        chain = Chain(graph.edges_in_order(), given, np.random.default_rng(0))
        return cls(
            chain.statistics() | {"path_length": chain.path_length(PATH_SOURCES)()},
            chain.sums[chain.closing_sums] / max(chain.sums[Total.TRIANGLES], 1),
            chain.sums[chain.likeness_sums] / graph.m,
            chain.inputs,
            Original.of(graph, graph.m),
            # With fewer nodes than features, matching them all could give back the observed graph.
            keeps_surroundings=len(chain.inputs) > FEATURES,
            early_clustering=chain.sums[chain.early_sums] / max(chain.sums[Total.CLUSTERING], 1e-9),
        )

    def moved(self, statistics: Mapping[str, float], free: tuple[str, ...]) -> "Goal":
        """Return a goal with these values, and with none for the statistics that are `free`."""
        kept = {name: value for name, value in self.statistics.items() if name not in free}
        return replace(self, statistics={**kept, **statistics}, keeps_surroundings=False)

    def totals(self, chain: Chain) -> tuple[np.ndarray, np.ndarray]:
        """Return the wanted value of each of a chain's sums, and its tolerance.

        That is infinite for a total that is free, and for the nodes' features.
        """
        wanted, tolerance = np.zeros(len(chain.sums)), np.full(len(chain.sums), np.inf)
        for name, (total, offset, unit) in chain.units().items():
            if name in self.statistics:
                share, least = TOLERANCES.get(name, (0, MIXING_TOLERANCE * unit + 0.1))
                wanted[total] = offset + unit * self.statistics[name]
                tolerance[total] = share * wanted[total] + least
        if len(self.closing) > 1 and "triangles" in self.statistics and self.closing.any():
            wanted[chain.closing_sums] = self.closing * wanted[Total.TRIANGLES]
            tolerance[chain.closing_sums] = PERIOD_TOLERANCE * wanted[chain.closing_sums] + 1
        if self.early_clustering is not None and "clustering" in self.statistics:
            wanted[chain.early_sums] = self.early_clustering * wanted[Total.CLUSTERING]
            tolerance[chain.early_sums] = PERIOD_TOLERANCE * wanted[chain.early_sums] + 1
        m = len(chain.wiring.period)
        wanted[chain.likeness_sums], tolerance[chain.likeness_sums] = (
            m * self.likeness,
            m * MIXING_TOLERANCE,
        )
        return wanted, tolerance
