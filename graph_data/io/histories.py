"""Read the edges of nodes that came after the fit."""

import re
from collections.abc import Hashable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from graphopt.common.errors import InputError, notice
from graphopt.graph_data.edge_rows import EdgeRows
from graphopt.graph_data.graph import SIDES, Graph
from graphopt.graph_data.io.edge_tables import edge_rows
from graphopt.graph_data.io.flags import COUNT, Flags
from graphopt.graph_data.io.pairs import NamedPairs, named_pairs

NAMES_SHOWN = 3


def read_histories(data: Any, graph: Graph) -> Iterator[tuple[Hashable, EdgeRows]]:
    """Read an edge table with the flags of `graph`, and group its rows by their first node.

    Args:
        data: A file, a data frame or a list of pairs of ids.
        graph: The fitted graph.

    Yields:
        Each node's id and its rows, in order of first appearance. A row goes from `graph.n` to a
        node of `graph`. Rows to unknown nodes are left out, with a notice. A node that `graph`
        already has gets its edges there too.

    Raises:
        InputError: No row leads to a known node, or a weight or time is missing or unreadable.
    """
    flags = Flags.of_samples(graph)
    given = named_pairs(data, flags, [graph.flagged[end] for end in SIDES if end in graph.flagged])
    if not len(given.ids):
        raise InputError("The history is empty. Give at least one edge.")
    if not graph.is_ordered:  # An undirected edge may also name its new node second.
        new = given.ids[graph.find(given.ids[:, 0]) < 0, 0]
        is_reversed = pd.Index(given.ids[:, 1], tupleize_cols=False).isin(new) & (
            graph.find(given.ids[:, 0]) >= 0
        )
        given = replace(given, ids=np.where(is_reversed[:, None], given.ids[:, ::-1], given.ids))
    targets = graph.find(given.ids[:, 1], side=1)
    if (targets < 0).any():  # A spreadsheet may have written 7 as 7.0.
        whole = [re.sub(r"^(\d+)\.0+$", r"\1", str(name)) for name in given.ids[targets < 0, 1]]
        targets[targets < 0] = graph.find(whole, side=1)
    owners, names = pd.factorize(given.ids[:, 0])
    _report_unknown(given, graph, targets, names[np.bincount(owners, targets >= 0) == 0])
    rows = _rows(given, graph, flags, np.stack([np.full(len(targets), graph.n), targets], axis=1))
    numbers = graph.find(names)
    if count := int(np.sum(numbers >= 0)):
        notice(f"The run already has {count:,} of these nodes, so the edges from them count too.")
    kept = np.flatnonzero((targets >= 0) & (targets != numbers[owners]))
    if not len(kept):
        raise given.error(0, "every row joins a node to itself. Give an edge to another node.")
    kept = kept[owners[kept].argsort(stable=True)]
    for group in np.split(kept, np.flatnonzero(np.diff(owners[kept])) + 1):
        owner, own = owners[group[0]], rows.take(group)
        yield names[owner], own if numbers[owner] < 0 else _with_earlier(own, graph, numbers[owner])


def _report_unknown(
    given: NamedPairs, graph: Graph, targets: np.ndarray, without_known: np.ndarray
) -> None:
    def some(ids: np.ndarray) -> str:
        return ", ".join(map(repr, ids[:NAMES_SHOWN])) + ", ..." * (len(ids) > NAMES_SHOWN)

    unknown = pd.unique(given.ids[targets < 0, 1])
    if (targets < 0).all():
        raise given.error(
            0,
            f"the run knows none of the history's partners ({some(unknown)}). Put the new node in "
            f"the first column, and in the second a known id such as {graph.ids[-1]!r}.",
        )
    if len(unknown):
        notice(
            f"Left out {np.sum(targets < 0):,} of the history's {len(targets):,} rows. "
            f"Unknown partners ({len(unknown):,}): {some(unknown)}."
        )
    if len(without_known):
        notice(
            f"Nodes with no known partner, and so no list ({len(without_known):,}): "
            f"{some(without_known)}."
        )


def _rows(given: NamedPairs, graph: Graph, flags: Flags, pairs: np.ndarray) -> EdgeRows:
    """Return `pairs` with the weights and times that the graph's own rows have."""
    if graph.is_weighted and flags.weight is None:
        flags = replace(flags, weight="weight")
    if given.table is None:
        if graph.is_timed or flags.weight not in (False, COUNT):
            raise InputError(
                "The run has weights or times, so give the history as a table of them."
            )
        return EdgeRows(pairs, True, np.ones(len(pairs)) if graph.is_weighted else None)
    for flag, name in flags.flagged.items():
        if name != COUNT and given.table.position(name) is None and given.table.find(flag) is None:
            raise given.error(
                0, f"the run was fitted with the {flag} column {name!r}. Add it here."
            )
    rows = edge_rows(given.table, pairs, flags)
    if graph.rows and rows.dated != graph.rows.dated:
        kind = "dates" if graph.rows.dated else "plain numbers"
        raise given.error(0, f"the run's times are {kind}. Write the history's in the same way.")
    return rows


def _with_earlier(rows: EdgeRows, graph: Graph, node: int) -> EdgeRows:
    known = graph.rows or graph.links
    is_own = known.pairs == node
    own = known.take(np.flatnonzero(is_own[:, 0] if graph.is_ordered else is_own.any(axis=1)))
    pairs = np.stack([np.full(len(own), graph.n), own.pairs.sum(axis=1) - node], axis=1)
    return replace(own, pairs=pairs).followed_by(rows)
