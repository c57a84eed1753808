"""What revision aims at: the observed graph's statistics, or a user's targets."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from graphopt.envs.kernel.conditioning import Conditioning
from graphopt.envs.kernel.layout import Original
from graphopt.envs.revision.chain import Chain
from graphopt.envs.revision.layout import FEATURES, GraphSum
from graphopt.envs.revision.objective import UserObjective
from graphopt.envs.revision.reward import TRAINING_SHARE
from graphopt.graph_data.graph import Graph

PATH_SOURCES = 512
TOLERANCES = {
    "triangles": (0.01, 0.3),
    "clustering": (0.01, 0.1),
    "four_cycles": (0.01, 0.3),
    "edges_within_groups": (0.05, 1.0),
}
"""The error in a sum that costs one unit of reward, as (share of its target, constant to add)."""
MIXING_TOLERANCE, PERIOD_TOLERANCE = 0.005, 0.03


@dataclass(frozen=True, eq=False)
class Goal:
    """The values at which the reward's penalties are zero."""

    statistics: Mapping[str, float]  # Those of `Chain.statistics`, and the path length, if wanted.
    closing: np.ndarray  # The share of the triangles that close in each period.
    similarity: np.ndarray  # For each attribute, the mean similarity of an edge's two ends.
    inputs: np.ndarray  # The observed nodes' reward inputs. Only inverse RL reads them.
    original: Original  # The observed graph. Revision may not add to the copies of its edges.
    uses_node_reward: bool = True
    """Whether the node reward is used. It is valid only for the observed size and statistics."""
    keeps_groups: bool = True
    early_clustering: np.ndarray | None = None
    """The clustering at the end of each period but the last, as a multiple of the final one."""
    objective: UserObjective | None = None  # A user's score of the whole graph, which is raised.

    @classmethod
    def of(cls, graph: Graph, given: Conditioning) -> "Goal":
        """Measure the goal of an observed graph, whose conditioning is `given`."""
        chain = Chain(graph.edges_in_order(), given, np.random.default_rng(0))
        return cls(
            chain.statistics() | {"path_length": chain.path_length(PATH_SOURCES)()},
            chain.sums[chain.closing_sums] / max(chain.sums[GraphSum.TRIANGLES], 1),
            chain.sums[chain.similarity_sums] / graph.m,
            chain.inputs,
            Original.of(graph, graph.m),
            # With fewer nodes than features, matching them all could give back the observed graph.
            uses_node_reward=len(chain.inputs) > FEATURES,
            early_clustering=chain.sums[chain.early_sums]
            / max(chain.sums[GraphSum.CLUSTERING], 1e-9),
        )

    def with_statistics(self, statistics: Mapping[str, float], free: tuple[str, ...]) -> "Goal":
        """Return a goal with these `statistics`, in which those named in `free` have no target."""
        kept = {name: value for name, value in self.statistics.items() if name not in free}
        return replace(self, statistics={**kept, **statistics}, uses_node_reward=False)

    def training_sweeps(self, sweeps: int) -> int:
        """Return a training episode's share of the sweeps. An objective gets at least one."""
        return max(sweeps // TRAINING_SHARE, bool(self.objective))

    def target_sums(self, chain: Chain) -> tuple[np.ndarray, np.ndarray]:
        """Return the target and the tolerance for each of a chain's sums.

        The tolerance is infinite for a sum without a target, and for the node features.
        """
        wanted, tolerance = np.zeros(len(chain.sums)), np.full(len(chain.sums), np.inf)
        for name, (total, offset, unit) in chain.units().items():
            if name in self.statistics:
                share, least = TOLERANCES.get(name, (0, MIXING_TOLERANCE * unit + 0.1))
                wanted[total] = offset + unit * self.statistics[name]
                tolerance[total] = share * wanted[total] + least
        if len(self.closing) > 1 and "triangles" in self.statistics and self.closing.any():
            wanted[chain.closing_sums] = self.closing * wanted[GraphSum.TRIANGLES]
            tolerance[chain.closing_sums] = PERIOD_TOLERANCE * wanted[chain.closing_sums] + 1
        if self.early_clustering is not None and "clustering" in self.statistics:
            wanted[chain.early_sums] = self.early_clustering * wanted[GraphSum.CLUSTERING]
            tolerance[chain.early_sums] = PERIOD_TOLERANCE * wanted[chain.early_sums] + 1
        m = len(chain.adjacency.period)
        wanted[chain.similarity_sums], tolerance[chain.similarity_sums] = (
            m * self.similarity,
            m * MIXING_TOLERANCE,
        )
        return wanted, tolerance
