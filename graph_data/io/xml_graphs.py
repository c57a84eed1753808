"""Read GraphML and GEXF. NetworkX handles neither default values nor mixed edge directions."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any
from xml.etree.ElementTree import Element, fromstring

from graphopt.graph_data.graph import Graph
from graphopt.graph_data.io.flags import Flags
from graphopt.graph_data.io.networks import from_records

TRUE = ("true", "1")
TYPES: dict[str, Callable[[str], Any]] = {
    **dict.fromkeys(("int", "integer", "long"), int),
    **dict.fromkeys(("float", "double"), float),
    "boolean": lambda text: text.strip().lower() in TRUE,
}


def read_graphml(content: bytes, flags: Flags) -> Graph:
    """Read GraphML. Nested graphs (groups) are flattened into one."""
    root = fromstring(content)
    graph, keys = _only_graph(root), root.findall("{*}key")

    def values(element: Element, kind: str) -> dict[str, Any]:
        cells = {d.attrib["key"]: d.text or "" for d in element.findall("{*}data") if not len(d)}
        if label := element.findtext("{*}data//{*}NodeLabel"):  # As yEd writes it.
            cells["label"] = label
        return _values([key for key in keys if key.get("for", "all") in ("all", kind)], cells)

    nodes = {node.attrib["id"]: values(node, "node") for node in graph.findall(".//{*}node")}
    edges, arcs = [], []
    for part in root.findall(".//{*}graph"):
        usual = str(part.get("edgedefault") == "directed")
        for edge in part.findall("{*}edge"):
            edges.append((edge.attrib["source"], edge.attrib["target"], values(edge, "edge")))
            arcs.append(edge.get("directed", usual).lower() in TRUE)
    return from_records(nodes, edges, arcs, flags)


def read_gexf(content: bytes, flags: Flags) -> Graph:
    """Read GEXF. An edge without a weight gets the standard's default of 1."""
    graph = _only_graph(fromstring(content))
    keys = {kind: graph.findall(f"{{*}}attributes[@class='{kind}']/*") for kind in ("node", "edge")}

    def values(element: Element, kind: str, own: str) -> dict[str, Any]:
        # Before version 1.1, `for` was called `id`.
        listed = element.findall("{*}attvalues/*")
        cells = {one.get("for") or one.attrib["id"]: one.attrib["value"] for one in listed}
        return _values(keys[kind], cells) | {k: v for k, v in element.items() if k == own}

    nodes = {n.attrib["id"]: values(n, "node", "label") for n in graph.findall(".//{*}node")}
    edges, arcs = [], []
    for edge in graph.findall(".//{*}edge"):
        found = {"weight": 1} | values(edge, "edge", "weight")
        found["weight"] = _typed(found["weight"], "double")
        edges.append((edge.attrib["source"], edge.attrib["target"], found))
        arcs.append(edge.get("type", graph.get("defaultedgetype")) == "directed")
    return from_records(nodes, edges, arcs, flags)


def _only_graph(root: Element) -> Element:
    if len(graphs := root.findall("{*}graph")) != 1:
        raise ValueError(f"it holds {len(graphs)} graphs, but exactly one is needed")
    if root.find(".//{*}hyperedge") is not None:
        raise ValueError("it has hyperedges, which are not supported")
    return graphs[0]


def _values(keys: list[Element], cells: dict[str, str]) -> dict[str, Any]:
    """Apply the names, types and defaults that the keys declare to the cells."""
    named = {}
    for key in keys:
        if text := cells.pop(key.attrib["id"], key.findtext("{*}default", "").strip()):
            name = key.get("attr.name") or key.get("title") or key.attrib["id"]
            named[name] = _typed(text, key.get("attr.type") or key.get("type", ""))
    return cells | named


def _typed(text: Any, kind: str) -> Any:
    with suppress(KeyError, ValueError):
        return TYPES[kind](text)
    return text
