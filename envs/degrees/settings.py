"""Settings of the formation process."""

import numpy as np
from pydantic import Field

from graphopt.common.settings import Settings
from graphopt.envs.process import even_cuts

FEWEST_EDGES_PER_STEP = 4


class DegreeSettings(Settings):
    steps: int = Field(32, ge=2, le=256, description="Actions in an episode.")
    refreshes: int = Field(4, ge=1, le=256, description="Passes of the encoder in an episode.")
    draws: int | None = Field(
        None,
        ge=2,
        le=256,
        description="Near and far candidates for an edge. Unset: 5 to 32, by size.",
    )
    sweeps: int = Field(
        100, ge=0, le=100_000, description="The budget for revising a sample. More takes longer."
    )
    subgraph_nodes: int = Field(
        0, ge=0, le=4096, description="Show SAC a subgraph this large, and train a GNN on it."
    )
    max_overlap: float | None = Field(
        None, ge=0, le=100, description="The most of the observed edges, in %, that a sample has."
    )
    keep_shape: bool = Field(
        True, description="Hold components to their sizes, and keep long paths at more overlap."
    )

    def draws_for(self, nodes: int) -> int:
        """More draws follow the softmax more exactly, and a small graph can afford them."""
        return self.draws or int(np.clip(800 / np.sqrt(nodes), 5, 32))

    def cuts(self, edges: int) -> np.ndarray:
        """The number of edges before each step, and at the end. A small graph has fewer steps."""
        return even_cuts(edges, max(2, min(self.steps, edges // FEWEST_EDGES_PER_STEP)))

    def refresh_steps(self, steps: int) -> np.ndarray:
        """The steps before which the encoder runs. The last is the end of the episode."""
        return np.unique(even_cuts(steps, self.refreshes))
