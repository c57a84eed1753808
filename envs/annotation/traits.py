"""What a node's edges say of it: how they point, and how much they weigh."""

import numpy as np

from graphopt.graph_data.attributes import Attribute, attributes_of, mixing
from graphopt.graph_data.graph import Graph
from graphopt.graph_data.metrics.directed import degrees_by_direction, directions
from graphopt.graph_data.metrics.weighted import strengths

MOST_GUIDES = 16


def has_directions(graph: Graph) -> bool:
    """With two sides, all edges go from the first to the second."""
    return graph.is_directed and not graph.is_bipartite


def traits_of(graph: Graph) -> list[Attribute]:
    """Each is a number from 0 to 1. A mean weight is given as its rank among all weights."""
    traits, links = {}, graph.links
    if has_directions(graph):
        out, into, mutual = degrees_by_direction(graph, directions(graph)).T
        traits["mutual"] = mutual / np.maximum(graph.degrees, 1)
        traits["outgoing"] = np.where(out + into, out / np.maximum(out + into, 1), 0.5)
    if links.weight is not None:
        traits["weight"] = mean_weight_ranks(links.pairs, links.weight, graph.n)
    return [Attribute(name, values) for name, values in traits.items()]


def mean_weight_ranks(pairs: np.ndarray, weights: np.ndarray, n: int) -> np.ndarray:
    values, counts = np.unique(weights, return_counts=True)
    means = strengths(pairs, weights, n) / np.bincount(pairs.ravel(), minlength=n).clip(1)
    return np.interp(means, values, (counts.cumsum() - counts / 2) / len(weights))


def guiding_attributes(graph: Graph, with_columns: bool) -> list[Attribute]:
    """The attributes whose mixing is kept, and the traits. Categories come first."""
    attributes = attributes_of(graph.node_columns()) if with_columns else []
    return strongest(attributes, graph) + traits_of(graph)


def strongest(attributes: list[Attribute], graph: Graph) -> list[Attribute]:
    """Those whose mixing is farthest from that of the same ends paired at random."""
    chance = np.random.default_rng(0).permutation(graph.edges.ravel()).reshape(-1, 2)
    gaps = np.array([abs(mixing(one, graph.edges) - mixing(one, chance)) for one in attributes])
    kept = np.argsort(-gaps, stable=True)[:MOST_GUIDES]
    return [attributes[i] for i in sorted(kept) if np.isfinite(gaps[i])]
