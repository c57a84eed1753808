"""Read the node table and features of a data folder, and write graphs."""

import re
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse as sp

from graphopt.common.errors import InputError
from graphopt.common.files import atomic_file
from graphopt.graph_data.graph import SIDES, Features, Graph
from graphopt.graph_data.io.formats import GRAPH_FORMATS, TABLE_FORMATS, extension_of, format_of
from graphopt.graph_data.io.graph_files import write_graph_file
from graphopt.graph_data.io.node_tables import node_frame, nodes_of, read_node_table
from graphopt.graph_data.io.sheets import WORKBOOKS
from graphopt.graph_data.io.tables import Table, write_table
from graphopt.graph_data.limits import MOST_FEATURES
from graphopt.graph_data.triples import KnowledgeGraph

DATA_FILE = re.compile(
    r"(edges|nodes|features|train|valid|test|.+_A|.+_graph_indicator)\..+", re.IGNORECASE
)
GRAPH_FILE = re.compile(r"(edges|train|.+_graph_indicator|graph-\d+)\..+|run\.json", re.IGNORECASE)
MOST_COMPRESSED = 10**7
"""With more non-zero features than this, compressing takes longer than generating the graph."""


def find_file(folder: Path, name: str) -> Path | None:
    """Return the table called `name` in `folder`, in any table format, or None if there is none."""
    wanted = {
        f"{name}.{kind}{packed}" for kind in TABLE_FORMATS + WORKBOOKS for packed in ("", ".gz")
    }
    found = sorted(path for path in folder.iterdir() if path.name.lower() in wanted)
    if len(found) > 1:
        raise InputError(f"{folder} has both {found[0].name} and {found[1].name}. Keep one.")
    return found[0] if found else None


def data_files(path: Path) -> tuple[Path, ...]:
    """Return `path` and, if it is a folder, the files in it that a command may read."""
    inside = path.iterdir() if path.is_dir() else ()
    own = [file for file in inside if DATA_FILE.fullmatch(file.name) and file.is_file()]
    return (path, *dict.fromkeys(own + linked_table_files(path)))


def linked_table_files(folder: Path) -> list[Path]:
    """Return the tables in a folder, unless they are a graph's own files or samples."""
    kinds = {*TABLE_FORMATS, *WORKBOOKS} - {"txt"}
    files = sorted(folder.iterdir()) if folder.is_dir() else []
    if any(GRAPH_FILE.fullmatch(file.name) for file in files):
        return []
    return [f for f in files if f.is_file() and extension_of(f) in kinds and f.name[0] not in ".~"]


def read_nodes(folder: Path) -> Graph | None:
    """Read the node table and features in `folder` as a graph without edges, or return None."""
    path = find_file(folder, "nodes")
    table = read_node_table(path) if path else None
    features = read_features(folder, table)
    return None if table is None else nodes_of(table, features)


def read_features(folder: Path, nodes: Table | None) -> Features | None:
    """Read the folder's `features.npz`, if any, which needs one row per row of `nodes`."""
    if not (path := folder / "features.npz").exists():
        return None
    if nodes is None:
        raise InputError(
            f"{path} needs a nodes.tsv in the same folder, to name the node of each row."
        )
    return _read_matrix(path, len(nodes.cells))


def _read_matrix(path: Path, n: int) -> Features:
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


def write_graph(graph: Graph | KnowledgeGraph, path: Path) -> None:
    """Write the edges of `graph` to `path`, in the format that its extension names."""
    if isinstance(graph, Graph) and format_of(path) in GRAPH_FORMATS:
        write_graph_file(graph, path)
    elif isinstance(graph, Graph):
        rows, ids = graph.written, pd.Series(graph.ids)
        ids = ids.infer_objects() if pd.api.types.infer_dtype(ids) == "integer" else ids
        ends = pd.DataFrame(ids.to_numpy()[rows.pairs], columns=SIDES, dtype=ids.dtype, copy=False)
        columns = rows.columns(as_text=format_of(path) not in ("parquet", "xlsx"))
        write_table(pd.concat([ends, pd.DataFrame(columns, copy=False)], axis=1), path)
    else:
        write_table(graph.frame(), path)


def write_nodes(graph: Graph, folder: Path, name: str = "nodes.tsv") -> None:
    """Write the node table of `graph` to `folder`, and `features.npz` if it has features."""
    write_table(node_frame(graph), folder / name)
    if graph.features is not None:
        with atomic_file(folder / "features.npz") as draft:
            matrix = sp.csr_array(graph.features)
            sp.save_npz(draft, matrix, compressed=matrix.nnz <= MOST_COMPRESSED)
