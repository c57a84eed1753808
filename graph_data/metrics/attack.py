"""Re-identification attacks on samples, by an attacker who knows each node but not its edges."""

from collections.abc import Iterable
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from graphopt.graph_data.attributes import as_number, attributes_of
from graphopt.graph_data.edge_rows import EdgeRows
from graphopt.graph_data.graph import Graph, pair_keys
from graphopt.graph_data.metrics.weighted import strengths

BLOCK = 1000
"""A larger graph is matched in blocks of this many nodes of similar degree."""
MOST_ATTRIBUTES, BUSIEST = 32, 100
CLUE_WEIGHTS = (1e-6, 0.3, 3.0)
"""The cost of a mismatched clue, in doublings of the degree. The first only breaks ties."""
LEVELS = (0, 0.25, 0.5, 0.75, 1)
"""The quantiles of a node's weights and times that the attacker knows."""
RANK_SCALE = 3
FIGURES = ("nodes_reidentified", "busiest_reidentified", "ties_recovered", "ties_in_any_sample")


class Clue(NamedTuple):
    """One thing that the attacker knows about every node, such as its degree."""

    kind: str
    values: np.ndarray
    is_category: bool = False


def attack(real: Graph, samples: Iterable[Graph], has_ids: bool) -> pd.DataFrame:
    """Measure how many real nodes and edges several attacks recover from the samples.

    An attack matches each sample's nodes to the real ones. It then guesses the pairs that most
    samples join, as many as the real graph has edges.

    Args:
        real: The observed graph.
        samples: The samples. Their `origin` is used only to score the attacks.
        has_ids: Whether the samples carry the real ids.

    Returns:
        One row per attack, with the `FIGURES` in percent. The first matches by degree alone, or by
        id. The others add one kind of clue, or all kinds, at each of the `CLUE_WEIGHTS`.
    """
    known = [] if has_ids else _clues(real, real)
    kinds = tuple(dict.fromkeys(clue.kind for clue in known[1:]))
    choices = dict.fromkeys([*zip(kinds), kinds] if kinds else [])
    attacks = [{}, *(dict.fromkeys(some, w) for some, w in product(choices, CLUE_WEIGHTS))]
    busiest = np.argsort(-real.degrees, stable=True)[:BUSIEST]
    named: list[list[np.ndarray]] = [[] for _ in attacks]
    hits: list[list[tuple[float, float]]] = [[] for _ in attacks]
    for sample in samples:
        shown = [] if has_ids else _clues(sample, real)
        for weights, keys, found in zip(attacks, named, hits, strict=True):
            if has_ids:
                match = real.find(sample.ids, sample.side)
            else:
                match = _match_nodes((sample, real), (shown, known), weights)
            pairs = match[sample.edges]
            keys.append(pair_keys(pairs[pairs.min(axis=1) >= 0], real.n))
            right = match[:0] if sample.origin is None else match[match == sample.origin]
            found.append((len(right) / real.n, np.isin(busiest, right).mean()))
    ties = [_edge_recovery(real, np.concatenate(keys)) for keys in named]
    return pd.DataFrame(100 * np.hstack([np.mean(hits, axis=1), ties]), columns=FIGURES)


def _match_nodes(
    graphs: tuple[Graph, Graph], clues: tuple[list[Clue], list[Clue]], weights: dict[str, float]
) -> np.ndarray:
    """Match each sample node to a similar real node, one to one, or to -1 if none is left."""
    (sample, real), weights = graphs, {"degree": 1.0, **weights}
    shown, known = ([clue for clue in some if clue.kind in weights] for some in clues)
    orders = [np.lexsort([clue.values for clue in some[::-1]]) for some in (shown, known)]
    match = np.full(sample.n, -1)
    for side in np.unique(real.side):
        count = np.sum(real.side == side) // BLOCK + 1
        blocks = (
            np.array_split(order[graph.side[order] == side], count)
            for graph, order in zip(graphs, orders, strict=True)
        )
        for rows, columns in zip(*blocks, strict=True):
            cost = np.zeros((len(rows), len(columns)))
            for ours, theirs in zip(shown, known, strict=True):
                difference = abs(ours.values[rows, None] - theirs.values[columns])
                cost += weights[ours.kind] * (
                    difference > 0 if ours.is_category else difference * difference.clip(max=4)
                )
            left, right = linear_sum_assignment(cost)
            match[rows[left]] = columns[right]
    return match


def _clues(graph: Graph, real: Graph) -> list[Clue]:
    """Return the clues, degree first. Numbers are logarithms, or ranks among real values."""
    links, columns = graph.links, graph.node_columns()
    clues = [Clue("degree", np.log2(1 + graph.degrees))]
    if real.is_directed and not real.is_bipartite:
        ends = (np.bincount(end, minlength=graph.n) for end in links.pairs.T)
        clues += [Clue("directions", np.log2(1 + counts)) for counts in ends]
    for one in attributes_of(real.node_columns())[:MOST_ATTRIBUTES]:
        cells = columns.get(one.name, pd.Series([""] * graph.n))
        if one.is_category:
            codes = pd.Index(one.categories, dtype=object).get_indexer(cells)
            clues.append(Clue("attributes", codes, is_category=True))
        else:
            numbers = as_number(one.name, cells).values
            clues.append(Clue("attributes", _ranks(numbers, one.values)))
    for kind in ("weight", "time"):
        if (known := getattr(real.links, kind)) is not None:
            clues += _quantiles(kind, links.pairs, _ranks(getattr(links, kind), known), graph.n)
    if len(real.written) > len(real.links):
        clues += _event_clues(graph.written, real.written, graph.n)
    if links.weight is not None and real.links.weight is not None:
        sums = (strengths(g.links.pairs, np.asarray(g.links.weight), g.n) for g in (graph, real))
        clues.append(Clue("weight", _ranks(*sums)))
    return [clue._replace(values=clue.values.astype(np.float32)) for clue in clues]


def _event_clues(events: EdgeRows, real: EdgeRows, n: int) -> list[Clue]:
    """Return how many events each node sends and receives, and when they happen."""
    ends = events.pairs.T if real.directed else [events.pairs.ravel()]
    clues = [Clue("events", np.log2(1 + np.bincount(end, minlength=n))) for end in ends]
    ranks = _ranks(np.asarray(events.time), np.asarray(real.time))
    return clues + _quantiles("events", events.pairs, ranks, n)


def _quantiles(kind: str, pairs: np.ndarray, ranks: np.ndarray, n: int) -> list[Clue]:
    quantiles = pd.Series(ranks.repeat(2)).groupby(pairs.ravel()).quantile(LEVELS).unstack()
    return [Clue(kind, one) for one in quantiles.reindex(range(n)).fillna(0).T.values]


def _ranks(values: np.ndarray, among: np.ndarray) -> np.ndarray:
    return RANK_SCALE * np.searchsorted(np.sort(among), values) / len(among)


def _edge_recovery(real: Graph, keys: np.ndarray) -> tuple[float, float]:
    """Return the share of real edges among the top guesses, and among all guessed pairs."""
    keys, votes = np.unique(keys, return_counts=True)
    is_real = np.isin(keys, pair_keys(real.edges, real.n))
    expected = real.degrees[keys // real.n] * real.degrees[keys % real.n]
    return is_real[np.lexsort((-expected, -votes))[: real.m]].sum() / real.m, is_real.sum() / real.m
