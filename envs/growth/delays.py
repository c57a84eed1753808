"""For temporal graphs, model how long after a newcomer's arrival each of its edges forms.

Time is measured as the share of all edges that have formed. A newcomer's first edge has no delay.
"""

import numpy as np

from graphopt.envs.growth.orders import arrival_places
from graphopt.graph_data.graph import Graph

COHORTS = 32
LEVELS = np.linspace(0, 1, 33)


def fit_delays(graph: Graph) -> np.ndarray:
    """Return a row for each cohort of newcomers: its start time, then quantiles of its delays.

    A delay is measured as a share of the time that remains.
    """
    edges, time = arrival_places(graph)[graph.edges_in_order()], np.arange(graph.m) / graph.m
    arrival = np.ones(graph.n)
    np.minimum.at(arrival, edges.ravel(), time.repeat(2))
    newcomer = edges.max(axis=1)
    delay = (time - arrival[newcomer]) / (1 - arrival[newcomer])
    cohort, rows = newcomer * COHORTS // graph.n, []
    for one in range(COHORTS):
        seen = delay[(cohort == one) & (delay > 0)]
        begins = arrival[one * graph.n // COHORTS]
        rows.append([begins, *(np.quantile(seen, LEVELS) if len(seen) else 0 * LEVELS)])
    return np.array(rows)


def order_by_time(
    edges: np.ndarray, n: int, delays: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Draw a delay for each (newcomer, partner) row, and return the rows in order of time."""
    place = edges[:, 0].astype(np.int64) * COHORTS / n
    arrival = np.interp(place, np.arange(COHORTS + 1), np.append(delays[:, 0], 1))
    level = rng.random(len(edges)) * (len(LEVELS) - 1)
    low, high = (delays[place.astype(np.int64), level.astype(np.int64) + k] for k in (1, 2))
    is_later = np.diff(edges[:, 0], prepend=-1) == 0
    time = arrival + is_later * (low + level % 1 * (high - low)) * (1 - arrival)
    return edges[time.argsort(stable=True)]
