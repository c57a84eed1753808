"""Weigh a sample's edges: draw values, and deal them out by the rank of a latent score.

The score is a term for each end, one for the neighbours that they share, and noise. The terms are
adjusted in rounds, until the nodes have their mean weights and the graph its rank correlation.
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
    ranks, edge = standard_ranks(weights), graph.edge_numbers(graph.links.pairs)
    both_ways = ranks[edge.argsort(stable=True)][np.bincount(edge)[np.sort(edge)] == 2].reshape(
        -1, 2
    )
    spread = both_ways.var() if len(both_ways) else 0
    echo = 1 - np.mean(np.diff(both_ways) ** 2) / (2 * spread) if spread else 0
    return join(marginal=fit_marginal(weights)) | {
        "correlation": np.mean(ranks * embeddedness(graph), keepdims=True),
        "echo": np.clip([echo], 0.0, 1.0),
    }


def drawn_weights(
    graph: Graph, model: Arrays, wanted: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """One for each of `graph.links`. `wanted` is the nodes' trait."""
    pairs, shared, echo = graph.links.pairs, embeddedness(graph), model["echo"][0]
    dealt, weights = sorted_draws(part(model, "marginal"), len(pairs), rng), np.empty(len(pairs))
    ranks, score_ranks = standard_ranks(dealt), np.empty(len(pairs))
    # The two directions of an edge share this much of their noise.
    noise = np.sqrt(echo) * rng.normal(size=graph.m)[graph.edge_numbers(pairs)]
    noise += np.sqrt(1 - echo) * rng.normal(size=len(pairs))
    term, slope = np.zeros(graph.n), 0.0
    rounds = int(np.clip(ROUND_EDGES // len(pairs), FEWEST_ROUNDS, MOST_ROUNDS))
    for pace in np.linspace(1, 0.2, rounds):
        order = (term[pairs].sum(axis=1) + slope * shared + noise).argsort()
        weights[order], score_ranks[order] = dealt, ranks
        term += pace * NODE_RATE * (wanted - mean_weight_ranks(pairs, weights, graph.n))
        slope += pace * SLOPE_RATE * (model["correlation"][0] - np.mean(score_ranks * shared))
    return weights
