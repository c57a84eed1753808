"""Give weights to a sample's edges: draw values, and assign them by the rank of a latent score.

The score is the sum of a term for each end, a term for their common neighbours, and noise. The
terms are adjusted in rounds, until the nodes have their mean weights, and weight has its observed
rank correlation with common neighbours.
"""

import numpy as np

from graphopt.common.arrays import Arrays, join, part
from graphopt.envs.annotation.marginals import fit_marginal, sorted_draws
from graphopt.envs.annotation.traits import mean_weight_ranks
from graphopt.graph_data.graph import Graph
from graphopt.graph_data.metrics.weighted import embeddedness, standard_ranks

ROUND_EDGES, FEWEST_ROUNDS, MOST_ROUNDS = 4_000_000, 15, 200
NODE_RATE, SLOPE_RATE = 4.0, 2.0


def fit_weights(graph: Graph, weights: np.ndarray) -> Arrays:
    """Return the weights' histogram, and their correlation with embeddedness and reverse edges."""
    ranks, edge = standard_ranks(weights), graph.edge_numbers(graph.links.pairs)
    by_edge = ranks[edge.argsort(stable=True)]
    both_ways = by_edge[np.bincount(edge)[np.sort(edge)] == 2].reshape(-1, 2)
    spread = both_ways.var() if len(both_ways) else 0
    reciprocal = 1 - np.mean(np.diff(both_ways) ** 2) / (2 * spread) if spread else 0
    return join(marginal=fit_marginal(weights)) | {
        "correlation": np.mean(ranks * embeddedness(graph), keepdims=True),
        "reciprocal_correlation": np.clip([reciprocal], 0.0, 1.0),
    }


def draw_weights(
    graph: Graph, model: Arrays, wanted: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Draw a weight for each of `graph.links`. `wanted` is each node's `mean_weight_ranks`."""
    pairs, shared = graph.links.pairs, embeddedness(graph)
    reciprocal = model["reciprocal_correlation"][0]
    drawn, weights = sorted_draws(part(model, "marginal"), len(pairs), rng), np.empty(len(pairs))
    ranks, score_ranks = standard_ranks(drawn), np.empty(len(pairs))
    # The two directions of an edge share this much of their noise.
    noise = np.sqrt(reciprocal) * rng.normal(size=graph.m)[graph.edge_numbers(pairs)]
    noise += np.sqrt(1 - reciprocal) * rng.normal(size=len(pairs))
    term, slope = np.zeros(graph.n), 0.0
    rounds = int(np.clip(ROUND_EDGES // len(pairs), FEWEST_ROUNDS, MOST_ROUNDS))
    for rate in np.linspace(1, 0.2, rounds):
        order = (term[pairs].sum(axis=1) + slope * shared + noise).argsort()
        weights[order], score_ranks[order] = drawn, ranks
        term += rate * NODE_RATE * (wanted - mean_weight_ranks(pairs, weights, graph.n))
        slope += rate * SLOPE_RATE * (model["correlation"][0] - np.mean(score_ranks * shared))
    return weights
