"""GraphML and GEXF. NetworkX reads a part of each standard, so files are first reduced to that."""

import io
from copy import deepcopy
from xml.etree.ElementTree import Element, fromstring, tostring

import networkx as nx

from graphopt.graph_data.io.flags import Flags

GRAPHML = "{http://graphml.graphdrawing.org/xmlns}"
GEXF = "{http://www.gexf.net/1.2draft}"
GEXF_PARTS = {
    "gexf": (),
    "graph": ("defaultedgetype",),
    "nodes": (),
    "node": ("id", "label"),
    "edges": (),
    "edge": ("source", "target", "weight", "type"),
    "attributes": ("class",),
    "attribute": ("id", "title"),
    "default": (),
    "attvalues": (),
    "attvalue": ("for", "id", "value"),
}
GEXF_TYPES = ("integer", "long", "float", "double", "boolean")
"""Values of any other type, and those that no flag asks for, are read as text."""


def read_graphml(content: bytes, flags: Flags) -> nx.Graph:
    """An undirected edge among directed ones is listed both ways, if directions are kept."""
    root = fromstring(content)
    for element in root.iter():
        if "yworks" not in element.tag:
            element.tag = GRAPHML + element.tag.rpartition("}")[2]
    graph = _only_graph(root)
    directions = {
        edge: edge.attrib.pop("directed", str(part.get("edgedefault") == "directed")).lower()
        for part in graph.iter(GRAPHML + "graph")
        for edge in part.findall("{*}edge")
    }
    graph[:] = [*graph.iter(GRAPHML + "node"), *directions, *graph.findall("{*}hyperedge")]
    for node in graph:  # A group's nodes and edges are now those of the whole graph.
        node.attrib.pop("yfiles.foldertype", None)
        node[:] = node.findall("{*}data")
    for key in root.findall("{*}key"):
        key.attrib = {"attr.name": key.attrib["id"], "attr.type": "string"} | key.attrib
        for element in graph if (default := key.findtext("{*}default", "").strip()) else ():
            if key.get("for", "all") in ("all", element.tag.removeprefix(GRAPHML)):
                element.insert(0, Element(GRAPHML + "data", key=key.attrib["id"]))
                element[0].text = default
        key[:] = []
    two_way = [edge for edge, word in directions.items() if word not in ("true", "1")]
    is_directed = len(two_way) < len(directions)
    graph.set("edgedefault", "directed" if is_directed else "undirected")
    if is_directed and flags.keeps_directions:
        graph.extend(map(_reversed, two_way))
    return nx.read_graphml(io.BytesIO(tostring(root)))


def read_gexf(content: bytes, flags: Flags) -> nx.Graph:
    """As `read_graphml`. An edge without a weight has the standard's default of 1."""
    types = GEXF_TYPES if flags.are_samples or flags.node_table is not None else ()
    elements = [root := fromstring(content)]
    for element in elements:
        tag, kind = element.tag.rpartition("}")[2], element.get("type", "")
        element.tag = GEXF + tag
        element.attrib = {k: v for k, v in element.items() if k in GEXF_PARTS[tag]}
        element[:] = [child for child in element if child.tag.rpartition("}")[2] in GEXF_PARTS]
        if tag == "attribute":
            element.set("type", kind if kind in types else "string")
            if element.get("title") == "key":  # NetworkX would take it for the edge's own key.
                element.set("title", "Key")
        elif tag == "attvalue":  # Before version 1.1, `for` was called `id`.
            element.attrib.setdefault("for", element.get("id", ""))
        elements += element
    graph = _only_graph(root)
    graph[:] = [part for part in graph if part.get("class") != "graph"]
    usual = graph.get("defaultedgetype", "undirected")
    kinds = {edge: edge.attrib.pop("type", usual) for edge in graph.findall("{*}edges/*")}
    is_directed = bool({"directed", "mutual"}.intersection(kinds.values()))
    graph.set("defaultedgetype", "directed" if is_directed else "undirected")
    if is_directed and flags.keeps_directions:
        graph.findall("{*}edges")[0].extend([_reversed(e) for e in kinds if kinds[e] != "directed"])
    source = nx.read_gexf(io.BytesIO(tostring(root)))
    for part, defaults in ((source.nodes, {}), (source.edges, {"weight": 1})):
        defaults |= source.graph.get("node_default" if part is source.nodes else "edge_default", {})
        for values in part.values():
            values.update(defaults | values)
    return source


def _only_graph(root: Element) -> Element:
    if len(graphs := root.findall("{*}graph")) != 1:
        raise ValueError(f"it holds {len(graphs)} graphs, where one is needed")
    return graphs[0]


def _reversed(edge: Element) -> Element:
    reverse = deepcopy(edge)
    reverse.attrib |= {"source": edge.attrib["target"], "target": edge.attrib["source"]}
    return reverse
