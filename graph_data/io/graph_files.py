"""Files that hold a graph and not a table. NetworkX, igraph, rdflib and SciPy parse them."""

import gzip
import io
import json
import re
import tempfile
import warnings
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import networkx as nx
import numpy as np
import scipy.io
import scipy.sparse as sp

from graphopt.common.errors import InputError
from graphopt.common.files import atomic_file
from graphopt.graph_data.graph import Graph, id_array
from graphopt.graph_data.io.formats import check_readable, format_of, graph_format, opener
from graphopt.graph_data.io.node_link import read_node_link
from graphopt.graph_data.io.objects import from_matrix, from_networkx, to_networkx
from graphopt.graph_data.io.tables import Table
from graphopt.graph_data.io.xml_text import escaped, unescaped
from graphopt.graph_data.limits import check_limits

IDS_COMMENT = b"%ids "
GEXF_NAMESPACE = "{http://www.gexf.net/1.2draft}"
GEXF_STRUCTURE = {
    "gexf": (),
    "graph": ("defaultedgetype",),
    "nodes": (),
    "node": ("id", "label"),
    "edges": (),
    "edge": ("source", "target", "weight"),
}
UNREADABLE = (
    *(nx.NetworkXError, ElementTree.ParseError, zipfile.BadZipFile, gzip.BadGzipFile, zlib.error),
    *(ValueError, KeyError, TypeError, IndexError, AttributeError, EOFError, RecursionError),
)


def read_graph_file(path: Path) -> Graph | Table:
    """A graph, or a table of triples."""
    check_readable(path)
    kind = graph_format(path) or ""
    try:
        with opener(path)(path, "rb") as file:
            content = file.read()
        return _ntriples(path, content) if kind == "nt" else READERS[kind](content)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it again in UTF-8.") from None
    except UNREADABLE as error:
        raise InputError(f"{path} is not valid {kind}: {error}. Export it again.") from None


def _named(source: nx.Graph, by_label: bool = False) -> Graph:
    """In these formats a label that no two nodes share is a name, and not a class."""
    graph = from_networkx(source)
    ids, labels = graph.ids, graph.labels
    if labels is not None and len(set(labels)) == graph.n and all(labels):
        ids, labels = labels if by_label else ids, None
    return replace(graph, ids=id_array(unescaped(str(name)) for name in ids), labels=labels)


def _gml(content: bytes) -> Graph:
    """NetworkX wants ASCII, and repeated edges announced. Other tools write neither."""
    text = content.decode("utf-8-sig").encode("ascii", "xmlcharrefreplace")
    text = re.sub(rb"(?m)(^|\s)graph\s*\[", rb"\g<0> multigraph 1 ", text, count=1)
    return _named(nx.read_gml(io.BytesIO(text), label=None), by_label=True)


def _gexf(content: bytes) -> Graph:
    """Versions and tools differ in all but the nodes and edges, so NetworkX gets those alone."""
    root = ElementTree.fromstring(content)
    columns = len(root.findall(".//{*}attributes[@class='node']/*"))
    elements = [root]
    for element in elements:
        tag = element.tag.rpartition("}")[2]
        element.tag = GEXF_NAMESPACE + tag
        element.attrib = {k: v for k, v in element.items() if k in GEXF_STRUCTURE[tag]}
        element[:] = [child for child in element if child.tag.rpartition("}")[2] in GEXF_STRUCTURE]
        elements += element
    graph = _named(nx.read_gexf(io.BytesIO(ElementTree.tostring(root))))
    return graph.noting({"node columns": columns})


def _pajek(content: bytes) -> Graph:
    import igraph

    text = content.decode("utf-8-sig")
    declared = re.search(r"(?im)^\s*\*vertices\s+(\d+)", text)
    check_limits("It", int(declared[1]) if declared else 0, 0)
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings(action="ignore"):
        Path(scratch, "graph.net").write_bytes(text.encode())
        try:
            source = igraph.Graph.Read_Pajek(str(Path(scratch, "graph.net")))
        except igraph.InternalError as error:
            raise ValueError(str(error).partition(": ")[2]) from None
    names = source.vs["name"] if "name" in source.vs.attributes() else []
    if len(set(names)) < source.vcount() or not all(names):
        names = map(str, range(1, source.vcount() + 1))
    weights = source.es["weight"] if "weight" in source.es.attributes() else []
    return Graph.from_pairs(id_array(names), np.array(source.get_edgelist())).noting(
        {
            "edge directions": source.ecount() * source.is_directed(),
            "edge weights": sum(weight != 1 for weight in weights),
        }
    )


def _graph6(content: bytes) -> Graph:
    graphs = [_named(nx.from_graph6_bytes(line)) for line in content.split()]
    if not graphs:
        raise InputError("it holds no graph.")
    return Graph.collection(graphs)


def _ntriples(path: Path, content: bytes) -> Table:
    """A literal is a value and not an entity, so a triple that ends in one is left out."""
    from rdflib import BNode, Literal
    from rdflib.exceptions import ParserError
    from rdflib.plugins.parsers.ntriples import W3CNTriplesParser

    class Sink:
        def triple(self, *terms: Any) -> None:
            found.append((number, *terms))

    found: list[tuple[Any, ...]] = []
    blanks: dict[str, BNode] = {}
    parser = W3CNTriplesParser(Sink(), blanks)  # type: ignore[arg-type]
    for number, line in enumerate(content.decode("utf-8-sig").split("\n"), 1):
        try:
            parser.parsestring(line + "\n")
        except ParserError:
            raise InputError(f"line {number} is not an N-Triples statement. Mend it.") from None
    names = {node: f"_:{name}" for name, node in blanks.items()}
    linked = [row for row in found if not isinstance(row[-1], Literal)]
    if not linked:
        raise InputError("no triple joins two entities, so there is no graph.")
    cells = np.array([[names.get(term, str(term)) for term in row[1:]] for row in linked], object)
    table = Table(path, ["head", "relation", "tail"], cells, np.array([row[0] for row in linked]))
    return table.noting({"triples whose object is a literal": len(found) - len(linked)})


def _matrix_market(content: bytes) -> Graph:
    comments = [line for line in io.BytesIO(content) if line.startswith(IDS_COMMENT)]
    ids = json.loads(comments[0].removeprefix(IDS_COMMENT)) if comments else None
    return _with_ids(from_matrix(scipy.io.mmread(io.BytesIO(content))), ids)


def _npz(content: bytes) -> Graph:
    stored = np.load(io.BytesIO(content))
    ids = stored["ids"].tolist() if "ids" in stored else None
    return _with_ids(from_matrix(sp.load_npz(io.BytesIO(content))), ids)


def _with_ids(graph: Graph, ids: list[str] | None) -> Graph:
    """A matrix's nodes are named by their row, from 0, unless the file is ours and lists them."""
    if ids is not None and len(ids) != graph.n:
        raise InputError(f"it lists {len(ids)} ids for {graph.n} rows.")
    return replace(graph, ids=id_array(unescaped(str(name)) for name in ids or graph.ids))


READERS: dict[str, Callable[[bytes], Graph]] = {
    "graphml": lambda content: _named(nx.read_graphml(io.BytesIO(content))),
    "gml": _gml,
    "gexf": _gexf,
    "pajek": _pajek,
    "json": lambda content: _named(read_node_link(json.loads(content))),
    "g6": _graph6,
    "mtx": _matrix_market,
    "npz": _npz,
}


def write_graph_file(graph: Graph, path: Path) -> None:
    """Write the nodes, by their ids as text, and the edges."""
    kind, names = format_of(path), [escaped(str(name)) for name in graph.ids]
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
