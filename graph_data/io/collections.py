"""Read a collection of graphs as one `Graph`, whose `member` says which graph each node is in."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from graphopt.common.errors import InputError
from graphopt.graph_data.graph import Graph, id_array
from graphopt.graph_data.io.edge_tables import edge_ends
from graphopt.graph_data.io.tables import Table, read_table


def collection_of_table(table: Table) -> Graph | None:
    """Split an edge table by its `graph` column, or return None. Ids are local to each graph."""
    column = table.find("graph")
    if column is None or table.width < 3 or len(set(table.cells[:, column])) < 2:
        return None
    members = pd.factorize(table.filled(column, "graph"))[0]
    ends = edge_ends(table.columns([other for other in range(table.width) if other != column]))
    ids = pd.factorize(ends.ravel())[0]
    nodes, pairs = np.unique(members.repeat(2) * len(ids) + ids, return_inverse=True)
    graph = replace(Graph.from_pairs(id_array(range(len(nodes))), pairs), member=nodes // len(ids))
    return graph.with_dropped({"other columns, such as weights": table.width - 3})


def tu_files(folder: Path) -> tuple[Path, Path] | None:
    """Return the edge file and the graph indicator file, if `folder` is in the TU format."""
    for indicator in folder.glob("*_graph_indicator.txt"):
        return folder / indicator.name.replace("graph_indicator", "A"), indicator
    return None


def read_tu(edges: Path, indicator: Path) -> Graph:
    """Read the TU format. Nodes count from 1, and line i of `indicator` names node i's graph."""
    member = pd.factorize(read_table(indicator).cells[:, 0])[0]
    table = read_table(edges)
    pairs = pd.to_numeric(edge_ends(table).ravel(), errors="coerce").reshape(-1, 2) - 1
    is_valid = np.isin(pairs, np.arange(len(member))).min(axis=1)
    is_valid[is_valid] = np.equal(*member[pairs[is_valid].astype(np.int64)].T)
    if not is_valid.all():
        message = (
            f"this edge does not join two nodes of the same graph in {indicator.name}. Correct or "
            "delete the line."
        )
        raise table.error(int(is_valid.argmin()), message)
    if (np.diff(member) < 0).any():
        raise InputError(
            f"{indicator} must list each graph's nodes on consecutive lines. Export it again."
        )
    graph = Graph.numbered(len(member), pairs.astype(np.int64))
    return replace(graph, member=member) if member.any() else graph
