"""What samples give away to someone who knows each real node's degrees and attributes."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from graphopt.graph_data.attributes import as_number, attributes_of
from graphopt.graph_data.graph import Graph, pair_keys

BLOCK = 1500
"""A larger graph is matched in blocks of this many nodes of like degree."""
MOST_ATTRIBUTES = 32
ATTRIBUTE_WEIGHTS = (0.0, 0.3, 3.0)
"""Each makes one attack: what an attribute that differs costs, in doublings of the degree."""


def attack(real: Graph, samples: Iterable[Graph], has_ids: bool) -> dict[str, float]:
    """Each figure is in %, and that of the attack that does best in it.

    An attack matches each sample's nodes to the real ones, and names as many pairs as the real
    graph has edges: those that most samples join. A sample's `origin` only scores it.
    """
    weights = [0.0] if has_ids or not real.node_columns().size else ATTRIBUTE_WEIGHTS
    named: list[list[np.ndarray]] = [[] for _ in weights]
    hits: list[list[float]] = [[] for _ in weights]
    for sample in samples:
        for weight, keys, found in zip(weights, named, hits, strict=True):
            match = real.find(sample.ids, sample.side) if has_ids else matched(real, sample, weight)
            pairs = match[sample.edges]
            keys.append(pair_keys(pairs[pairs.min(axis=1) >= 0], real.n))
            found.append(0 if sample.origin is None else np.sum(match == sample.origin) / real.n)
    recovered, seen = np.max([_ties(real, np.concatenate(keys)) for keys in named], axis=0)
    figures = np.mean(hits, axis=1).max(), recovered, seen
    names = ("nodes_reidentified", "ties_recovered", "ties_in_any_sample")
    return {name: 100 * float(figure) for name, figure in zip(names, figures, strict=True)}


def matched(real: Graph, sample: Graph, attribute_weight: float) -> np.ndarray:
    """The real node that is likest to each of the sample's, one to one, or -1 if none is left."""
    (known, is_code), (shown, _) = _clues(real, real), _clues(sample, real)
    weights = np.where(np.arange(len(is_code)) < 3, 1.0, attribute_weight)
    match = np.full(sample.n, -1)
    for side in np.unique(real.side):
        blocks = np.sum(real.side == side) // BLOCK + 1
        ranked = []
        for graph, clues in ((sample, shown), (real, known)):
            order = np.lexsort(clues.T[weights > 0][::-1])
            ranked.append(np.array_split(order[graph.side[order] == side], blocks))
        for rows, columns in zip(*ranked, strict=True):
            cost = np.zeros((len(rows), len(columns)), np.float32)
            for clue in np.flatnonzero(weights):
                gap = shown[rows, clue, None] - known[columns, clue]
                cost += weights[clue] * (
                    gap != 0 if is_code[clue] else np.minimum(gap**2, 4 * abs(gap))
                )
            left, right = linear_sum_assignment(cost)
            match[rows[left]] = columns[right]
    return match


def _clues(graph: Graph, real: Graph) -> tuple[np.ndarray, np.ndarray]:
    """Three log degrees, and the attributes as the real graph's codes or ranks."""
    ends = graph.links.pairs.T if real.is_directed else [graph.edges[:0, 0]] * 2
    degrees = [graph.degrees, *(np.bincount(end, minlength=graph.n) for end in ends)]
    clues, is_code, columns = [*np.log2(1 + np.array(degrees))], [False] * 3, graph.node_columns()
    for one in attributes_of(real.node_columns())[:MOST_ATTRIBUTES]:
        cells = columns.get(one.name, pd.Series([""] * graph.n))
        if one.categories is None:
            values = as_number(one.name, cells).values
            clues.append(3 * np.searchsorted(np.sort(one.values), values) / real.n)
        else:
            clues.append(pd.Index(one.categories, dtype=object).get_indexer(cells))
        is_code.append(one.is_category)
    return np.array(clues, np.float32).T, np.array(is_code)


def _ties(real: Graph, keys: np.ndarray) -> tuple[float, float]:
    """The share of the real edges among the likeliest pairs, and among all of them."""
    keys, votes = np.unique(keys, return_counts=True)
    is_real = np.isin(keys, pair_keys(real.edges, real.n))
    product = real.degrees[keys // real.n] * real.degrees[keys % real.n]
    return is_real[np.lexsort((-product, -votes))[: real.m]].sum() / real.m, is_real.sum() / real.m
