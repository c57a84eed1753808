"""Read a table that is an adjacency matrix, with or without node names."""

from dataclasses import replace

import numpy as np
import pandas as pd
import scipy.sparse as sp

from graphopt.graph_data.graph import Graph, id_array
from graphopt.graph_data.io.flags import Flags
from graphopt.graph_data.io.networks import from_matrix
from graphopt.graph_data.io.table_layouts import COLUMN_NAMES, FEWEST_ROWS, SAMPLE_ROWS, are_numbers
from graphopt.graph_data.io.tables import Table

BINARY_SHARE = 0.8
FEWEST_NODES = 6
"""A smaller square of numbers could equally be a short edge list."""


def adjacency_graph(table: Table, flags: Flags) -> Graph | None:
    """Return the graph if `table` is an adjacency matrix, or else None."""
    if table.width < FEWEST_NODES:
        return None
    matrix = _square(table.cells)
    if matrix is None and table.header is None and len(table.cells) >= table.width:
        table = table.first_row_as_header()
        matrix = _square(table.cells)
    if matrix is not None:
        return _graph(table, matrix, flags)
    if table.find(*COLUMN_NAMES) is not None:
        return None
    is_bit = np.isin(table.cells[:SAMPLE_ROWS, 1:].astype(str), ("", "0", "1"))
    if len(is_bit) >= FEWEST_ROWS and min(is_bit.mean(), is_bit[:, 0].mean()) > BINARY_SHARE:
        raise table.error(
            0,
            "this table of zeros and ones looks like an adjacency matrix, but it is not square. "
            "Keep exactly one row and one column for each node, with the nodes' names.",
        )
    return None


def _square(cells: np.ndarray) -> np.ndarray | None:
    """Return the cells as a square matrix of numbers, skipping any column of names, or None."""
    n, width = cells.shape
    if width != n and not (width == n + 1 and len(set(cells[:, 0])) == n):
        return None
    codes, values = pd.factorize(cells[:, -n:].ravel())
    text = id_array(str(value).replace(",", ".") or "0" for value in values)
    return text.astype(float)[codes].reshape(n, n) if are_numbers(text).all() else None


def _graph(table: Table, matrix: np.ndarray, flags: Flags) -> Graph:
    n = len(matrix)
    columns = table.header[-n:] if table.header else None
    ids = list(table.cells[:, 0]) if table.width > n else columns or [*map(str, range(n))]
    if len(set(ids)) < n:
        raise table.error(0, "two columns of this adjacency matrix have the same name. Rename one.")
    if flags.bipartite:
        ids += columns or ids
    elif columns and set(columns) == set(map(str, ids)):
        matrix = matrix[:, pd.Index(columns).get_indexer([*map(str, ids)])]
    elif columns and matrix.diagonal().any() and not np.array_equal(matrix, matrix.T):
        raise table.error(
            0,
            "the rows and columns of this adjacency matrix have different names. If they are the "
            "same nodes, give them the same names. If not, list the edges as source,target rows.",
        )
    return replace(from_matrix(sp.coo_array(matrix), flags), ids=id_array(ids))
