"""Node-link JSON, in the dialects of D3, NetworkX, vis.js, Graphology and Cytoscape."""

from typing import Any

import networkx as nx

from graphopt.common.errors import InputError

NAME_KEYS = ("id", "key", "name", "label")


def read_node_link(document: Any) -> nx.Graph:
    """A link may give its ends by the nodes' ids, by their names, or by their places."""
    if isinstance(document, list):
        document = {"links": document}
    document = document.get("elements", document)
    nodes = _records(document.get("nodes") or [])
    links = _records(document.get("links") or document.get("edges") or [])
    ends_at = next((e for e in (("source", "target"), ("from", "to")) if _have(links, *e)), None)
    if ends_at is None:
        raise InputError("it has no list of links, each with a source and a target. Export those.")
    ends = [_end(link[key]) for link in links for key in ends_at]
    spellings = [[str(node[key]) for node in nodes] for key in NAME_KEYS if _have(nodes, key)]
    spellings = [names for names in spellings if len(set(names)) == len(names)]
    spellings.append([*map(str, range(len(nodes)))] if nodes else [*dict.fromkeys(ends)])
    used = next((names for names in spellings if set(names).issuperset(ends)), None)
    if used is None:
        stray = min(set(ends).difference(spellings[0]))
        raise InputError(f"a link names {stray!r}, which is not among the nodes. Add it there.")
    ids = spellings[0] if used is spellings[-1] else used
    id_of = dict(zip(used, ids, strict=True))
    graph = nx.MultiDiGraph() if document.get("directed") else nx.MultiGraph()
    for name, node in zip(ids, nodes or [{}] * len(ids), strict=True):
        graph.add_nodes_from([(name, {k: v for k, v in node.items() if k not in NAME_KEYS[:3]})])
    for source, target, link in zip(ends[::2], ends[1::2], links, strict=True):
        weight = (
            {} if (value := link.get("weight", link.get("value"))) is None else {"weight": value}
        )
        graph.add_edges_from([(id_of[source], id_of[target], link | weight)])
    return graph


def _records(items: list[Any]) -> list[dict[str, Any]]:
    return [item.get("data", item) if isinstance(item, dict) else {"id": item} for item in items]


def _have(records: list[dict[str, Any]], *keys: str) -> bool:
    return bool(records) and all(key in record for record in records for key in keys)


def _end(value: Any) -> str:
    """After a simulation, D3 has put the node itself in the place of its id."""
    if isinstance(value, dict):
        value = next((value[key] for key in (*NAME_KEYS, "index") if key in value), value)
    return str(value)
