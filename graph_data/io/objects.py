"""Convert graphs from and to the objects of other libraries."""

from typing import Any, Literal

import networkx as nx
import pandas as pd
import scipy.sparse as sp

from graphopt.common.errors import InputError
from graphopt.graph_data.graph import Graph
from graphopt.graph_data.io.flags import NO_FLAGS, Flags
from graphopt.graph_data.io.networks import from_matrix, from_networkx, to_matrix, to_networkx
from graphopt.graph_data.io.pyg import from_pyg, to_pyg
from graphopt.graph_data.triples import KnowledgeGraph

Kind = Literal["networkx", "pyg", "scipy", "frame"]


def kind_of(data: Any) -> Kind:
    """Return the type of object to give results back as. Files give NetworkX graphs."""
    if isinstance(data, pd.DataFrame):
        return "frame"
    if sp.issparse(data):
        return "scipy"
    is_pyg = any(base.__module__.startswith("torch_geometric.data") for base in type(data).__mro__)
    return "pyg" if is_pyg else "networkx"


def is_graph_object(data: Any) -> bool:
    """Return whether `data` is a graph, a sparse matrix or a data frame."""
    return isinstance(data, nx.Graph | Graph) or kind_of(data) != "networkx"


def from_object(data: Any, flags: Flags = NO_FLAGS) -> Graph:
    """Read a NetworkX graph, a PyG object or a SciPy matrix."""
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
    """Convert `graph` to the library object that `kind` names. Triples give a data frame."""
    writers = {"networkx": to_networkx, "pyg": to_pyg, "scipy": to_matrix, "frame": Graph.frame}
    return writers[kind](graph) if isinstance(graph, Graph) else graph.frame()  # type: ignore[operator]
