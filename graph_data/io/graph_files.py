"""Read and write graph file formats. NetworkX, igraph or SciPy parses most of them."""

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
from graphopt.graph_data.io.formats import RDF_SYNTAXES, format_of, graph_format, opener, read_bytes
from graphopt.graph_data.io.networks import (
    add_edges,
    from_entries,
    from_matrix,
    from_networkx,
    strip_side_letters,
    to_matrix,
    to_networkx,
)
from graphopt.graph_data.io.node_link import read_node_link
from graphopt.graph_data.io.rdf import read_rdf
from graphopt.graph_data.io.tables import Table
from graphopt.graph_data.io.xml_graphs import read_gexf, read_graphml
from graphopt.graph_data.io.xml_text import escape_xml, unescape_xml
from graphopt.graph_data.limits import check_limits

IDS_COMMENT = b"%ids "
GML_NUMBER = re.compile(rb'"[^"]*"|(?<![\w.])(?:(\d+)(?=[eE][-+]?\d)|(Inf|NaN)\b)')
"""Matches a string (to skip it), the 1 of 1e-05, or igraph's spelling of INF and NAN."""
PAJEK_SECTION = re.compile(r"(?im)^(?=[ \t]*\*(?:arcs|edges|matrix))")
PAJEK_RELATION = re.compile(r"(?m)^([ \t]*\*\w+)[ \t]*:.*")
"""A heading such as `*Arcs :1 "likes"`, which igraph does not read."""
UNREADABLE = (
    *(nx.NetworkXError, ElementTree.ParseError, zipfile.BadZipFile, zlib.error),
    *(ValueError, KeyError, TypeError, IndexError, AttributeError, EOFError, RecursionError),
)


def read_graph_file(path: Path, flags: Flags) -> Graph | Table:
    """Read a graph file. RDF gives a table of triples, and the other formats give a graph."""
    content, kind = read_bytes(path), graph_format(path) or ""
    try:
        if kind in RDF_SYNTAXES.values():
            return read_rdf(path, content, kind)
        if kind not in READERS:
            raise InputError(
                f"{kind} is not supported. Export the graph as GraphML, Turtle or a CSV of edges."
            )
        return _with_node_names(READERS[kind](content, flags), by_label=kind == "gml")
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it again in UTF-8.") from None
    except UNREADABLE as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise InputError(f"{path} is not valid {kind}: {cause}. Export it again.") from None


def _with_node_names(graph: Graph, by_label: bool) -> Graph:
    """Treat labels that are all distinct as names, not classes. With `by_label` they become ids."""
    ids, labels = graph.ids, graph.labels
    if labels is not None and len(set(labels)) == graph.n and all(labels):
        ids, labels = labels if by_label else ids, None
    names = id_array(unescape_xml(str(name)) for name in ids)
    return strip_side_letters(replace(graph, ids=names, labels=labels))


def _gml(content: bytes, flags: Flags) -> Graph:
    """Read GML. NetworkX needs ASCII, a point in 1.e-05, and a flag to allow repeated edges."""
    text = content.decode("utf-8-sig").encode("ascii", "xmlcharrefreplace")
    text = re.sub(rb"(?m)(^|\s)graph\s*\[", rb"\g<0> multigraph 1 ", text, count=1)
    text = GML_NUMBER.sub(lambda m: m[1] + b"." if m[1] else m[2].upper() if m[2] else m[0], text)
    return from_networkx(nx.read_gml(io.BytesIO(text), label=None), flags)


def _pajek(content: bytes, flags: Flags) -> Graph:
    """Read Pajek one section at a time, because igraph cannot mix edges and arcs."""
    text = content.decode("utf-8-sig")
    declared = re.search(r"(?im)^\s*\*vertices\s+(\d+)", text)
    check_limits("The network", int(declared[1]) if declared else 0, 0)
    vertices, *sections = PAJEK_SECTION.split(PAJEK_RELATION.sub(r"\1", text))
    parts = [_igraph_of_pajek(vertices + section + "\n") for section in sections or [""]]
    columns = parts[0].get_vertex_dataframe()
    names, sides = list(columns.get("name", [])), list(columns.get("type", []))
    if len(set(names)) < parts[0].vcount() or not all(names):
        names = [*map(str, range(1, parts[0].vcount() + 1))]
    if flags.bipartite and not sides:
        raise InputError("this Pajek file is not a two-mode network. Leave out --bipartite.")
    frames = [part.get_edge_dataframe().assign(is_arc=part.is_directed()) for part in parts]
    edges = pd.concat(frames, ignore_index=True)
    pairs = edges[["source", "target"]].to_numpy(np.int64)
    values = edges.reindex(columns=["weight"]).fillna(1)
    nodes = Graph(id_array(names), pairs[:0], first_side=sides.count(False) * flags.bipartite)
    if len(sections) == 1 and "*matrix" in sections[0].lower() and not sides:
        weights = {flags.flagged.get("weight", "weight"): values["weight"].to_numpy()}
        return replace(from_entries(nodes.n, pairs, weights, flags), ids=nodes.ids)
    return add_edges(nodes, pairs, values, flags, edges["is_arc"].to_numpy(bool))


def _igraph_of_pajek(text: str) -> Any:
    import igraph

    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings(action="ignore"):
        Path(scratch, "graph.net").write_bytes(text.encode())
        try:
            return igraph.Graph.Read_Pajek(str(Path(scratch, "graph.net")))
        except igraph.InternalError as error:
            raise ValueError(re.sub(r", line \d+", "", str(error).partition(": ")[2])) from None


def _graph6(content: bytes, flags: Flags) -> Graph:
    if flags.edge_flags and not flags.are_samples:
        raise InputError(
            f"graph6 stores only undirected, unweighted graphs. Leave out --{flags.edge_flags[0]}."
        )
    graphs = [from_networkx(nx.from_graph6_bytes(line), flags) for line in content.split()]
    if not graphs:
        raise InputError("the file holds no graph. Export it again.")
    return Graph.collection(graphs)


def _matrix_market(content: bytes, flags: Flags) -> Graph:
    comments = [line for line in io.BytesIO(content) if line.startswith(IDS_COMMENT)]
    ids = json.loads(comments[0].removeprefix(IDS_COMMENT)) if comments else None
    return _with_ids(from_matrix(scipy.io.mmread(io.BytesIO(content)), flags), ids)


def _npz(content: bytes, flags: Flags) -> Graph:
    stored = np.load(io.BytesIO(content))
    ids = stored["ids"].tolist() if "ids" in stored else None
    return _with_ids(from_matrix(sp.load_npz(io.BytesIO(content)), flags), ids)


def _with_ids(graph: Graph, ids: list[str] | None) -> Graph:
    """Use the ids that graphopt stored in a matrix file. Without them, ids are row indices."""
    if ids is not None and len(ids) != graph.n:
        raise InputError(f"the file lists {len(ids)} node ids for {graph.n} rows. Export it again.")
    return replace(graph, ids=id_array(ids or graph.ids))


READERS: dict[str, Callable[[bytes, Flags], Graph]] = {
    "graphml": read_graphml,
    "gml": _gml,
    "gexf": read_gexf,
    "pajek": _pajek,
    "json": lambda content, flags: read_node_link(json.loads(content), flags),
    "g6": _graph6,
    "mtx": _matrix_market,
    "npz": _npz,
}
"""The reader of each format. It takes the file's bytes and the flags, and returns the graph."""


def write_graph_file(graph: Graph, path: Path) -> None:
    """Write the edges and the node ids, as text, in the graph format that `path` names."""
    kind, names = format_of(path), [escape_xml(str(name)) for name in graph.ids]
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
