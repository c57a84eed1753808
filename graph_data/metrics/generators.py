"""Classical graph generators fitted to a graph, as baselines. Each keeps the graph's nodes."""

import numpy as np
import pandas as pd

from graphopt.graph_data.graph import Graph, pair_keys
from graphopt.graph_data.metrics.communities import louvain
from graphopt.graph_data.metrics.counting import triangles_per_node
from graphopt.graph_data.metrics.statistics import local_clustering

REWIRING_ROUNDS = 16


def configuration_model(graph: Graph, rng: np.random.Generator) -> Graph:
    """Pair the stubs of `graph` at random, and drop the self-loops and repeated edges."""
    return graph.with_edges(rng.permutation(graph.edges.ravel()).reshape(-1, 2))


def block_model(graph: Graph, rng: np.random.Generator) -> Graph:
    """Sample a degree-corrected block model on Louvain communities.

    Stubs are shuffled within each community, which keeps degrees and edge counts between blocks
    exactly, until self-loops and repeated edges are dropped.
    """
    ends = graph.edges.ravel()
    block = louvain(graph.adjacency(), rng)[0][ends]
    shuffled = np.empty_like(ends)
    shuffled[np.argsort(block, kind="stable")] = ends[np.lexsort((rng.random(len(ends)), block))]
    return graph.with_edges(shuffled.reshape(-1, 2))


def rewire(
    graph: Graph,
    block: np.ndarray,
    keep_degrees: bool,
    rng: np.random.Generator,
    types: np.ndarray | None = None,
) -> Graph:
    """Rewire `graph` at random, keeping the edge counts between the nodes' blocks in `block`.

    With `keep_degrees`, every node also keeps its degree. This is slower than pairing stubs, but
    loses no edges where blocks are dense or hubs are large. With `types` as well, which must be
    coarser than the blocks, every node keeps its number of neighbours of each type.
    """
    edges, sizes = graph.edges.copy(), np.bincount(block)
    members, starts = np.argsort(block, kind="stable"), np.cumsum(sizes) - sizes
    for _ in range(REWIRING_ROUNDS):
        flipped = rng.random(graph.m) < 0.5
        edges[flipped] = edges[flipped, ::-1]
        home = block[edges[:, 0]]
        if keep_degrees:  # Two edges trade their first ends.
            home = home if types is None else home * (types.max() + 1) + types[edges[:, 1]]
            rows = np.argsort(home + rng.random(graph.m))[: graph.m // 2 * 2].reshape(-1, 2)
            rows = rows[home[rows[:, 0]] == home[rows[:, 1]]]
            ends = edges[rows[:, ::-1], 0]
        else:
            rows = np.arange(graph.m)[:, None]
            ends = members[starts[home] + rng.integers(sizes[home])][:, None]
        proposed = np.stack([ends.ravel(), edges[rows.ravel(), 1]], axis=1)
        is_repeat = pd.Index(pair_keys(np.vstack([edges, proposed]), graph.n)).duplicated()
        is_bad = is_repeat[graph.m :] | (proposed[:, 0] == proposed[:, 1])
        taken = ~is_bad.reshape(rows.shape).any(axis=1)
        edges[rows[taken], 0] = ends[taken]
    return graph.with_edges(edges)


def bter(graph: Graph, rng: np.random.Generator) -> Graph:
    """Sample the block two-level Erdos-Renyi model (Seshadhri, Kolda and Pinar, 2012).

    Nodes of similar degree d form blocks of d + 1, dense enough to have that degree's mean
    clustering. The remaining stubs are paired at random.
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
