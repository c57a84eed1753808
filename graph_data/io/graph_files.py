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
import pandas as pd
import scipy.io
import scipy.sparse as sp

from graphopt.common.errors import InputError
from graphopt.common.files import atomic_file
from graphopt.graph_data.graph import Graph, id_array
from graphopt.graph_data.io.flags import Flags
from graphopt.graph_data.io.formats import check_readable, format_of, graph_format, opener
from graphopt.graph_data.io.node_link import read_node_link
from graphopt.graph_data.io.objects import (
    from_matrix,
    from_networkx,
    joined,
    to_matrix,
    to_networkx,
    unlettered,
)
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
GEXF_VALUES = {
    "attributes": ("class",),
    "attribute": ("id", "title", "type"),
    "attvalues": (),
    "attvalue": ("for", "value"),
}
UNREADABLE = (
    *(nx.NetworkXError, ElementTree.ParseError, zipfile.BadZipFile, gzip.BadGzipFile, zlib.error),
    *(ValueError, KeyError, TypeError, IndexError, AttributeError, EOFError, RecursionError),
)


def read_graph_file(path: Path, flags: Flags) -> Graph | Table:
    """A graph, or a table of triples."""
    check_readable(path)
    kind = graph_format(path) or ""
    try:
        with opener(path)(path, "rb") as file:
            content = file.read()
        return _ntriples(path, content) if kind == "nt" else READERS[kind](content, flags)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it again in UTF-8.") from None
    except UNREADABLE as error:
        raise InputError(f"{path} is not valid {kind}: {error}. Export it again.") from None


def _named(source: nx.Graph, flags: Flags, by_label: bool = False) -> Graph:
    """In these formats a label that no two nodes share is a name, and not a class."""
    graph = from_networkx(source, flags)
    ids, labels = graph.ids, graph.labels
    if labels is not None and len(set(labels)) == graph.n and all(labels):
        ids, labels = labels if by_label else ids, None
    names = id_array(unescaped(str(name)) for name in ids)
    return unlettered(replace(graph, ids=names, labels=labels))


def _gml(content: bytes, flags: Flags) -> Graph:
    """NetworkX wants ASCII, and repeated edges announced. Other tools write neither."""
    text = content.decode("utf-8-sig").encode("ascii", "xmlcharrefreplace")
    text = re.sub(rb"(?m)(^|\s)graph\s*\[", rb"\g<0> multigraph 1 ", text, count=1)
    return _named(nx.read_gml(io.BytesIO(text), label=None), flags, by_label=True)


def _gexf(content: bytes, flags: Flags) -> Graph:
    """Versions and tools differ in all but the nodes and edges, so NetworkX gets those alone."""
    root = ElementTree.fromstring(content)
    has_values = flags.edge_flags or flags.are_samples or flags.node_table is not None
    kept = GEXF_STRUCTURE | (GEXF_VALUES if has_values else {})
    columns = len(root.findall(".//{*}attributes[@class='node']/*")) * (not has_values)
    elements = [root]
    for element in elements:
        tag = element.tag.rpartition("}")[2]
        element.tag = GEXF_NAMESPACE + tag
        element.attrib = {k: v for k, v in element.items() if k in kept[tag]}
        element[:] = [child for child in element if child.tag.rpartition("}")[2] in kept]
        elements += element
    graph = _named(nx.read_gexf(io.BytesIO(ElementTree.tostring(root))), flags)
    return graph.noting({"node columns": columns})


def _pajek(content: bytes, flags: Flags) -> Graph:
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
    sides = source.vs["type"] if "type" in source.vs.attributes() else []
    if flags.bipartite and not sides:
        raise InputError("it is no two-mode network. Leave out --bipartite.")
    pairs = np.array(source.get_edgelist(), np.int64).reshape(-1, 2)
    nodes = Graph(id_array(names), pairs[:0], first_side=sides.count(False) * flags.bipartite)
    values = pd.DataFrame({"weight": weights} if weights else {})
    graph = joined(nodes, pairs, values, flags, source.is_directed())
    return graph.noting({"edge weights": sum(w != 1 for w in weights) * (flags.weight is None)})


def _graph6(content: bytes, flags: Flags) -> Graph:
    if flags.edge_flags:
        raise InputError(f"graph6 holds plain graphs. Leave out --{flags.edge_flags[0]}.")
    graphs = [_named(nx.from_graph6_bytes(line), flags) for line in content.split()]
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


def _matrix_market(content: bytes, flags: Flags) -> Graph:
    comments = [line for line in io.BytesIO(content) if line.startswith(IDS_COMMENT)]
    ids = json.loads(comments[0].removeprefix(IDS_COMMENT)) if comments else None
    return _with_ids(from_matrix(scipy.io.mmread(io.BytesIO(content)), flags), ids)


def _npz(content: bytes, flags: Flags) -> Graph:
    stored = np.load(io.BytesIO(content))
    ids = stored["ids"].tolist() if "ids" in stored else None
    return _with_ids(from_matrix(sp.load_npz(io.BytesIO(content)), flags), ids)


def _with_ids(graph: Graph, ids: list[str] | None) -> Graph:
    """A matrix's nodes are named by their row, from 0, unless the file is ours and lists them."""
    if ids is not None and len(ids) != graph.n:
        raise InputError(f"it lists {len(ids)} ids for {graph.n} rows.")
    return replace(graph, ids=id_array(unescaped(str(name)) for name in ids or graph.ids))


READERS: dict[str, Callable[[bytes, Flags], Graph]] = {
    "graphml": lambda content, flags: _named(nx.read_graphml(io.BytesIO(content)), flags),
    "gml": _gml,
    "gexf": _gexf,
    "pajek": _pajek,
    "json": lambda content, flags: _named(read_node_link(json.loads(content)), flags),
    "g6": _graph6,
    "mtx": _matrix_market,
    "npz": _npz,
}


def write_graph_file(graph: Graph, path: Path) -> None:
    """Write the nodes, by their ids as text, and the edges."""
    kind, names = format_of(path), [escaped(str(name)) for name in graph.ids]
    content = io.BytesIO()
    if kind == "mtx":
        comment = IDS_COMMENT[1:].decode() + json.dumps(names)
        field = "real" if graph.is_weighted else "pattern"
        symmetry = "general" if graph.is_directed or graph.is_bipartite else "symmetric"
        scipy.io.mmwrite(content, to_matrix(graph), comment, field=field, symmetry=symmetry)
    elif kind == "npz":
        sp.save_npz(content, to_matrix(graph))
        with zipfile.ZipFile(content, "a") as archive, archive.open("ids.npy", "w") as entry:
            np.save(entry, np.array(names))
    else:
        writers = {"graphml": nx.write_graphml, "gexf": nx.write_gexf, "gml": nx.write_gml}
        bare = Graph(id_array(names), graph.edges, rows=graph.rows, first_side=graph.first_side)
        writers[kind](to_networkx(bare), content)
    with atomic_file(path) as draft, opener(path)(draft, "wb") as file:
        file.write(content.getvalue())
