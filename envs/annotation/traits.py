"""Traits: numbers that summarise the directions and the weights of a node's edges."""

import numpy as np

from graphopt.graph_data.attributes import Attribute, attributes_of, mixing
from graphopt.graph_data.graph import Graph
from graphopt.graph_data.metrics.directed import degrees_by_direction, directions
from graphopt.graph_data.metrics.weighted import strengths

MOST_ATTRIBUTES = 16


def has_directions(graph: Graph) -> bool:
    """Whether directions must be modelled. In a bipartite graph, all edges leave the first side."""
    return graph.is_directed and not graph.is_bipartite


def traits_of(graph: Graph) -> list[Attribute]:
    """Return each node's share of mutual and of outgoing edges, and its mean weight's rank.

    Each lies between 0 and 1. A trait is left out if the graph lacks directions or weights.
    """
    traits, links = {}, graph.links
    if has_directions(graph):
        out, into, mutual = degrees_by_direction(graph, directions(graph)).T
        traits["mutual"] = mutual / np.maximum(graph.degrees, 1)
        traits["outgoing"] = np.where(out + into, out / np.maximum(out + into, 1), 0.5)
    if links.weight is not None:
        traits["weight"] = mean_weight_ranks(links.pairs, links.weight, graph.n)
    return [Attribute(name, values) for name, values in traits.items()]


def mean_weight_ranks(pairs: np.ndarray, weights: np.ndarray, n: int) -> np.ndarray:
    """Return the quantile, among all weights, of the mean weight of each node's edges."""
    values, counts = np.unique(weights, return_counts=True)
    means = strengths(pairs, weights, n) / np.bincount(pairs.ravel(), minlength=n).clip(1)
    return np.interp(means, values, (counts.cumsum() - counts / 2) / len(weights))


def attributes_to_mix(graph: Graph, with_columns: bool) -> list[Attribute]:
    """List the attributes whose mixing samples should keep, categorical ones first.

    These are a graph's traits and, if `with_columns`, its most strongly mixing node columns.
    """
    attributes = attributes_of(graph.node_columns()) if with_columns else []
    return most_assortative(attributes, graph) + traits_of(graph)


def most_assortative(attributes: list[Attribute], graph: Graph) -> list[Attribute]:
    """Keep the attributes whose mixing is furthest from that of randomly paired edge ends."""
    chance = np.random.default_rng(0).permutation(graph.edges.ravel()).reshape(-1, 2)
    gaps = np.array([abs(mixing(one, graph.edges) - mixing(one, chance)) for one in attributes])
    kept = np.argsort(-gaps, stable=True)[:MOST_ATTRIBUTES]
    return [attributes[i] for i in sorted(kept) if np.isfinite(gaps[i])]
