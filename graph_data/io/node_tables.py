"""Read and write node tables, which give each node's id, label, split and other attributes."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from graphopt.common.errors import InputError
from graphopt.graph_data.attributes import with_plain_numbers
from graphopt.graph_data.graph import NO_EDGES, SIDES, Features, Graph, id_array
from graphopt.graph_data.io.flags import Flags
from graphopt.graph_data.io.notices import announce_similar_names
from graphopt.graph_data.io.table_layouts import INDEX_NAMES, SOURCES, TARGETS, with_header
from graphopt.graph_data.io.tables import Table, read_table
from graphopt.graph_data.io.text_rows import column_key
from graphopt.graph_data.limits import MOST_ATTRIBUTES

ID_NAMES = ("node", "id", "nodeid", "vertex")
SIDE_NAMES = (("0", "left", *SOURCES), ("1", "right", *TARGETS))
SPLIT_NAMES = {"training": "train", "valid": "val", "validation": "val", "testing": "test"}


def read_node_table(source: Any, known: Sequence[str] = ()) -> Table:
    """Read a node table and move its ids to the first column. A frame's index may hold them."""
    if not isinstance(source, str | os.PathLike | pd.DataFrame):
        raise InputError(
            "The node table must be a file, a data frame, or the graph that is being read."
        )
    table = read_table(source, (*ID_NAMES, "label", "split", "name", *known))
    if (table := with_header(table.with_header_of(ID_NAMES))).header is None:
        raise table.error(0, "the node table has no header. Add one, and name the id column node.")
    first = table.find(*ID_NAMES, *known) or 0
    others = [c for c, name in enumerate(table.header) if c != first and name not in INDEX_NAMES]
    return table.columns([first, *others])


def nodes_of(table: Table, features: Features | None = None, are_distinct: bool = True) -> Graph:
    """Return the nodes of a node table as a graph without edges."""
    ids = table.filled(0, "node id")
    if are_distinct:
        _refuse_repeats(table, pd.Index(ids, tupleize_cols=False), ", or add --bipartite")
    filled = [c for c in range(1, table.width) if (table.cells[:, c] != "").any()]
    columns: dict[str, np.ndarray] = {}
    for column in filled:
        name = (table.header or [])[column]
        columns[f"{name} {column + 1}" if name in columns else name] = table.cells[:, column]
    labels, split = (
        next((id_array(map(str, columns.pop(n))) for n in [*columns] if column_key(n) == own), None)
        for own in ("label", "split")
    )
    if split is not None:
        split = id_array(SPLIT_NAMES.get(part.lower(), part.lower()) for part in split)
    attributes = pd.DataFrame(columns, dtype=object) if columns else None
    nodes = Graph(ids, NO_EDGES, features, labels, split, attributes=attributes)
    if len(columns) > MOST_ATTRIBUTES:
        return without_attributes(nodes)
    return _with_checked_columns(nodes, table.error)


def _with_checked_columns(nodes: Graph, error: Callable[[int, str], InputError]) -> Graph:
    if nodes.attributes is None:
        return nodes
    for name, cells in nodes.attributes.items():
        if len(values := cells.unique()) < len(cells) / 2:
            announce_similar_names(values, f"values of {name}")
    columns = {name: with_plain_numbers(cells, error) for name, cells in nodes.attributes.items()}
    return replace(nodes, attributes=pd.DataFrame(columns, dtype=object))


def with_node_table(graph: Graph, flags: Flags, source: Any = None) -> Graph:
    """Apply `--node-table` to a graph. If it names `source`, the graph keeps its own attributes."""
    asked = flags.node_table
    are_paths = all(isinstance(one, str | os.PathLike) for one in (asked, source))
    if asked is None:
        return graph
    if asked is source or (are_paths and Path(asked) == Path(source)):
        return _with_checked_columns(
            graph, lambda row, text: InputError(f"Node {graph.ids[row]}: {text}")
        )
    described = with_columns(graph, read_node_table(asked))
    own = described.with_node_data(graph, graph.find(described.ids, described.side))
    labels, split = (
        getattr(own if getattr(described, name) is None else described, name)
        for name in ("labels", "split")
    )
    return replace(own, labels=labels, split=split, attributes=described.attributes)


def with_columns(
    graph: Graph, table: Table, features: Features | None = None, ends: Sequence[str] = ()
) -> Graph:
    """Add a node table's columns to `graph`, and add the nodes that only the table lists.

    For a bipartite graph the table may list just one side. `ends` are the edge table's column
    names, which may be used as names for the sides.
    """
    ids, side = table.filled(0, "node id"), np.zeros(len(table.cells), np.int64)
    if graph.is_bipartite:
        column = table.find("side", "bipartite")
        side = _sides(graph, table, column, ends)
        _refuse_repeats(table, pd.MultiIndex.from_arrays([side, ids.astype(str)]))
        table = table.columns([other for other in range(table.width) if other != column])
    nodes = nodes_of(table, features, are_distinct=not graph.is_bipartite)
    is_new = graph.find(ids, side) < 0
    graph = graph.with_nodes(ids[is_new], side[is_new])
    row = np.full(graph.n, -1)
    row[graph.find(ids, side)] = np.arange(len(ids))
    if row.min() < 0 and not graph.is_bipartite:
        missing = graph.ids[row.argmin()]
        raise InputError(f"{table.path or 'The node table'} has no node {missing!r}. Add it there.")
    return graph.with_node_data(nodes, row)


def _sides(graph: Graph, table: Table, column: int | None, ends: Sequence[str]) -> np.ndarray:
    """Return each row's side, from a `side` column, the id column's name, or the edges."""
    words = {
        column_key(word): side
        for side, names in enumerate(SIDE_NAMES)
        for word in (*names, *ends[side : side + 1])
    }
    remedy = f"Write {' or '.join(SIDES)} in a column named side."
    if column is not None:
        side = np.array([words.get(column_key(cell), -1) for cell in table.cells[:, column]])
        for row in np.flatnonzero(side < 0)[:1]:
            raise table.error(
                row, f"{table.cells[row, column]!r} is not the name of a side. {remedy}"
            )
        return side
    if (named := words.get(column_key((table.header or [""])[0]))) is not None:
        return np.full(len(table.cells), named)
    first, second = (graph.find(table.cells[:, 0], side) >= 0 for side in (0, 1))
    if first.any() != second.any():
        return np.full(len(first), int(second.any()))
    for row in np.flatnonzero(first == second)[:1]:
        raise table.error(row, f"node {table.cells[row, 0]!r} may be on either side. {remedy}")
    return second.astype(np.int64)


def _refuse_repeats(table: Table, keys: pd.Index, other_remedy: str = "") -> None:
    for row in np.flatnonzero(keys.duplicated())[:1]:
        remedy = "Keep one" + other_remedy * (table.find("side") is not None)
        raise table.error(row, f"node {table.cells[row, 0]!r} is listed twice. {remedy}.")


def node_frame(graph: Graph) -> pd.DataFrame:
    """Return the contents of `nodes.tsv` as a data frame."""
    side = np.array(SIDES, object)[graph.side] if graph.is_bipartite else None
    own = {"node": graph.ids, "side": side, "label": graph.labels, "split": graph.split}
    frame = pd.DataFrame({name: cells for name, cells in own.items() if cells is not None})
    if graph.attributes is None:
        return frame
    return frame.join(
        graph.attributes.rename(columns={name: f"{name} attribute" for name in frame})
    )


def without_attributes(graph: Graph) -> Graph:
    """Return `graph` without its node attributes, and record their number in `dropped`."""
    count = 0 if graph.attributes is None else graph.attributes.shape[1]
    return replace(graph, attributes=None).with_dropped({"node columns": count})
