"""The examiner: can a classifier tell the nodes of two graphs apart?

Nothing that trains or selects a model may use it, or its features.
"""

from functools import partial
from typing import NamedTuple

import networkx as nx
import numpy as np
import scipy.sparse as sp

from graphopt.common.threads import in_threads
from graphopt.graph_data.graph import Graph
from graphopt.graph_data.metrics.communities import louvain
from graphopt.graph_data.metrics.counting import core_numbers

FOLDS, MOST_NODES = 4, 3000
WALK_STEPS, REACH_STEPS = 8, 3
WALK_CELLS = 2_000_000
"""Walks are followed in batches of about this many probabilities."""
MOST_EDGES = 2_000_000
"""A larger graph would take too long to examine."""
NETWORKX_EDGES = 100_000
"""Up to here the regions are NetworkX's communities, as the measure defines. Past it, ours."""


class Examples(NamedTuple):
    rows: np.ndarray
    fold: np.ndarray


def examples(graph: Graph, rng: np.random.Generator) -> Examples:
    """Describe a sample of the linked nodes by their surroundings alone."""
    linked = np.flatnonzero(graph.degrees)
    adjacency, degree = graph.adjacency()[linked][:, linked], graph.degrees[linked]
    nodes = rng.permutation(len(linked))[:MOST_NODES]
    step = sp.csr_array(sp.diags_array(1 / degree) @ adjacency)
    core = core_numbers(adjacency.indptr, adjacency.indices)
    around = np.stack([degree, core, step @ np.log1p(degree), step @ core], axis=1)
    spread = sp.csr_array(step.T, dtype=np.float32)
    batches = np.array_split(nodes, min(len(nodes), 1 + len(nodes) * len(linked) // WALK_CELLS))
    walks = np.vstack(in_threads(partial(_walks, spread), batches))
    return Examples(np.hstack([around[nodes], walks]), _folds(adjacency)[nodes])


def tell_apart(real: Graph, others: list[Graph]) -> list[float]:
    """For each other graph, the cross-validated AUC: 0.5 is no better than chance.

    It is NaN where no fold holds nodes of both graphs, or past `MOST_EDGES`.
    """
    if real.m > MOST_EDGES:
        return [np.nan] * len(others)
    rng = np.random.default_rng(0)
    ours, state, scores = examples(real, rng), rng.bit_generator.state, []
    for other in others:
        rng.bit_generator.state = state
        scores.append(_auc(ours, examples(other, rng)) if other.m <= MOST_EDGES else np.nan)
    return scores


def _auc(first: Examples, second: Examples) -> float:
    from sklearn.ensemble import HistGradientBoostingClassifier
    from sklearn.metrics import roc_auc_score

    rows, fold = (np.concatenate(part) for part in zip(first, second, strict=True))
    is_first, scores = np.arange(len(rows)) < len(first.rows), []
    for held in (fold == number for number in range(FOLDS)):
        if len(set(is_first[held])) == len(set(is_first[~held])) == 2:
            model = HistGradientBoostingClassifier(max_iter=60, max_depth=5, random_state=0)
            model.fit(rows[~held], is_first[~held])
            scores.append(roc_auc_score(is_first[held], model.decision_function(rows[held])))
    return float(np.mean(scores)) if scores else np.nan


def _walks(spread: sp.csr_array, nodes: np.ndarray) -> np.ndarray:
    """After each step of a random walk, its chance to be home, and at first the nodes in reach."""
    home = nodes, np.arange(len(nodes))
    chance = np.zeros((spread.shape[0], len(nodes)), np.float32)
    chance[home] = 1
    reached, columns = chance > 0, []
    for length in range(WALK_STEPS):
        chance = spread @ chance
        columns.append(chance[home])
        if length < REACH_STEPS:
            reached |= chance > 0
            columns.append(reached.sum(axis=0))
    return np.stack(columns, axis=1)


def _folds(adjacency: sp.csr_array) -> np.ndarray:
    """Neighbours resemble each other, so whole regions are dealt out, the largest first."""
    if adjacency.nnz <= 2 * NETWORKX_EDGES:
        found = nx.community.louvain_communities(nx.from_scipy_sparse_array(adjacency), seed=0)
        regions = [np.array(list(region)) for region in found]
    else:
        community = louvain(adjacency, np.random.default_rng(0))[0]
        regions = np.split(np.argsort(community), np.cumsum(np.bincount(community))[:-1])
    fold, sizes = np.zeros(adjacency.shape[0], int), np.zeros(FOLDS)
    for region in sorted(regions, key=len, reverse=True):
        fold[region] = smallest = sizes.argmin()
        sizes[smallest] += len(region)
    return fold
