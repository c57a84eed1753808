"""A weighted graph's two parts. Only a positive weight is a vote for a link."""

import numpy as np

from graphopt.graph_data.edge_rows import EdgeRows
from graphopt.graph_data.graph import Graph


def is_positive(rows: EdgeRows) -> np.ndarray:
    """Which rows have a weight above zero, or no weight."""
    return np.ones(len(rows), bool) if rows.weight is None else rows.weight > 0


def positive_part(graph: Graph) -> Graph:
    """The graph of the positive rows.

    If all rows are positive, it is the same object. So it is if none is, as with log
    probabilities, since the sign then tells no edge from another.
    """
    if graph.rows is None or not (kept := is_positive(graph.rows)).any() or kept.all():
        return graph
    return graph.with_rows(graph.rows.take(np.flatnonzero(kept)))


def rows_against(graph: Graph, rows: EdgeRows) -> EdgeRows:
    """Those of a graph's rows or links that count against a link."""
    has_votes = is_positive(graph.rows or graph.links).any()
    return rows.take(np.flatnonzero(~is_positive(rows) & has_votes))


def rejected_part(graph: Graph) -> Graph:
    """The graph of the pairs whose weights add up to zero or less."""
    return graph.with_rows(EdgeRows(rows_against(graph, graph.links).pairs, graph.is_directed))
