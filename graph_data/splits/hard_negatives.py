"""Hard negatives: likely non-edges at each end of a held-out edge (HeaRT, Li et al., 2023)."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp

from graphopt.graph_data.graph import Graph
from graphopt.graph_data.splits.edges import LinkSplit, could_link

PER_END, WALK_STEPS, RESTART = 250, 5, 0.15
RANKED_CELLS, FEWEST_RANKED, MOST_RANKED = 40_000_000, 200, 1000
"""At most RANKED_CELLS / n held-out edges are ranked, clipped to these two bounds."""


class HardNegatives(NamedTuple):
    """The held-out `edges` to rank, and their negative `pairs`."""

    edges: np.ndarray
    pairs: np.ndarray
    edge: np.ndarray
    """For each pair, the index of the edge that it is ranked against."""


def hard_negatives(
    split: LinkSplit, embedded_features: np.ndarray, rng: np.random.Generator
) -> HardNegatives:
    """Choose up to `PER_END` negatives at each end of a sample of the held-out edges.

    Candidates are taken in turn from the rankings by resource allocation, personalised PageRank and
    feature similarity. Random candidates fill any places that are left.

    Args:
        split: The training graph and the held-out edges.
        embedded_features: The nodes' `feature_embedding`, which may have no columns.
        rng: The source of randomness.

    Returns:
        The sampled edges and their negatives.
    """
    graph = split.train
    count = int(np.clip(RANKED_CELLS // graph.n, FEWEST_RANKED, MOST_RANKED))
    edges = split.held_out[np.sort(rng.permutation(len(split.held_out))[:count])]
    walk = sp.csr_array(graph.adjacency() @ sp.diags_array(1 / graph.degrees.clip(1)))
    held, found = graph.with_rows(split.held_rows), []
    for edge in edges:
        for end in (0, 1):
            pairs = np.tile(edge, (graph.n, 1))
            pairs[:, 1 - end] = np.arange(graph.n)
            free = np.flatnonzero(could_link(graph, pairs) & could_link(held, pairs))
            free = rng.permutation(free)
            heuristics = _scores(walk, graph, embedded_features, edge[end])
            best = [free[np.argsort(-hint[free], stable=True)[:PER_END]] for hint in heuristics]
            in_turn = np.stack(best, axis=1)
            has_score = np.stack([h[b] > 0 for h, b in zip(heuristics, best, strict=True)], axis=1)
            found.append(pairs[pd.unique(np.append(in_turn[has_score], free[:PER_END]))[:PER_END]])
    edge_of = np.repeat(np.arange(len(found)) // 2, [*map(len, found)])
    return HardNegatives(edges, np.vstack(found), edge_of)


def _scores(walk: sp.csr_array, graph: Graph, features: np.ndarray, node: int) -> list[np.ndarray]:
    steps = [np.eye(1, graph.n, node, np.float32)[0]]
    for _ in range(WALK_STEPS):
        steps.append((1 - RESTART) * (walk @ steps[-1]))
    return [steps[2], np.sum(steps, axis=0), *[features @ features[node]] * (features.size > 0)]
