"""Read and write a graph as an edge table or a data folder."""

import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse as sp

from graph_data.edge_tables import SOURCES, TARGETS, edge_ends
from graph_data.errors import InputError
from graph_data.formats import GRAPH_FORMATS, TABLE_FORMATS, format_of
from graph_data.graph import Features, Graph
from graph_data.graph_files import read_graph_file, write_graph_file
from graph_data.limits import MOST_FEATURES
from graph_data.objects import edge_frame
from graph_data.outputs import atomic_file
from graph_data.tables import Table, read_table, write_table

SPLIT_NAMES = {"training": "train", "valid": "val", "validation": "val", "testing": "test"}


def find_file(folder: Path, name: str) -> Path | None:
    """The folder's table called `name`, in any format of tables, gzipped or not."""
    wanted = {f"{name}.{kind}{packed}" for kind in TABLE_FORMATS for packed in ("", ".gz")}
    found = sorted(path for path in folder.iterdir() if path.name.lower() in wanted)
    if len(found) > 1:
        raise InputError(f"{folder} has both {found[0].name} and {found[1].name}. Keep one.")
    return found[0] if found else None


def read_graph(path: Path) -> Graph:
    """Read a file, or a folder of edges with optional nodes and features."""
    if not path.is_dir():
        return read_graph_file(path) if format_of(path) in GRAPH_FORMATS else read_edges(path)
    edges = find_file(path, "edges")
    if edges is None:
        raise InputError(f"{path} has no edges.tsv. Add it, or name an edge table instead.")
    return read_edges(edges, read_nodes(path))


def read_edges(path: Path, nodes: Graph | None = None) -> Graph:
    """Read an edge table, among the given nodes or else those that it names."""
    return graph_of_table(read_table(path, SOURCES + TARGETS), nodes)


def graph_of_table(table: Table, nodes: Graph | None = None) -> Graph:
    table, ends = edge_ends(table)
    if nodes is None:
        numbers, ids = pd.factorize(ends.ravel())
        graph = Graph.from_pairs(np.asarray(ids, dtype=object), numbers)
    else:
        numbers = nodes.find(ends.ravel())
        if (numbers < 0).any():
            at = int(numbers.argmin())
            raise table.error(at // 2, f"{ends.flat[at]!r} is not in the node table. Add it there.")
        joined = Graph.from_pairs(nodes.ids, numbers)
        graph = replace(nodes, edges=joined.edges, dropped=joined.dropped)
    return graph.noting({"other columns, such as weights": table.cells.shape[1] - 2})


def read_nodes(folder: Path, with_features: bool = True) -> Graph | None:
    """A folder's nodes with their labels, split and features, as a graph without edges."""
    path, features = find_file(folder, "nodes"), folder / "features.npz"
    if path is None:
        if with_features and features.exists():
            raise InputError(f"{features} needs a nodes.tsv beside it, to say which row is whose.")
        return None
    table = read_table(path, ("node", "id", "label", "split"))
    if table.header is None:
        raise table.error(0, "there is no header. Add one, with the column name node.")
    ids = table.filled(table.find("node", "id") or 0, "node id")
    repeated = np.flatnonzero(pd.Index(ids).duplicated())
    if len(repeated):
        raise table.error(repeated[0], f"node {ids[repeated[0]]!r} is listed twice. Keep one.")

    def optional(name: str) -> np.ndarray | None:
        column = table.find(name)
        return (
            table.cells[:, column] if column is not None and any(table.cells[:, column]) else None
        )

    split = optional("split")
    if split is not None:
        split = np.array([SPLIT_NAMES.get(s.lower(), s.lower()) for s in split], dtype=object)
    matrix = _read_features(features, len(ids)) if with_features and features.exists() else None
    return Graph(ids, np.empty((0, 2), np.int64), matrix, optional("label"), split)


def _read_features(path: Path, n: int) -> Features:
    try:
        with np.load(path) as stored:
            dense = len(stored.files) == 1
            matrix = stored[stored.files[0]] if dense else sp.csr_array(sp.load_npz(path))
        matrix = matrix.astype(np.float32)
    except (ValueError, TypeError, OSError, EOFError, KeyError, zipfile.BadZipFile):
        raise InputError(
            f"{path} is not a matrix of numbers. Write it with scipy.sparse.save_npz."
        ) from None
    if matrix.ndim != 2 or matrix.shape[0] != n:
        raise InputError(f"{path} has shape {matrix.shape}; it needs a row for each of {n} nodes.")
    if matrix.shape[1] > MOST_FEATURES:
        raise InputError(f"{path} has {matrix.shape[1]:,} columns; the limit is {MOST_FEATURES:,}.")
    return matrix


def write_graph(graph: Graph, path: Path) -> None:
    """Write the edges in the format that the extension names."""
    if format_of(path) in GRAPH_FORMATS:
        write_graph_file(graph, path)
    else:
        write_table(edge_frame(graph), path)


def write_nodes(graph: Graph, folder: Path) -> None:
    """Write `nodes.tsv`, and `features.npz` if the nodes have features."""
    columns = {"node": graph.ids, "label": graph.labels, "split": graph.split}
    frame = pd.DataFrame({name: cells for name, cells in columns.items() if cells is not None})
    write_table(frame, folder / "nodes.tsv")
    if graph.features is not None:
        with atomic_file(folder / "features.npz") as draft:
            sp.save_npz(draft, sp.csr_array(graph.features))
