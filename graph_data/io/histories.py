"""Read the edges of nodes that came after the fit."""

from collections.abc import Hashable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from graphopt.common.errors import InputError, notice
from graphopt.graph_data.edge_rows import EdgeRows
from graphopt.graph_data.graph import Graph
from graphopt.graph_data.io.edge_ids import with_whole_numbers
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
    given = named_pairs(data, flags)
    if not len(given.ids):
        raise InputError("The history is empty. Give at least one edge.")
    targets = graph.find(given.ids[:, 1], side=1)
    if given.table and (targets < 0).any():
        whole = with_whole_numbers(given.table, given.ids)[:, 1]
        targets = np.where(targets < 0, graph.find(whole, side=1), targets)
    owners, names = pd.factorize(given.ids[:, 0])
    _report_unknown(given, graph, targets, names[np.bincount(owners, targets >= 0) == 0])
    rows = _rows(given, graph, flags, np.stack([np.full(len(targets), graph.n), targets], axis=1))
    numbers = graph.find(names)
    if count := int(np.sum(numbers >= 0)):
        notice(f"The run already has {count:,} of these nodes, so their earlier edges count too.")
    kept = np.flatnonzero((targets >= 0) & (targets != numbers[owners]))
    kept = kept[owners[kept].argsort(stable=True)]
    for group in np.split(kept, np.flatnonzero(np.diff(owners[kept])) + 1) if len(kept) else ():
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
            f"Left out {np.sum(targets < 0):,} of the history's {len(targets):,} rows, which name "
            f"{len(unknown):,} unknown partners: {some(unknown)}."
        )
    if len(without_known):
        notice(
            f"{len(without_known):,} nodes get no list, because none of their partners is known: "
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
