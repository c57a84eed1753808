"""A table with a row and a column for each node, named or not."""

from dataclasses import replace

import numpy as np
import pandas as pd
import scipy.sparse as sp

from graphopt.graph_data.graph import Graph, id_array
from graphopt.graph_data.io.flags import Flags
from graphopt.graph_data.io.networks import from_matrix
from graphopt.graph_data.io.table_layouts import COLUMN_NAMES, FEWEST_ROWS, SAMPLE_ROWS, are_numbers
from graphopt.graph_data.io.tables import Table

MOSTLY = 0.8
FEWEST_NODES = 6
"""A smaller square of numbers may as well be a few edges."""


def adjacency_graph(table: Table, flags: Flags) -> Graph | None:
    """The graph, if the table is an adjacency matrix."""
    if table.width < FEWEST_NODES:
        return None
    if table.header is None and not _is_square(table.cells, 0):
        table = table.first_row_as_header() if len(table.cells) >= table.width else table
    for named in (0, 1):
        if _is_square(table.cells, named):
            return _graph(table, named, flags)
    if table.find(*COLUMN_NAMES) is not None:
        return None
    is_bit = np.isin(table.cells[:SAMPLE_ROWS, 1:].astype(str), ("", "0", "1"))
    if len(is_bit) >= FEWEST_ROWS and min(is_bit.mean(), is_bit[:, 0].mean()) > MOSTLY:
        raise table.error(
            0,
            "these zeros and ones are no list of edges, and not square like an adjacency table. "
            "Keep only a row and a column of numbers for each node, with their names.",
        )
    return None


def _is_square(cells: np.ndarray, named: int) -> bool:
    """Whether numbers fill a square, after a column of names if `named` is 1."""
    body = cells[:, named:]
    if body.shape[0] != body.shape[1] or (named and len(set(cells[:, 0])) < len(cells)):
        return False
    values = pd.unique(body.ravel())
    return bool((are_numbers(_with_points(values)) | (values == "")).all())


def _with_points(values: np.ndarray) -> np.ndarray:
    return id_array(str(value).replace(",", ".") for value in values)


def _graph(table: Table, named: int, flags: Flags) -> Graph:
    n, body = len(table.cells), table.cells[:, named:]
    codes, values = pd.factorize(body.ravel())
    matrix = np.array([float(value or 0) for value in _with_points(values)])[codes].reshape(n, n)
    columns = table.header[named:] if table.header else None
    ids = list(table.cells[:, 0]) if named else columns or [*map(str, range(n))]
    if len(set(ids)) < n:
        raise table.error(0, "two columns of this adjacency table have one name. Rename one.")
    if flags.bipartite:
        ids += columns or ids
    elif columns and set(columns) == set(map(str, ids)):
        matrix = matrix[:, pd.Index(columns).get_indexer([*map(str, ids)])]
    elif columns and matrix.diagonal().any() and not np.array_equal(matrix, matrix.T):
        raise table.error(
            0,
            "the rows and columns of this table have different names. If they are the same nodes, "
            "name them alike. If not, write a row of source and target for each edge.",
        )
    return replace(from_matrix(sp.coo_array(matrix), flags), ids=id_array(ids))
