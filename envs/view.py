"""A padded subgraph in the observation, for a learner that trains its encoder end to end."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class View:
    """The shape of a subgraph in an observation: padded node inputs, and then padded edges."""

    nodes: int  # The most nodes.
    edges: int  # The most edges.
    inputs: int  # The number of inputs for each node.
    width: int  # The size of the node embeddings that the learner computes.

    @property
    def size(self) -> int:
        """The length of a packed subgraph."""
        return 2 + self.nodes * self.inputs + 2 * self.edges

    def pack(self, inputs: np.ndarray, edges: np.ndarray) -> np.ndarray:
        """Pack the newest edges that fit into one row, after the counts of nodes and edges."""
        edges = edges[::-1][: self.edges]
        if len(inputs) > self.nodes:
            ends = edges.ravel()
            first_seen = np.sort(np.unique(ends, return_index=True)[1])
            if len(first_seen) > self.nodes:
                edges = edges[: first_seen[self.nodes] // 2]
            shown, numbers = np.unique(edges, return_inverse=True)
            inputs, edges = inputs[shown], numbers
        row = np.zeros(self.size, np.float32)
        row[:2] = len(inputs), len(edges)
        row[2 : 2 + inputs.size] = inputs.ravel()
        start = 2 + self.nodes * self.inputs
        row[start : start + edges.size] = edges.ravel()
        return row
