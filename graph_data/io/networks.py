"""Convert graphs from and to NetworkX and SciPy. The graph file readers build on this."""

from dataclasses import replace
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
import scipy.sparse as sp

from graphopt.common.errors import InputError, notice
from graphopt.graph_data.edge_rows import EdgeRows
from graphopt.graph_data.graph import NO_EDGES, SIDE_LETTERS, Graph, id_array
from graphopt.graph_data.io.edge_columns import flagged_columns
from graphopt.graph_data.io.edge_tables import edge_rows
from graphopt.graph_data.io.flags import NO_FLAGS, Flags
from graphopt.graph_data.io.log_columns import with_details
from graphopt.graph_data.io.node_tables import without_attributes
from graphopt.graph_data.io.tables import Table
from graphopt.graph_data.limits import check_limits

Edge = tuple[Any, Any, dict[Any, Any]]

SYMMETRY_TOLERANCE = 1e-6
"""The relative difference that rounding may leave between an entry and its transpose."""
EDGE_STRUCTURE = {"id", "key", "networkx_key", "source", "target", "from", "to"}
"""Edge attributes that only identify the edge."""


def to_networkx(graph: Graph) -> nx.Graph:
    """Convert `graph` to NetworkX. If the two sides share an id, ids get the prefixes L and R."""
    ids, rows = graph.ids, graph.written
    if graph.is_bipartite and len(set(ids)) < graph.n:
        ids = id_array(f"{SIDE_LETTERS[s]}{i}" for s, i in zip(graph.side, ids, strict=True))
    kinds = (
        (nx.MultiGraph, nx.MultiDiGraph) if "events" in graph.sizes() else (nx.Graph, nx.DiGraph)
    )
    result, columns = nx.empty_graph(ids, kinds[graph.is_directed]), rows.columns()
    cells = zip(*ids[rows.pairs].T, *(column.tolist() for column in columns.values()), strict=True)
    result.add_edges_from((u, v, dict(zip(columns, more, strict=True))) for u, v, *more in cells)
    sides = {"bipartite": graph.side.tolist()} if graph.is_bipartite else {}
    for name, cells in (graph.node_columns().to_dict("list") | sides).items():
        known = {i: cell for i, cell in zip(ids, cells, strict=True) if cell != ""}
        nx.set_node_attributes(result, known, name)
    return result


def from_networkx(source: nx.Graph, flags: Flags = NO_FLAGS) -> Graph:
    """Convert a NetworkX graph."""
    return from_records(dict(source.nodes), [*source.edges(data=True)], source.is_directed(), flags)


def from_records(records: dict[Any, Any], edges: list[Edge], arcs: Any, flags: Flags) -> Graph:
    """Build a graph from node and edge attribute dictionaries. See `add_edges` for `arcs`."""
    records = records | {end: {} for edge in edges for end in edge[:2] if end not in records}
    side = _sides(records, edges, np.any(arcs)) if flags.bipartite else dict.fromkeys(records, 0)
    ids = id_array(sorted(records, key=side.__getitem__))
    number = {node: i for i, node in enumerate(ids)}
    pairs = np.array([(number[u], number[v]) for u, v, _ in edges], np.int64).reshape(-1, 2)
    columns = pd.DataFrame([records[node] for node in ids], range(len(ids)), dtype=object)
    columns = columns.drop(columns=["bipartite"] * flags.bipartite, errors="ignore")
    columns = columns.where(columns.notna(), "").rename(columns=str)
    labels = id_array(map(str, columns.pop("label"))) if "label" in columns else None
    nodes = Graph(ids, NO_EDGES, labels=labels if labels is not None and any(labels) else None)
    if columns.shape[1]:
        nodes = replace(nodes, attributes=columns.map(_plain_cell).astype(object))
    if flags.bipartite:
        nodes = strip_side_letters(replace(nodes, first_side=len(ids) - sum(side.values())))
    if not (flags.are_samples or flags.node_table is not None):
        nodes = without_attributes(nodes)
    values = pd.DataFrame([edge[2] for edge in edges], range(len(pairs)))
    return add_edges(nodes, pairs, values, flags, arcs)


def _plain_cell(value: Any) -> Any:
    value = value.item() if getattr(value, "ndim", None) == 0 else value
    return value if isinstance(value, str | int | float) else str(value)


def _sides(records: dict[Any, Any], edges: list[Edge], is_directed: Any) -> dict[Any, int]:
    """Return each node's side, from its `bipartite` attribute or else from the edge directions."""
    side = {node: values.get("bipartite") for node, values in records.items()}
    if None in side.values() and is_directed:
        side = dict.fromkeys(records, 1) | {source: 0 for source, _, _ in edges}
    if not set(side.values()) <= {0, 1}:
        raise InputError("For --bipartite, give each node the attribute `bipartite`, 0 or 1.")
    for u, v, _ in edges:
        if side[u] == side[v]:
            raise InputError(
                f"An edge joins {u!r} and {v!r}, which are on the same side. Correct their sides, "
                "or leave out --bipartite."
            )
    return {node: int(value) for node, value in side.items()}


def strip_side_letters(nodes: Graph) -> Graph:
    """Remove the prefixes L and R that `to_networkx` adds."""
    lettered = zip(nodes.ids, np.array(SIDE_LETTERS)[nodes.side], strict=True)
    if not (nodes.is_bipartite and all(isinstance(i, str) and i[:1] == s for i, s in lettered)):
        return nodes
    bare = id_array(name[1:] for name in nodes.ids)
    return replace(nodes, ids=bare) if len(set(bare)) < nodes.n else nodes


def add_edges(
    nodes: Graph, pairs: np.ndarray, values: pd.DataFrame, flags: Flags, arcs: Any
) -> Graph:
    """Return `nodes` with `pairs` as edges. `values` has a row of attributes for each pair.

    `arcs` is a bool or a mask of the directed pairs. In a mix, the undirected ones go both ways.
    """
    is_directed = bool(np.any(arcs))
    if flags.directed and not (is_directed or flags.are_samples):
        raise InputError("This graph's edges have no direction. Leave out --directed.")
    names = {str(name).lower(): name for name in values if name not in EDGE_STRUCTURE}
    used = {name.lower() for name in flags.flagged.values()}
    rows, asked = EdgeRows(pairs), flags.flagged.get("weight", "weight").lower()
    if "weight" in names and asked == "weight":
        cells = values[names["weight"]]
        cells = cells.map(_plain_cell, na_action="ignore") if cells.dtype == object else cells
        is_missing = cells.isna() | (cells == "")
        values = values.assign(**{names["weight"]: cells.astype(object).mask(is_missing, 1)})
        if is_missing.any() and flags.weight is not False:
            notice(
                f"{is_missing.sum():,} of {len(pairs):,} edges have no weight, and were given a "
                "weight of 1."
            )
    if flags.flagged and len(pairs):
        ends = pd.DataFrame(pairs, columns=["source", "target"])
        table = Table.of_frame(pd.concat([ends, values], axis=1))
        rows = edge_rows(table, pairs, flags)
        used |= {str(values.columns[c - 2]).lower() for c in flagged_columns(table, flags).values()}
    if "weight" in names and "weight" not in flags.flagged:
        weights = pd.to_numeric(values[names["weight"]], errors="coerce").to_numpy(float)
        if np.isfinite(weights).all():
            used.add("weight")
            are_ones = (weights[pairs[:, 0] != pairs[:, 1]] == 1).all()
            rows = replace(rows, weight=None if are_ones else weights)
    rows, unused = (
        replace(rows, directed=is_directed),
        {"other columns, such as weights": len(names.keys() - used)},
    )
    if rows.are_events:
        spare = {names[name] for name in names.keys() - used - {"weight"}}
        taken = [c for c, name in enumerate([None, None, *values]) if name not in spare]
        rows, unused = with_details(rows, table, taken)
    if is_directed and flags.keeps_directions:
        rows = rows.both_ways(np.logical_not(arcs))
    if nodes.is_bipartite:
        rows = replace(rows, pairs=np.sort(pairs, axis=1), directed=bool(flags.directed))
    return flags.drop_unwanted(nodes.with_input_rows(rows)).with_dropped(unused)


def from_matrix(matrix: Any, flags: Flags = NO_FLAGS) -> Graph:
    """Convert an adjacency matrix. If it is bipartite, rows are sources and columns are targets."""
    rows, columns = matrix.shape
    if rows != columns and not flags.bipartite:
        raise InputError(
            f"An adjacency matrix must be square; this one is {matrix.shape}. If its rows and "
            "columns are two kinds of node, add --bipartite."
        )
    if "time" in flags.flagged:
        raise InputError("A matrix holds no times. Leave out --time, or give a table of edges.")
    check_limits("The matrix", max(rows, columns), 0)
    entries = sp.coo_array(matrix)
    pairs = np.stack(entries.nonzero(), axis=1).astype(np.int64)
    values = {flags.flagged.get("weight", "weight"): as_numbers(entries.data[entries.data != 0])}
    if not flags.bipartite:
        return from_entries(rows, pairs, values, flags)
    nodes = Graph(id_array([*range(rows), *range(columns)]), NO_EDGES, first_side=rows)
    return add_edges(nodes, pairs + np.array([0, rows]), pd.DataFrame(values), flags, True)


def as_numbers(cells: np.ndarray) -> np.ndarray:
    """Return real numbers. A float32 is widened through text, so 0.1 is not 0.10000000149."""
    if cells.dtype != np.float32:
        return cells.astype(np.int64) if cells.dtype == bool else cells.real
    distinct, places = np.unique(cells, return_inverse=True)
    return distinct.astype(str).astype(float)[places]


def from_entries(n: int, pairs: np.ndarray, columns: dict[str, np.ndarray], flags: Flags) -> Graph:
    """Build a graph from matrix entries. Symmetric ones give an undirected graph by default."""
    nodes = Graph(id_array(range(n)), NO_EDGES)
    values = pd.DataFrame(columns, range(len(pairs)))
    weights = columns.get(flags.flagged.get("weight", "weight"), np.ones(len(pairs)))
    matrix = sp.csr_array((np.nan_to_num(weights.astype(float), nan=1), tuple(pairs.T)), (n, n))
    if flags.weight is False or (weights == 1).all():
        matrix.data[:] = 1
    is_symmetric = not (abs(matrix - matrix.T) > SYMMETRY_TOLERANCE * abs(matrix)).nnz
    if is_symmetric and not flags.directed:
        is_kept = pairs[:, 0] <= pairs[:, 1]
        values = values[is_kept].reset_index(drop=True)
        return add_edges(nodes, pairs[is_kept], values, flags, False)
    if flags.directed is None and not (sp.triu(matrix, 1).nnz and sp.tril(matrix, -1).nnz):
        notice(
            "The adjacency matrix is triangular, and was read as a directed graph. If it lists "
            "each edge of an undirected graph once, add --undirected."
        )
    return add_edges(nodes, pairs, values, flags, True)


def to_matrix(graph: Graph) -> sp.csr_array:
    """Return the weighted adjacency matrix, or the biadjacency matrix of a bipartite graph."""
    matrix = graph.adjacency() if graph.rows is None else graph.links.matrix(graph.n)
    return matrix[: graph.first_side, graph.first_side :] if graph.is_bipartite else matrix
