"""Give times to a sample's edges, whose order is known, if they are counts and not a log."""

import numpy as np
import pandas as pd

from graphopt.common.arrays import Arrays, join, part
from graphopt.envs.annotation.marginals import decimals_of, fit_marginal, sorted_draws, values_at
from graphopt.graph_data.dates import at_nearest_months, months_between
from graphopt.graph_data.edge_rows import EdgeRows
from graphopt.graph_data.graph import Graph

LEVELS = np.linspace(0, 1, 257)


def make_sample(nodes: Graph, edges: np.ndarray, is_timed: bool) -> Graph:
    """Return the graph `nodes` with these `edges`. If `is_timed`, their times are 0, 1, 2, ..."""
    if not is_timed:
        return nodes.with_edges(edges)
    return nodes.with_rows(
        EdgeRows(edges.astype(np.int64), time=np.arange(len(edges), dtype=float))
    )


def fit_times(graph: Graph, times: np.ndarray) -> Arrays:
    """Return histograms of when edges first form, and of the lag until the reverse direction."""
    edge = graph.edge_numbers(graph.links.pairs)
    is_reply, first = pd.Index(edge).duplicated(), np.empty(graph.m, times.dtype)
    first[edge[~is_reply]] = times[~is_reply]
    lags = (times - first[edge])[is_reply] if is_reply.any() else np.zeros(1)
    if times.dtype.kind == "f":
        lags = lags.round(decimals_of(times))  # Subtracting floats leaves rounding errors.
    marginals = join(first=fit_marginal(first), lags=fit_marginal(lags))
    months = months_between(times) if graph.links.dated else 0
    return marginals | {"dated": np.array([graph.links.dated]), "months": np.array([months])}


def draw_times(
    sample: Graph, pairs: np.ndarray, model: Arrays, rng: np.random.Generator
) -> np.ndarray:
    """Draw a time for each of `pairs`, which are the sample's edges in one direction or both."""
    starts, lags = sorted_draws(part(model, "first"), sample.m, rng), part(model, "lags")
    first, edge = np.empty_like(starts), sample.edge_numbers(pairs)
    first[sample.edge_numbers(sample.edges_in_order())] = starts
    order, is_reply = rng.permutation(len(pairs)), np.empty(len(pairs), bool)
    is_reply[order] = pd.Index(edge[order]).duplicated()
    # A reply must come before the last time, so its lag is drawn from those short enough.
    reach = np.interp(starts[-1] - first[edge], values_at(lags, LEVELS), LEVELS)
    times = first[edge] + is_reply * values_at(lags, reach * rng.random(len(pairs)))
    decimals = max(model["first/decimals"][0], lags["decimals"][0])
    return at_nearest_months(times.round(decimals).clip(max=starts[-1]), model["months"][0])
