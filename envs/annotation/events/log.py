"""Fit a log, and draw one on a sample's links: how many events, when, and with what columns."""

from dataclasses import replace

import numpy as np
import pandas as pd

from graphopt.common.arrays import Arrays, join, part
from graphopt.envs.annotation.events.details import draw_details, fit_details
from graphopt.envs.annotation.events.timing import draw_timing, fit_timing
from graphopt.envs.annotation.marginals import fit_marginal, sorted_draws
from graphopt.envs.annotation.rows import draw_rows, fit_rows
from graphopt.envs.annotation.trees import rank_levels
from graphopt.envs.kernel.conditioning import PERIODS
from graphopt.graph_data.attributes import Attribute
from graphopt.graph_data.edge_rows import EdgeRows
from graphopt.graph_data.graph import Graph, pair_keys
from graphopt.graph_data.logs import events_of, link_numbers
from graphopt.graph_data.metrics.weighted import embeddedness

SAME_DEGREE = 0.2


def fit_log(graph: Graph, profiles: np.ndarray, with_columns: bool) -> Arrays:
    """Fit the observed log. `profiles` are its nodes' attributes and traits, as levels."""
    link, pairs = link_numbers(graph), _oriented(graph)
    tie, counts = pd.factorize(pair_keys(pairs, graph.n))[0], np.bincount(link)
    given, events = _describe(graph, pairs, tie, profiles), events_of(graph)
    events = replace(events, pairs=pairs[link], details=events.details if with_columns else None)
    return join(
        counts=fit_rows([Attribute("", counts.astype(float))], given, tie[:, None]),
        marginal=fit_marginal(counts),
        timing=fit_timing(events, link, tie[link]),
        details=fit_details(events, link, tie, given, graph.ids),
    ) | {"sizes": np.array([len(events) * (counts.max() > 1), graph.n, graph.m])}


def draw_log(
    sample: Graph, links: EdgeRows, model: Arrays, profiles: np.ndarray, rng: np.random.Generator
) -> EdgeRows:
    """Draw a log with the real number of events, or a number in proportion to its size.

    Args:
        sample: A sample whose edges are in the order of their formation.
        links: Those edges, in the directions that they have.
        model: The result of `fit_log`.
        profiles: As in `fit_log`, for the sample's nodes.
        rng: The source of all draws.

    Returns:
        The events, in order of time. Each link has at least one.
    """
    order = sample.edge_numbers(sample.edges_in_order()).argsort()
    links = links.take(rng.permutation(len(links)))
    graph = sample.with_rows(replace(links, time=order[sample.edge_numbers(links.pairs)]))
    pairs, tie = _oriented(graph), np.asarray(graph.links.time)
    given = _describe(graph, pairs, tie, profiles)
    scores = draw_rows(part(model, "counts"), given, rng, tie[:, None])[:, 0]
    total, n, m = model["sizes"].tolist()
    # A sample that only misses the real mean degree by a little still gets the real total.
    factor = graph.n / n if abs(graph.m * n / (m * graph.n) - 1) < SAME_DEGREE else graph.m / m
    counts = _draw_counts(model, scores, round(factor * total), rng)
    link, times = draw_timing(part(model, "timing"), pairs, tie, counts, rng)
    events = EdgeRows(pairs[link], links.directed, time=times)
    events = replace(events, dated=bool(model["timing/clock/dated"][0]))
    return draw_details(events, link, tie, given, part(model, "details"), rng)


def _oriented(graph: Graph) -> np.ndarray:
    """Return the links with their source first. If undirected, that is the end of lower degree."""
    pairs = graph.links.pairs
    if graph.is_ordered:
        return pairs
    return np.take_along_axis(pairs, graph.degrees[pairs].argsort(axis=1, stable=True), axis=1)


def _describe(graph: Graph, pairs: np.ndarray, tie: np.ndarray, profiles: np.ndarray) -> np.ndarray:
    """Return levels for each link: its tie's period, directions and shared neighbours, its ends."""
    ends = np.column_stack([rank_levels(graph.degrees), profiles])
    kind = np.bincount(tie)[tie] + pd.Index(tie).duplicated()
    own = tie * PERIODS // graph.m, kind, rank_levels(embeddedness(graph))
    return np.column_stack([np.array(own, np.uint8).T, ends[pairs[:, 0]], ends[pairs[:, 1]]])


def _draw_counts(
    model: Arrays, scores: np.ndarray, total: int, rng: np.random.Generator
) -> np.ndarray:
    """Draw the links' numbers of events, in the order of `scores`. The busiest make up `total`.

    The total is 0 if no real link recurs, and then none does.
    """
    repeats = np.empty(len(scores), np.int64)
    order = np.lexsort((rng.random(len(scores)), scores))
    repeats[order] = sorted_draws(part(model, "marginal"), len(scores), rng) - 1
    missing = max(total - len(scores), 0) - repeats.sum()
    if missing < 0:
        repeats -= rng.multivariate_hypergeometric(repeats, -missing)
    elif missing > 0:
        weights = np.square(repeats, dtype=float) + (order.argsort() == len(scores) - 1)
        repeats += rng.multinomial(missing, weights / weights.sum())
    return 1 + repeats
