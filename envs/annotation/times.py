"""Date a sample's edges, which formed in a known order, at the observed pace."""

import numpy as np
import pandas as pd

from graphopt.common.arrays import Arrays
from graphopt.graph_data.edge_rows import DAY, EdgeRows
from graphopt.graph_data.graph import Graph

LEVELS = np.linspace(0, 1, 257)


def formed(nodes: Graph, edges: np.ndarray, is_timed: bool) -> Graph:
    """A sample as a process leaves it. Its times, if it is to have any, only give the order."""
    if not is_timed:
        return nodes.with_edges(edges)
    return nodes.with_rows(
        EdgeRows(edges.astype(np.int64), time=np.arange(len(edges), dtype=float))
    )


def fit_times(graph: Graph, times: np.ndarray) -> Arrays:
    """Quantiles of when edges first form, and of how long the other direction then takes."""
    edge = graph.edge_numbers(graph.links.pairs)
    is_reply, first = pd.Index(edge).duplicated(), np.empty(graph.m)
    first[edge[~is_reply]] = times[~is_reply]
    lags = (times - first[edge])[is_reply]
    units = [DAY] * graph.links.dated + [1]
    return {
        "first": np.quantile(first, LEVELS),
        "lags": np.quantile(lags, LEVELS) if len(lags) else 0 * LEVELS,
        "last": times.max(keepdims=True),
        "unit": np.array([next((unit for unit in units if not (times % unit).any()), 0)]),
        "dated": np.array([graph.links.dated]),
    }


def drawn_times(
    wired: Graph, pairs: np.ndarray, model: Arrays, rng: np.random.Generator
) -> np.ndarray:
    """One for each of the `pairs`, which are the edges of `wired` in one direction or both."""
    first, edge = np.empty(wired.m), wired.edge_numbers(pairs)
    first[wired.edge_numbers(wired.edges_in_order())] = np.interp(
        np.sort(rng.random(wired.m)), LEVELS, model["first"]
    )
    order, is_reply = rng.permutation(len(pairs)), np.empty(len(pairs), bool)
    is_reply[order] = pd.Index(edge[order]).duplicated()
    # A reply comes before the end, so its lag is drawn from those that are short enough.
    reach = np.interp(model["last"] - first[edge], model["lags"], LEVELS)
    times = first[edge] + is_reply * np.interp(
        reach * rng.random(len(pairs)), LEVELS, model["lags"]
    )
    times, unit = times.clip(max=model["last"]), model["unit"][0]
    return (times / unit).round() * unit if unit else times
