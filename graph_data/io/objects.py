"""Graphs from and to the objects of other libraries."""

from dataclasses import replace
from typing import Any, Literal

import networkx as nx
import numpy as np
import pandas as pd
import scipy.sparse as sp

from graphopt.common.errors import InputError
from graphopt.graph_data.graph import Graph, id_array
from graphopt.graph_data.limits import check_limits
from graphopt.graph_data.triples import KnowledgeGraph

MASKS = {"train": "train_mask", "val": "val_mask", "test": "test_mask"}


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


def from_object(data: Any) -> Graph:
    """Read a NetworkX graph, a PyG `Data` or a SciPy matrix."""
    if isinstance(data, nx.Graph):
        return from_networkx(data)
    if sp.issparse(data):
        return from_matrix(data)
    if kind_of(data) == "pyg":
        return from_pyg(data)
    raise InputError(
        f"A {type(data).__name__} is not a graph. Give a path, a NetworkX graph, "
        "a PyG Data, a SciPy sparse matrix or a data frame of edges."
    )


def to_kind(graph: Graph | KnowledgeGraph, kind: Kind) -> Any:
    """Give a graph back as another library's object."""
    writers: dict[Kind, Any] = {
        "networkx": to_networkx,
        "pyg": to_pyg,
        "scipy": Graph.adjacency,
        "frame": Graph.frame,
    }
    return writers[kind](graph) if isinstance(graph, Graph) else graph.frame()


def to_networkx(graph: Graph) -> nx.Graph:
    result = nx.empty_graph(graph.ids)
    result.add_edges_from(graph.ids[graph.edges].tolist())
    if graph.labels is not None:
        known = {i: label for i, label in zip(graph.ids, graph.labels, strict=True) if label}
        nx.set_node_attributes(result, known, "label")
    return result


def from_networkx(source: nx.Graph) -> Graph:
    number = {node: i for i, node in enumerate(source)}
    pairs = np.array([(number[u], number[v]) for u, v in source.edges()])
    labels = id_array(str(label) for _, label in source.nodes(data="label", default=""))
    graph = Graph.from_pairs(id_array(source), pairs).noting(
        {
            "edge directions": len(pairs) * source.is_directed(),
            "edge weights": sum("weight" in data for *_, data in source.edges(data=True)),
            "node columns": len(set().union(*source.nodes.values()) - {"label"}),
        }
    )
    return replace(graph, labels=labels if any(labels) else None)


def from_matrix(matrix: Any) -> Graph:
    if matrix.shape[0] != matrix.shape[1]:
        raise InputError(f"An adjacency matrix must be square; this one is {matrix.shape}.")
    check_limits("The matrix", matrix.shape[0], 0)
    entries = sp.coo_array(matrix)
    graph = _from_entries(matrix.shape[0], np.stack(entries.nonzero(), axis=1))
    return graph.noting({"edge weights": int((~np.isin(entries.data, (0, 1))).sum())})


def _from_entries(n: int, pairs: np.ndarray) -> Graph:
    """A graph from a format in which an undirected edge is listed both ways."""
    graph = Graph.from_pairs(id_array(range(n)), pairs)
    dropped = dict(graph.dropped)
    one_way = graph.m - dropped.pop("edges also listed in the other direction", 0)
    return replace(graph, dropped=dropped).noting({"edge directions": one_way})


def from_pyg(data: Any) -> Graph:
    n = data.num_nodes
    graph = _from_entries(n, data.edge_index.cpu().numpy().T)
    if data.x is not None:
        graph = replace(graph, features=data.x.cpu().to_dense().float().numpy().reshape(n, -1))
    if data.y is not None and data.y.numel() == n and not data.y.is_floating_point():
        labels = id_array(str(y) if y >= 0 else "" for y in data.y.ravel().tolist())
        graph = replace(graph, labels=labels)
    split = np.full(n, "", dtype=object)
    for name, mask in MASKS.items():
        if mask in data and data[mask].dim() == 1:
            split[data[mask].cpu().numpy()] = name
    graph = graph.noting({"edge weights": graph.m * (data.edge_weight is not None)})
    return replace(graph, split=split if any(split) else None)


def to_pyg(graph: Graph) -> Any:
    import torch
    from torch_geometric.data import Data

    both_ways = np.stack(graph.adjacency().nonzero()).astype(np.int64)
    data = Data(edge_index=torch.from_numpy(both_ways), num_nodes=graph.n)
    if graph.features is not None:
        data.x = torch.tensor(sp.csr_array(graph.features).toarray())
    if graph.labels is not None:
        numbers = pd.to_numeric(pd.Series(graph.labels).replace("", "-1"), errors="coerce")
        classes = pd.factorize(graph.labels, sort=True)[0] if numbers.isna().any() else numbers
        data.y = torch.tensor(np.where(graph.labels == "", -1, classes), dtype=torch.long)
    if graph.split is not None:
        for name, mask in MASKS.items():
            data[mask] = torch.from_numpy(graph.split == name)
    return data
