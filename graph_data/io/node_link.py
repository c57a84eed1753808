"""Node-link JSON, in the dialects of D3, NetworkX, vis.js, Graphology and Cytoscape."""

from typing import Any

from graphopt.common.errors import InputError
from graphopt.graph_data.graph import Graph
from graphopt.graph_data.io.flags import Flags
from graphopt.graph_data.io.networks import from_records

NAME_KEYS = ("id", "key", "name", "label")


def read_node_link(document: Any, flags: Flags) -> Graph:
    """Read a parsed JSON document, whose links refer to nodes by id, by name or by position.

    If the document does not say whether it is directed, the flags decide.
    """
    header = document if isinstance(document, dict) else {}
    if "@context" in header:
        raise InputError(
            "JSON-LD is not supported, because parsing it may need network access. Export it as "
            "Turtle."
        )
    document = header.get("elements", document)
    if isinstance(document, list):
        items = _records(document)
        document = {"links": [i for i in items if "source" in i or "from" in i]}
        document["nodes"] = [i for i in items if not ("source" in i or "from" in i)]
    nodes = _records(document.get("nodes") or [])
    links = _records(document.get("links") or document.get("edges") or [])
    ends_at = next((e for e in (("source", "target"), ("from", "to")) if _have(links, *e)), None)
    if ends_at is None:
        raise InputError(
            "the JSON has no list of links. It needs a `links` or `edges` list in which each item "
            "has a source and a target."
        )
    ends = [_end(link[key]) for link in links for key in ends_at]
    spellings = [[str(node[key]) for node in nodes] for key in NAME_KEYS if _have(nodes, key)]
    spellings = [names for names in spellings if len(set(names)) == len(names)]
    spellings.append([*map(str, range(len(nodes)))] if nodes else [*dict.fromkeys(ends)])
    used = next((names for names in spellings if set(names).issuperset(ends)), None)
    if used is None:
        stray = min(set(ends).difference(spellings[0]))
        raise InputError(
            f"a link refers to {stray!r}, which is not in the list of nodes. Add it there."
        )
    ids = spellings[0] if used is spellings[-1] else used
    if _have(nodes, "SUID", "name") and len({node["name"] for node in nodes}) == len(nodes):
        ids = [str(node["name"]) for node in nodes]  # Cytoscape's ids are its internal numbers.
    id_of = dict(zip(used, ids, strict=True))
    # Graphology's edges are directed unless they, or the graph's options, say otherwise.
    has_arcs = header.get("options", {}).get("type") in ("directed", "mixed")
    is_directed = bool(header.get("directed", has_arcs or flags.directed))
    arcs = [not link.pop("undirected", False) and is_directed for link in links]
    for link in links:
        if "weight" not in link and "value" in link and "value" not in flags.column_names:
            link["weight"] = link.pop("value")
    others = ({k: v for k, v in node.items() if k not in NAME_KEYS[:3]} for node in nodes)
    edges = [(id_of[u], id_of[v], e) for u, v, e in zip(ends[::2], ends[1::2], links, strict=True)]
    return from_records(dict(zip(ids, others, strict=False)), edges, arcs, flags)


def _records(items: list[Any]) -> list[dict[str, Any]]:
    """Flatten the items. Cytoscape nests fields under `data`, and Graphology under `attributes`."""
    records = [item.get("data", item) if isinstance(item, dict) else {"id": item} for item in items]
    return [record.pop("attributes", {}) | record for record in records]


def _have(records: list[dict[str, Any]], *keys: str) -> bool:
    return bool(records) and all(key in record for record in records for key in keys)


def _end(value: Any) -> str:
    """Return the id of a link's end. After a simulation, D3 stores the whole node there."""
    if isinstance(value, dict):
        value = next((value[key] for key in (*NAME_KEYS, "index") if key in value), value)
    return str(value)
