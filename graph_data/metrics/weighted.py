"""Node strengths, and the correlation between edge weights and structure."""

import numpy as np
from scipy.stats import rankdata

from graphopt.graph_data.graph import Graph
from graphopt.graph_data.metrics.counting import row_products


def strengths(pairs: np.ndarray, weights: np.ndarray, n: int) -> np.ndarray:
    """Return the sum of the `weights` of the `pairs` at each of `n` nodes, in and out."""
    return np.bincount(pairs.ravel(), weights.repeat(2), n)


def standard_ranks(values: np.ndarray) -> np.ndarray:
    """Return z-scored ranks of `values`. The mean product of two such arrays is Spearman's rho."""
    ranks = rankdata(values) - (len(values) + 1) / 2
    return ranks / (ranks.std() or 1)


def embeddedness(graph: Graph) -> np.ndarray:
    """Return the `standard_ranks` of each link's number of common neighbours in `graph`."""
    adjacency = graph.adjacency()
    return standard_ranks(row_products(adjacency, adjacency, graph.links.pairs))
