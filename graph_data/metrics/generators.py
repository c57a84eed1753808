"""Classical graph generators fitted to a graph, as baselines. Each keeps the graph's nodes."""

import numpy as np

from graphopt.graph_data.graph import Graph
from graphopt.graph_data.metrics.communities import louvain
from graphopt.graph_data.metrics.counting import triangles_per_node
from graphopt.graph_data.metrics.statistics import local_clustering


def configuration_model(graph: Graph, rng: np.random.Generator) -> Graph:
    """All stubs paired at random, less loops and repeats, as in NetworkX's."""
    return graph.with_edges(rng.permutation(graph.edges.ravel()).reshape(-1, 2))


def block_model(graph: Graph, rng: np.random.Generator) -> Graph:
    """A degree-corrected block model on Louvain communities, with exact degrees and block counts.

    Stubs are shuffled within each community. Loops and repeats are dropped.
    """
    ends = graph.edges.ravel()
    block = louvain(graph.adjacency(), rng)[0][ends]
    shuffled = np.empty_like(ends)
    shuffled[np.argsort(block, kind="stable")] = ends[np.lexsort((rng.random(len(ends)), block))]
    return graph.with_edges(shuffled.reshape(-1, 2))


def bter(graph: Graph, rng: np.random.Generator) -> Graph:
    """Block two-level Erdos-Renyi (Seshadhri, Kolda and Pinar, 2012).

    Nodes of like degree d form blocks of d + 1, dense enough to have that degree's mean
    clustering. The ends that are left are paired at random.
    """
    adjacency, degrees = graph.adjacency(), graph.degrees
    local = local_clustering(degrees, triangles_per_node(adjacency.indptr, adjacency.indices))
    by_degree = np.bincount(degrees, local) / np.maximum(np.bincount(degrees), 1)
    order = np.lexsort((rng.random(graph.n), degrees))
    waiting, pairs = order[degrees[order] > 1], [graph.edges[:0]]
    while len(waiting) > 1:
        degree = degrees[waiting[0]]
        members, waiting = np.split(waiting, [degree + 1])
        possible = members[np.stack(np.triu_indices(len(members), 1), axis=1)]
        pairs.append(possible[rng.random(len(possible)) < np.cbrt(by_degree[degree])])
    inner = np.concatenate(pairs)
    left = np.maximum(degrees - np.bincount(inner.ravel(), minlength=graph.n), 0)
    ends = rng.permutation(np.repeat(np.arange(graph.n), left))
    return graph.with_edges(np.vstack([inner, ends[: len(ends) // 2 * 2].reshape(-1, 2)]))


BASELINES = {"configuration": configuration_model, "DC-SBM": block_model, "BTER": bter}
