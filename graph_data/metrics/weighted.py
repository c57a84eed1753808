"""Strengths, and how weights go with the structure."""

import numpy as np
from scipy.stats import rankdata

from graphopt.graph_data.graph import Graph
from graphopt.graph_data.metrics.counting import row_products


def strengths(pairs: np.ndarray, weights: np.ndarray, n: int) -> np.ndarray:
    """Each node's sum of weights, in and out."""
    return np.bincount(pairs.ravel(), weights.repeat(2), n)


def standard_ranks(values: np.ndarray) -> np.ndarray:
    """The mean product of two of these is their rank correlation. Equal values give zeros."""
    ranks = rankdata(values) - (len(values) + 1) / 2
    return ranks / (ranks.std() or 1)


def embeddedness(graph: Graph) -> np.ndarray:
    """The `standard_ranks` of the number of neighbours that each link's ends share."""
    adjacency = graph.adjacency()
    return standard_ranks(row_products(adjacency, adjacency, graph.links.pairs))
