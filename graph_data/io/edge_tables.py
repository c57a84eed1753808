"""A table of edges as a graph."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from graphopt.common.errors import notice
from graphopt.graph_data.dates import DATE
from graphopt.graph_data.edge_rows import EdgeRows
from graphopt.graph_data.graph import SIDE_LETTERS, Graph, id_array
from graphopt.graph_data.io import edge_columns
from graphopt.graph_data.io import table_layouts as layouts
from graphopt.graph_data.io.flags import NO_FLAGS, PLAIN, Flags
from graphopt.graph_data.io.tables import Table, read_table
from graphopt.graph_data.io.text_rows import column_key
from graphopt.graph_data.numbers import is_gap, numbers_in

TWO_SIDED = re.compile(r"%\s*bip\b")
"""How KONECT marks a file whose two columns are numbered apart."""


def read_edges(path: Path, nodes: Graph | None = None) -> Graph:
    """Read an edge table as a plain graph, among the given nodes or else those that it names."""
    return graph_of_table(layouts.tidied(read_table(path, layouts.COLUMN_NAMES)), nodes, PLAIN)


def read_pairs(source: Any, flags: Flags = NO_FLAGS) -> tuple[Table, np.ndarray]:
    """Read pairs from a path or a data frame: the table, and its ids, shape (rows, 2)."""
    names = layouts.SOURCES + layouts.TARGETS + layouts.USERS + layouts.ITEMS + flags.column_names
    table = layouts.tidied(read_table(source, names), is_graph_file=False)
    return table, edge_ends(table, flags)


def end_columns(table: Table, flags: Flags = NO_FLAGS) -> list[int]:
    """Those that are named, or else the first two that have no other use."""
    if named := layouts.named_ends(table):
        return named
    taken = [*edge_columns.flagged_columns(table, flags).values()]
    taken += [c for c in map(table.find, ("weight", "graph")) if c is not None and table.width > 2]
    free = [column for column in range(table.width) if column not in taken]
    if len(free) < 2:
        raise table.error(
            0, "only one column. An edge needs a source and a target, separated by a tab or comma."
        )
    for column in free[:2] * (len(free) > 2):
        is_named = table.header and column_key(table.header[column]) in layouts.MEASURES
        if is_named or layouts.mostly(table.cells[:, column], DATE):
            raise table.error(
                0,
                f"{table.cells[0, column]!r} seems to be a time or a weight, and no node. Give its "
                "column with --time or --weight, or name two others source and target.",
            )
    return free[:2]


def edge_ends(table: Table, flags: Flags = NO_FLAGS) -> np.ndarray:
    source, target = end_columns(table, flags)
    if table.header is None and not all(table.cells[0, [source, target]]):
        raise table.error(
            0, "this is not an edge. If it is a title, delete it or add the header source,target."
        )
    return np.stack([table.filled(source, "source"), table.filled(target, "target")], axis=1)


def graph_of_table(table: Table, nodes: Graph | None = None, flags: Flags = NO_FLAGS) -> Graph:
    """The graph, among the given nodes or else those that the table names."""
    ends = _with_whole_numbers(table, edge_ends(table, flags))
    if table.header is None:
        _check_first_edge(table, ends)
    if nodes is None:
        nodes, pairs = (
            _two_sides(ends) if flags.bipartite else _one_side(_sided(table, ends, flags))
        )
    elif (pairs := nodes.find_pairs(ends)).min() < 0:
        at = int(pairs.argmin())
        raise table.error(at // 2, f"{ends.flat[at]!r} is not in the node table. Add it there.")
    flags, arcs = edge_columns.declared(table, flags), edge_columns.directed_rows(table)
    rows, flagged = edge_rows(table, pairs, flags), edge_columns.flagged_columns(table, flags)
    dropped = {
        "other columns, such as weights": table.width - 2 - len(flagged) - (arcs is not None)
    }
    if arcs is not None and flags.directed and arcs.any():
        back = rows.take(np.flatnonzero(~arcs))
        rows = rows.followed_by(replace(back, pairs=back.pairs[:, ::-1]))
    elif "weight" in flagged and not (flags.directed or flags.bipartite):
        rows = _once_each(rows)
        dropped["edges also listed in the other direction"] = len(pairs) - len(rows)
    return nodes.joined(rows).noting(table.dropped | dropped)


def edge_rows(table: Table, pairs: np.ndarray, flags: Flags) -> EdgeRows:
    """The pairs, with the weights and times that the flags name in the table's rows."""
    columns, rows = (
        edge_columns.flagged_columns(table, flags),
        EdgeRows(pairs, bool(flags.directed)),
    )
    if "weight" in flags.flagged:
        rows = replace(rows, weight=edge_columns.read_weights(table, columns.get("weight")))
    if "time" in columns:
        time, dated = edge_columns.read_times(table, columns["time"])
        rows = replace(rows, time=time, dated=dated)
    return rows


def _once_each(rows: EdgeRows) -> EdgeRows:
    """If the two directions of every edge agree, as in a symmetric matrix, keep only one."""
    keys, backwards = (
        ends @ [rows.pairs.max() + 1, 1] for ends in (rows.pairs, rows.pairs[:, ::-1])
    )
    is_mirrored = pd.Index(keys).isin(backwards)
    down, up = (is_mirrored & side for side in (keys > backwards, keys < backwards))
    values = [one for one in (rows.weight, rows.time) if one is not None]
    listed = [
        pd.DataFrame({i: cells[side] for i, cells in enumerate([pair, *values])})
        for pair, side in ((keys, up), (backwards, down))
    ]
    first, second = (one.sort_values([*one], ignore_index=True) for one in listed)
    if first.equals(second):
        return rows.take(np.flatnonzero(~down))
    notice("Some edges are listed both ways, and the weights of their two directions were added.")
    return rows


def _with_whole_numbers(table: Table, ends: np.ndarray) -> np.ndarray:
    """Where all ids are numbers, `7` and `7.0` are one node, and `NA` is a missing id."""
    codes, ids = pd.factorize(ends.ravel())
    text = pd.Series(ids).astype(str)
    is_plain = text.str.fullmatch(r"-?[0-9]+").to_numpy(bool)
    if is_plain.all() or not text[:100].str.contains(r"^\W?\d").any():
        return ends
    is_lost = text.str.fullmatch(r"\d(\.\d{1,5})?E\+1\d").to_numpy(bool)
    if is_plain.sum() >= layouts.FEWEST_ROWS and is_gap(text[~is_plain]).all():
        is_lost = ~is_plain
    for at in np.flatnonzero(is_lost[codes])[:1]:
        remedy = "Write the id in full, or delete the line."
        raise table.error(at // 2, f"{ends.flat[at]!r} is a missing or rounded id. {remedy}")
    values = numbers_in(text)
    if (values % 1 != 0).any() or not np.isin(values[~is_plain], values[is_plain]).any():
        return ends
    whole = id_array(str(int(value)) for value in values[~is_plain])
    notice(f"The ids are whole numbers, so {text[~is_plain].iloc[0]!r} was read as {whole[0]}.")
    ids[~is_plain] = whole
    return ids[codes].reshape(-1, 2)


def _one_side(ends: np.ndarray) -> tuple[Graph, np.ndarray]:
    numbers, ids = pd.factorize(ends.ravel())
    return Graph(id_array(ids), np.empty((0, 2), np.int64)), numbers.reshape(-1, 2)


def _two_sides(ends: np.ndarray) -> tuple[Graph, np.ndarray]:
    (sources, first), (targets, second) = (pd.factorize(column) for column in ends.T)
    nodes = Graph(id_array([*first, *second]), np.empty((0, 2), np.int64), first_side=len(first))
    return nodes, np.stack([sources, len(first) + targets], axis=1)


def _check_first_edge(table: Table, ends: np.ndarray) -> None:
    first, rest = ends[0], ends[1:]
    if len(rest) and not (layouts.are_numbers(first).any() or any(n in rest for n in first)):
        raise table.error(
            0,
            f"{first[0]!r} and {first[1]!r} occur nowhere else, so this may be a header or an "
            "edge. If it is a header, name the two columns source and target, or give their names "
            "with --columns. If not, put the header source,target above it.",
        )


def _sided(table: Table, ends: np.ndarray, flags: Flags) -> np.ndarray:
    """Without `--bipartite`, point out a table that seems to have two sides.

    It is an error if that would merge nodes, unless a flag says that the nodes are of one kind.
    """
    is_marked = any(map(TWO_SIDED.match, table.comments))
    is_named = None not in (table.find(*layouts.USERS), table.find(*layouts.ITEMS))
    are_apart, is_long = set(ends[:, 0]).isdisjoint(ends[:, 1]), len(ends) >= layouts.FEWEST_ROWS
    names = [column_key(table.header[c]) for c in end_columns(table, flags)] if table.header else []
    may_merge = is_long and not (are_apart or is_marked) and flags.directed is None
    if may_merge and _are_numbered_apart(ends, names):
        raise table.error(
            0,
            "the two columns seem to number two kinds of node. If so, add --bipartite. If one "
            "number is the same node in both, add --directed or --undirected.",
        )
    if is_marked or is_named or (are_apart and is_long):
        subject = f"The two columns of {table.path or 'the table'}"
        notice(f"{subject} may be two kinds of node. To keep them apart, add --bipartite.")
    if not is_marked or are_apart:
        return ends
    notice(f"{table.path} numbers its two sides apart, so its ids were read as L1, R1 and so on.")
    return np.array(SIDE_LETTERS, dtype=object) + ends


def _are_numbered_apart(ends: np.ndarray, names: list[str]) -> bool:
    """Whether each column counts its own nodes from 0 or 1, under names of two kinds or none."""
    if names and names[0] in layouts.USERS and names[1] in layouts.ITEMS:
        return True
    stems = [re.sub(r"(id|no)$|\d", "", name) for name in names]
    if names and not set(names).isdisjoint(layouts.COLUMN_NAMES):
        return False
    if stems and any(
        len(a) < 3 or a[:3] == b[:3] or a[-4:] == b[-4:] for a, b in (stems, stems[::-1])
    ):
        return False  # Such as u and v, caller and called, or old_page and new_page.
    codes, ids = pd.factorize(ends.ravel())
    first, second = (
        pd.to_numeric(pd.Series(ids).astype(str), "coerce").to_numpy(float)[codes].reshape(-1, 2).T
    )
    are_counted = all(
        0 <= c.min() <= 1 and len(pd.unique(c)) > 0.7 * c.max() for c in (first, second)
    )
    if not (are_counted and (first < second).any() and (first > second).any()):
        return False
    fewer, more = sorted([first.max(), second.max()])
    # Numbers that mean different things are equal in a row now and then, and end elsewhere.
    signs = (first == second).any(), fewer < 0.9 * more and len(ends) > 1.5 * more
    return any(signs) if names else all(signs)
