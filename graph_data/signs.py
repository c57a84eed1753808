"""Split a weighted graph by sign. Only a positive weight is evidence for a link."""

import numpy as np

from graphopt.graph_data.edge_rows import EdgeRows
from graphopt.graph_data.graph import Graph


def is_positive(rows: EdgeRows) -> np.ndarray:
    """Return a mask of the `rows` with a positive weight. All are positive if unweighted."""
    return np.ones(len(rows), bool) if rows.weight is None else rows.weight > 0


def positive_part(graph: Graph) -> Graph:
    """Return the subgraph of the rows with a positive weight.

    If all or none are positive (as with log probabilities), the sign carries no information, and
    `graph` itself is returned.
    """
    if graph.rows is None or not (kept := is_positive(graph.rows)).any() or kept.all():
        return graph
    return graph.with_rows(graph.rows.take(np.flatnonzero(kept)))


def negative_rows(graph: Graph, rows: EdgeRows) -> EdgeRows:
    """Return the `rows` of weight zero or less, or none if `graph` has no positive weight."""
    has_positive = is_positive(graph.rows or graph.links).any()
    return rows.take(np.flatnonzero(~is_positive(rows) & has_positive))


def negative_part(graph: Graph) -> Graph:
    """Return the subgraph of the pairs whose weights add up to zero or less."""
    return graph.with_rows(EdgeRows(negative_rows(graph, graph.links).pairs, graph.is_directed))
