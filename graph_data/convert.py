"""Take a graph in whatever form it comes, and give results back in the same."""

import os
from pathlib import Path
from typing import Any, Literal

import networkx as nx
import pandas as pd
import scipy.sparse as sp

from graph_data.datasets import locate
from graph_data.errors import InputError
from graph_data.folders import read_graph
from graph_data.graph import Graph
from graph_data.objects import (
    edge_frame,
    from_frame,
    from_matrix,
    from_networkx,
    from_pyg,
    to_networkx,
    to_pyg,
)

Kind = Literal["networkx", "pyg", "scipy", "frame"]


def kind_of(data: Any) -> Kind:
    """The kind of object that results should come back as. Files give NetworkX graphs."""
    if isinstance(data, pd.DataFrame):
        return "frame"
    if sp.issparse(data):
        return "scipy"
    return "pyg" if hasattr(data, "edge_index") else "networkx"


def as_graph(data: Any) -> Graph:
    """Read a path, NetworkX graph, PyG `Data`, SciPy matrix or data frame of edges."""
    if isinstance(data, Graph):
        return data
    if isinstance(data, str | os.PathLike):
        return read_graph(Path(locate(data)))
    if isinstance(data, nx.Graph):
        return from_networkx(data)
    readers = {"frame": from_frame, "scipy": from_matrix, "pyg": from_pyg}
    if kind_of(data) not in readers:
        raise InputError(
            f"A {type(data).__name__} is not a graph. Give a path, a NetworkX graph, "
            "a PyG Data, a SciPy sparse matrix or a data frame of edges."
        )
    return readers[kind_of(data)](data)


def to_kind(graph: Graph, kind: Kind) -> Any:
    """Give a graph back as another library's object."""
    writers: dict[Kind, Any] = {
        "networkx": to_networkx,
        "pyg": to_pyg,
        "scipy": Graph.adjacency,
        "frame": edge_frame,
    }
    return writers[kind](graph)
