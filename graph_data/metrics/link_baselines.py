"""Classic link scores from shared neighbours."""

import numpy as np

from graphopt.graph_data.graph import Graph

BASELINES = ("common neighbours", "Adamic-Adar", "resource allocation")
BLOCK_ENTRIES = 2**22


def neighbour_baselines(graph: Graph, pairs: np.ndarray) -> dict[str, np.ndarray]:
    """Shared neighbours of each pair, counted as 1, 1 / log degree and 1 / degree each."""
    adjacency, degrees = graph.adjacency(), np.maximum(graph.degrees, 2)
    weights = np.stack([np.ones(graph.n), 1 / np.log(degrees), 1 / degrees], axis=1)
    block = np.cumsum(degrees[pairs].sum(axis=1)) // BLOCK_ENTRIES
    sums = [
        (adjacency[part[:, 0]] * adjacency[part[:, 1]]) @ weights
        for part in np.split(pairs, np.flatnonzero(np.diff(block)) + 1)
    ]
    # Rounding keeps a tie a tie, whatever order its terms were added in.
    scores = np.concatenate(sums).round(12).T
    return dict(zip(BASELINES, scores, strict=True))
