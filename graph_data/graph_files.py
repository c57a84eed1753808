"""Files that hold a graph and not a table: GraphML, GML, GEXF, Matrix Market and SciPy's npz."""

import gzip
import io
import json
import zipfile
import zlib
from dataclasses import replace
from pathlib import Path
from xml.etree.ElementTree import ParseError

import networkx as nx
import numpy as np
import scipy.io
import scipy.sparse as sp

from graph_data.errors import InputError
from graph_data.formats import check_readable, format_of, opener
from graph_data.graph import Graph, id_array
from graph_data.objects import from_matrix, from_networkx, to_networkx
from graph_data.outputs import atomic_file

IDS_COMMENT = b"%ids "
UNREADABLE = (
    *(nx.NetworkXError, ParseError, zipfile.BadZipFile, gzip.BadGzipFile, zlib.error),
    *(ValueError, KeyError, TypeError, IndexError, EOFError),
)


def read_graph_file(path: Path) -> Graph:
    check_readable(path)
    kind = format_of(path)
    try:
        with opener(path)(path, "rb") as file:
            content = io.BytesIO(file.read())
        return (
            _read_matrix(content, kind) if kind in ("mtx", "npz") else _read_markup(content, kind)
        )
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except UNREADABLE as error:
        raise InputError(f"{path} is not valid {kind}: {error}. Export it again.") from None


def _read_markup(content: io.BytesIO, kind: str) -> Graph:
    readers = {"graphml": nx.read_graphml, "gexf": nx.read_gexf}
    source = nx.read_gml(content, label=None) if kind == "gml" else readers[kind](content)
    graph = from_networkx(source)
    ids, labels = id_array(map(str, graph.ids)), graph.labels
    # In these formats a label that no two nodes share is a name, and not a class.
    if labels is not None and len(set(labels)) == graph.n and all(labels):
        ids, labels = labels if kind == "gml" else ids, None
    return replace(graph, ids=ids, labels=labels)


def _read_matrix(content: io.BytesIO, kind: str) -> Graph:
    """Nodes are named by their row, from 0, unless the file is ours and lists their ids."""
    if kind == "mtx":
        comments = [line for line in content if line.startswith(IDS_COMMENT)]
        ids = json.loads(comments[0].removeprefix(IDS_COMMENT)) if comments else None
    else:
        stored = np.load(content)
        ids = stored["ids"].tolist() if "ids" in stored else None
    content.seek(0)
    graph = from_matrix(scipy.io.mmread(content) if kind == "mtx" else sp.load_npz(content))
    if ids is not None and len(ids) != graph.n:
        raise InputError(f"it lists {len(ids)} ids for {graph.n} rows.")
    return replace(graph, ids=id_array(map(str, ids or graph.ids)))


def write_graph_file(graph: Graph, path: Path) -> None:
    """Write the nodes, by their ids as text, and the edges."""
    kind, names = format_of(path), [str(name) for name in graph.ids]
    content, matrix = io.BytesIO(), graph.adjacency()
    if kind == "mtx":
        comment = IDS_COMMENT[1:].decode() + json.dumps(names)
        scipy.io.mmwrite(content, matrix, comment, field="pattern", symmetry="symmetric")
    elif kind == "npz":
        sp.save_npz(content, matrix)
        with zipfile.ZipFile(content, "a") as archive, archive.open("ids.npy", "w") as entry:
            np.save(entry, np.array(names))
    else:
        writers = {"graphml": nx.write_graphml, "gexf": nx.write_gexf, "gml": nx.write_gml}
        writers[kind](to_networkx(Graph(id_array(names), graph.edges)), content)
    with atomic_file(path) as draft, opener(path)(draft, "wb") as file:
        file.write(content.getvalue())
