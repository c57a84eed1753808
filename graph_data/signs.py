"""A weighted graph's two parts. Only a positive weight is a vote for a link."""

import numpy as np

from graphopt.common.errors import InputError
from graphopt.graph_data.edge_rows import EdgeRows
from graphopt.graph_data.graph import Graph


def is_positive(rows: EdgeRows) -> np.ndarray:
    """Which rows have a weight above zero, or no weight."""
    return np.ones(len(rows), bool) if rows.weight is None else rows.weight > 0


def positive_part(graph: Graph) -> Graph:
    """The graph of the positive rows. If all rows are positive, it is the same object.

    Raises:
        InputError: If the graph has rows and none is positive.
    """
    if graph.rows is None or (kept := is_positive(graph.rows)).all():
        return graph
    if not kept.any():
        raise InputError(
            "No edge has a positive weight, and only such an edge counts as a link to predict. "
            "Make the weights positive, or use --unweighted."
        )
    return graph.with_rows(graph.rows.take(np.flatnonzero(kept)))


def rejected_part(graph: Graph) -> Graph:
    """The graph of the pairs whose weights add up to zero or less."""
    links = graph.links
    return graph.with_rows(EdgeRows(links.pairs[~is_positive(links)], links.directed))
