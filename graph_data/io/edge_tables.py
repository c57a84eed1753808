"""Read an edge table as a graph."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from graphopt.graph_data.dates import DATE
from graphopt.graph_data.edge_rows import EdgeRows
from graphopt.graph_data.graph import NO_EDGES, Graph, id_array
from graphopt.graph_data.io import edge_columns
from graphopt.graph_data.io import table_layouts as layouts
from graphopt.graph_data.io.edge_ids import check_first_edge, check_sides, with_whole_numbers
from graphopt.graph_data.io.flags import NO_FLAGS, PLAIN, Flags
from graphopt.graph_data.io.log_columns import with_details
from graphopt.graph_data.io.tables import Table, read_table
from graphopt.graph_data.io.text_rows import column_key
from graphopt.graph_data.logs import in_fixed_order


def read_edges(path: Path, nodes: Graph | None = None) -> Graph:
    """Read the edge table at `path` as undirected and unweighted, on `nodes` if they are given."""
    return graph_of_table(layouts.tidy_table(read_table(path, layouts.COLUMN_NAMES)), nodes, PLAIN)


def read_pairs(
    source: Any, flags: Flags = NO_FLAGS, ends: Sequence[str] = ()
) -> tuple[Table, np.ndarray]:
    """Read pairs from a path or a data frame. Return the table and its ids, shape (rows, 2).

    `ends` are the names or numbers of the source and target columns, if the table has both.
    """
    names = layouts.SOURCES + layouts.TARGETS + layouts.USERS + layouts.ITEMS + flags.column_names
    table = layouts.tidy_table(read_table(source, (*names, *ends)), is_graph_file=False)
    if len(chosen := [at for at in map(table.position, ends) if at is not None]) == 2:
        table = replace(table, chosen=tuple(chosen))
    return table, edge_ends(table, flags)


def end_columns(table: Table, flags: Flags = NO_FLAGS) -> list[int]:
    """Return the source and target columns: the named ones, or else the first two unused ones."""
    if named := layouts.named_ends(table):
        return named
    taken = [*edge_columns.flagged_columns(table, flags).values()]
    taken += [c for c in map(table.find, ("weight", "graph")) if c is not None and table.width > 2]
    free = [column for column in range(table.width) if column not in taken]
    if len(free) < 2:
        raise table.error(
            0,
            "only one column of node ids was found. An edge needs a source and a target, separated "
            "by a tab or comma.",
        )
    for column, other in (free[:2], free[1::-1]) * (len(free) > 2):
        is_named = table.header and column_key(table.header[column]) in layouts.MEASURES
        ours, theirs = (
            layouts.mostly_match(table.cells[:, c], layouts.QUANTITY) for c in (column, other)
        )
        is_date = ours and layouts.mostly_match(table.cells[:, column], DATE)
        if is_named or is_date or (ours and not theirs):
            raise table.error(
                0,
                f"{table.cells[0, column]!r} looks like a time or a weight, not a node id. Name "
                "its column with --time or --weight, or name the two id columns source and "
                "target in a header.",
            )
    return free[:2]


def edge_ends(table: Table, flags: Flags = NO_FLAGS) -> np.ndarray:
    """Return the source and target id of each row, shape (rows, 2)."""
    source, target = end_columns(table, flags)
    if table.header is None and not all(table.cells[0, [source, target]]):
        raise table.error(
            0, "this is not an edge. If it is a title, delete it or add the header source,target."
        )
    return np.stack([table.filled(source, "source"), table.filled(target, "target")], axis=1)


def graph_of_table(table: Table, nodes: Graph | None = None, flags: Flags = NO_FLAGS) -> Graph:
    """Build the graph of an edge table, on `nodes` if given, or else on the ids in the table."""
    columns, ends = end_columns(table, flags), with_whole_numbers(table, edge_ends(table, flags))
    check_first_edge(table, ends)
    are_listed = nodes is not None
    if nodes is None and flags.bipartite:
        (sources, first), (targets, second) = (pd.factorize(column) for column in ends.T)
        nodes = Graph(id_array([*first, *second]), NO_EDGES, first_side=len(first))
        pairs = np.stack([sources, len(first) + targets], axis=1)
    elif nodes is None:
        codes, ids = pd.factorize(check_sides(table, ends, columns, flags).ravel())
        nodes, pairs = Graph(id_array(ids), NO_EDGES), codes.reshape(-1, 2)
    elif (pairs := nodes.find_pairs(ends)).min() < 0:
        at = int(pairs.argmin())
        raise table.error(at // 2, f"{ends.flat[at]!r} is not in the node table. Add it there.")
    flags, arcs = edge_columns.with_declared(table, flags), edge_columns.directed_rows(table)
    rows, flagged = edge_rows(table, pairs, flags), edge_columns.flagged_columns(table, flags)
    used = [*columns, *flagged.values(), *[table.find("type")] * (arcs is not None)]
    rows, dropped = with_details(rows, table, used)
    if arcs is not None and flags.directed and arcs.any():
        rows = rows.both_ways(~arcs)
    elif "weight" in flagged and not (flags.directed or flags.bipartite):
        rows = rows.without_mirrored()
        dropped["edges also listed in the other direction"] = len(pairs) - len(rows)
    if rows.time is not None:
        rows = in_fixed_order(rows, nodes.ids)
        nodes, rows = (nodes, rows) if are_listed else _in_order_of_arrival(nodes, rows)
    return nodes.with_input_rows(rows).with_dropped(table.dropped | dropped)


def _in_order_of_arrival(nodes: Graph, rows: EdgeRows) -> tuple[Graph, EdgeRows]:
    """Number each side's nodes by their first event, which does not depend on the file's order."""
    order = pd.unique(rows.pairs.ravel())
    order = order[nodes.side[order].argsort(stable=True)]
    return replace(nodes, ids=nodes.ids[order]), replace(rows, pairs=order.argsort()[rows.pairs])


def edge_rows(table: Table, pairs: np.ndarray, flags: Flags) -> EdgeRows:
    """Return `pairs` with the weights and times from the columns that `flags` names."""
    columns, is_weighted = edge_columns.flagged_columns(table, flags), "weight" in flags.flagged
    weight = edge_columns.read_weights(table, columns.get("weight")) if is_weighted else None
    time, dated = (
        edge_columns.read_times(table, columns["time"]) if "time" in columns else (None, False)
    )
    is_counted = is_weighted and [*columns] == ["time"]
    return EdgeRows(pairs, bool(flags.directed), weight, time, dated, counted=is_counted or None)
