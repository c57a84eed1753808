"""Graphs from and to the objects of other libraries."""

from dataclasses import replace
from typing import Any, Literal

import networkx as nx
import numpy as np
import pandas as pd
import scipy.sparse as sp

from graphopt.common.errors import InputError
from graphopt.graph_data.edge_rows import EdgeRows
from graphopt.graph_data.graph import SIDE_LETTERS, Graph, id_array
from graphopt.graph_data.io.edge_tables import edge_rows
from graphopt.graph_data.io.flags import NO_FLAGS, Flags
from graphopt.graph_data.io.node_tables import without_attributes
from graphopt.graph_data.io.tables import Table
from graphopt.graph_data.limits import check_limits
from graphopt.graph_data.triples import KnowledgeGraph

MASKS = {"train": "train_mask", "val": "val_mask", "test": "test_mask"}
NO_EDGES = np.empty((0, 2), np.int64)


Kind = Literal["networkx", "pyg", "scipy", "frame"]


def kind_of(data: Any) -> Kind:
    """The kind of object that results should come back as. Files give NetworkX graphs."""
    if isinstance(data, pd.DataFrame):
        return "frame"
    if sp.issparse(data):
        return "scipy"
    return "pyg" if hasattr(data, "edge_index") else "networkx"


def is_graph_object(data: Any) -> bool:
    return isinstance(data, nx.Graph | Graph) or kind_of(data) != "networkx"


def from_object(data: Any, flags: Flags = NO_FLAGS) -> Graph:
    """Read a NetworkX graph, a PyG `Data` or a SciPy matrix."""
    if isinstance(data, nx.Graph):
        return from_networkx(data, flags)
    if sp.issparse(data):
        return from_matrix(data, flags)
    if kind_of(data) == "pyg":
        return from_pyg(data, flags)
    raise InputError(
        f"A {type(data).__name__} is not a graph. Give a path, a NetworkX graph, "
        "a PyG Data, a SciPy sparse matrix or a data frame of edges."
    )


def to_kind(graph: Graph | KnowledgeGraph, kind: Kind) -> Any:
    """Give a graph back as another library's object."""
    writers: dict[Kind, Any] = {
        "networkx": to_networkx,
        "pyg": to_pyg,
        "scipy": to_matrix,
        "frame": Graph.frame,
    }
    return writers[kind](graph) if isinstance(graph, Graph) else graph.frame()


def to_networkx(graph: Graph) -> nx.Graph:
    """If two sides share an id, their nodes are L7, R7 and so on."""
    ids, columns = graph.ids, graph.links.columns()
    if graph.is_bipartite and len(set(ids)) < graph.n:
        ids = id_array(f"{SIDE_LETTERS[s]}{i}" for s, i in zip(graph.side, ids, strict=True))
    result = nx.empty_graph(ids, nx.DiGraph if graph.is_directed else nx.Graph)
    edges = ids[graph.links.pairs].tolist()
    result.add_edges_from(edges)
    for name, cells in columns.items():
        nx.set_edge_attributes(
            result, dict(zip(map(tuple, edges), cells.tolist(), strict=True)), name
        )
    sides = {"bipartite": graph.side.tolist()} if graph.is_bipartite else {}
    for name, cells in (graph.node_columns().to_dict("list") | sides).items():
        known = {i: cell for i, cell in zip(ids, cells, strict=True) if cell != ""}
        nx.set_node_attributes(result, known, name)
    return result


def from_networkx(source: nx.Graph, flags: Flags = NO_FLAGS) -> Graph:
    if flags.directed and not source.is_directed():
        raise InputError("This graph's edges have no direction. Leave out --directed.")
    side = _sides(source) if flags.bipartite else dict.fromkeys(source, 0)
    ids = id_array(sorted(source, key=side.__getitem__))
    number = {node: i for i, node in enumerate(ids)}
    pairs = np.array([(number[u], number[v]) for u, v in source.edges()], np.int64).reshape(-1, 2)
    columns = pd.DataFrame([source.nodes[node] for node in ids], range(len(ids)), dtype=object)
    columns = columns.drop(columns=["bipartite"] * flags.bipartite, errors="ignore")
    columns = columns.where(columns.notna(), "").rename(columns=str)
    labels = id_array(map(str, columns.pop("label"))) if "label" in columns else None
    nodes = Graph(ids, NO_EDGES, labels=labels if labels is not None and any(labels) else None)
    if columns.shape[1]:
        nodes = replace(nodes, attributes=columns.map(_plain_cell).astype(object))
    if flags.bipartite:
        nodes = unlettered(replace(nodes, first_side=len(ids) - sum(side.values())))
    if not (flags.are_samples or flags.node_table is not None):
        nodes = without_attributes(nodes)
    records = [data for *_, data in source.edges(data=True)]
    values = pd.DataFrame(records, range(len(pairs))) if flags.edge_flags else pd.DataFrame()
    weights = sum("weight" in data for data in records) * (flags.weight is None)
    graph = joined(nodes, pairs, values, flags, source.is_directed())
    return graph.noting({"edge weights": weights})


def _plain_cell(value: Any) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    return value if isinstance(value, str | int | float) else str(value)


def _sides(source: nx.Graph) -> dict[Any, int]:
    """By NetworkX's attribute `bipartite`, or else by which end of a directed edge a node is."""
    side = dict(source.nodes(data="bipartite"))
    if None in side.values() and isinstance(source, nx.DiGraph):
        side = {node: int(not degree) for node, degree in source.out_degree}
    if not set(side.values()) <= {0, 1}:
        raise InputError("For --bipartite, give each node the attribute `bipartite`, 0 or 1.")
    for u, v in source.edges():
        if side[u] == side[v]:
            raise InputError(f"{u!r} and {v!r} are joined, but on one side. Leave out --bipartite.")
    return {node: int(value) for node, value in side.items()}


def unlettered(nodes: Graph) -> Graph:
    """Undo what `to_networkx` does to ids that two sides share."""
    lettered = zip(nodes.ids, np.array(SIDE_LETTERS)[nodes.side], strict=True)
    if not (nodes.is_bipartite and all(isinstance(i, str) and i[:1] == s for i, s in lettered)):
        return nodes
    bare = id_array(name[1:] for name in nodes.ids)
    return replace(nodes, ids=bare) if len(set(bare)) < nodes.n else nodes


def joined(
    nodes: Graph, pairs: np.ndarray, values: pd.DataFrame, flags: Flags, has_directions: bool
) -> Graph:
    """Join the nodes by the pairs. `values` has a row for each, in which `flags` name columns."""
    rows = EdgeRows(pairs)
    if flags.edge_flags and len(pairs):
        ends = pd.DataFrame(pairs, columns=["source", "target"])
        rows = edge_rows(Table.of_frame(pd.concat([ends, values], axis=1)), pairs, flags)
    if nodes.is_bipartite:
        rows = replace(rows, pairs=np.sort(pairs, axis=1))
    lost = len(pairs) * (has_directions and not (flags.directed or flags.bipartite))
    graph = replace(nodes, dropped={}).joined(rows).noting({"edge directions": lost})
    return graph.noting(nodes.dropped)


def from_matrix(matrix: Any, flags: Flags = NO_FLAGS) -> Graph:
    """With two sides, the rows are one and the columns the other."""
    rows, columns = matrix.shape
    if rows != columns and not flags.bipartite:
        raise InputError(
            f"An adjacency matrix must be square; this one is {matrix.shape}. If its rows and "
            "columns are two kinds of node, add --bipartite."
        )
    if flags.time is not None:
        raise InputError("A matrix holds no times. Leave out --time, or give a table of edges.")
    check_limits("The matrix", max(rows, columns), 0)
    entries = sp.coo_array(matrix)
    pairs, data = np.stack(entries.nonzero(), axis=1), entries.data[entries.data != 0]
    values = pd.DataFrame({str(flags.weight): data.astype(float)} if flags.weight else {})
    graph = _from_entries(rows, columns, pairs.astype(np.int64), values, flags)
    return graph.noting({"edge weights": (~np.isin(data, (0, 1))).sum() * (flags.weight is None)})


def _from_entries(
    rows: int, columns: int, pairs: np.ndarray, values: pd.DataFrame, flags: Flags
) -> Graph:
    """A graph from a format in which an undirected edge is listed both ways."""
    if flags.bipartite:
        nodes = Graph(id_array([*range(rows), *range(columns)]), NO_EDGES, first_side=rows)
        return joined(nodes, pairs + np.array([0, rows]), values, flags, False)
    nodes = Graph(id_array(range(rows)), NO_EDGES)
    if flags.directed:
        return joined(nodes, pairs, values, flags, False)
    is_echo = (pairs[:, 0] > pairs[:, 1]) & np.isin(pairs @ [1, rows], pairs @ [rows, 1])
    values = values[~is_echo].reset_index(drop=True) if len(values) else values
    graph = joined(nodes, pairs[~is_echo], values, flags, False)
    return graph.noting({"edge directions": graph.m - len(np.unique(pairs[is_echo], axis=0))})


def to_matrix(graph: Graph) -> sp.csr_array:
    matrix = graph.adjacency() if graph.rows is None else graph.links.matrix(graph.n)
    return matrix[: graph.first_side, graph.first_side :] if graph.is_bipartite else matrix


def from_pyg(data: Any, flags: Flags = NO_FLAGS) -> Graph:
    n, pairs = data.num_nodes, data.edge_index.cpu().numpy().T.astype(np.int64)
    if flags.bipartite:
        raise InputError("A PyG Data has one kind of node. For two, give a data frame of edges.")
    stored = {name: data[name] for name in flags.column_names if name in data}
    if flags.are_samples and flags.weight and data.edge_weight is not None:
        stored["weight"] = data.edge_weight
    for name in (name for name, cells in stored.items() if cells.numel() != len(pairs)):
        raise InputError(f"`{name}` needs one number for each column of edge_index.")
    values = pd.DataFrame({name: cells.cpu().numpy().ravel() for name, cells in stored.items()})
    graph = _from_entries(n, n, pairs, values, flags)
    if data.x is not None:
        graph = replace(graph, features=data.x.cpu().to_dense().float().numpy().reshape(n, -1))
    if data.y is not None and data.y.numel() == n and not data.y.is_floating_point():
        labels = id_array(str(y) if y >= 0 else "" for y in data.y.ravel().tolist())
        graph = replace(graph, labels=labels)
    split = np.full(n, "", dtype=object)
    for name, mask in MASKS.items():
        if mask in data and data[mask].dim() == 1:
            split[data[mask].cpu().numpy()] = name
    has_weights = data.edge_weight is not None and flags.weight is None
    return replace(
        graph.noting({"edge weights": graph.m * has_weights}), split=split if any(split) else None
    )


def to_pyg(graph: Graph) -> Any:
    import torch
    from torch_geometric.data import Data

    rows = graph.links
    if not rows.directed:
        twice = rows.take(np.tile(np.arange(len(rows)), 2))
        rows = replace(twice, pairs=np.vstack([rows.pairs, rows.pairs[:, ::-1]]))
    rows = rows.take(np.lexsort(rows.pairs.T[::-1]))
    data = Data(edge_index=torch.tensor(rows.pairs.T.copy()), num_nodes=graph.n)
    if rows.weight is not None:
        data.edge_weight = torch.tensor(rows.weight, dtype=torch.float32)
    if rows.time is not None:
        data.time = torch.tensor(rows.time)
    if graph.features is not None:
        data.x = torch.tensor(sp.csr_array(graph.features).toarray())
    if graph.labels is not None:
        numbers = pd.to_numeric(pd.Series(graph.labels).replace("", "-1"), errors="coerce")
        classes = pd.factorize(graph.labels, sort=True)[0] if numbers.isna().any() else numbers
        data.y = torch.tensor(np.where(graph.labels == "", -1, classes), dtype=torch.long)
    if graph.split is not None:
        for name, mask in MASKS.items():
            data[mask] = torch.from_numpy(graph.split == name)
    if graph.attributes is not None:
        data.attributes = graph.attributes.to_dict("list")
    return data
