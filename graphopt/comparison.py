"""Graphs side by side with the real one."""

import os
from collections.abc import Sequence
from typing import Any

import pandas as pd

from graph_data.graph import Graph
from graph_data.reading import Input, read_input
from graph_data.statistics import errors, overlap, statistics, structural_copying
from graphopt_common.errors import InputError

NOTE = (
    "Errors are mean absolute differences, in % of the real value (assortativity: plain). "
    "Overlap and structural copying are in %."
)
COPYING = {"overlap": overlap, "structural_copying": structural_copying}


def graph_name(data: Any, number: int) -> str:
    return str(data) if isinstance(data, str | os.PathLike) else f"graph-{number}"


def compare_graphs(data: Any, graphs: Sequence[Any]) -> pd.DataFrame:
    """See `graphopt.compare`."""
    given = read_input(data)
    real = _with_edges(given.plain, given.name)
    truth, measured, gaps = statistics(real), [], []
    for number, source in enumerate(graphs):
        other = _with_edges(_among(read_input(source), real), graph_name(source, number))
        values = statistics(other)
        gaps.append(errors(truth, values))
        measured.append(values | {name: measure(real, other) for name, measure in COPYING.items()})
    each = pd.DataFrame(measured, index=[graph_name(g, i) for i, g in enumerate(graphs)]).T
    summary = pd.DataFrame(index=each.index)
    summary["real"], summary["mean"] = pd.Series(truth), each.mean(axis=1)
    summary["error"] = pd.DataFrame(gaps).mean(skipna=False)
    table = pd.concat([summary, each], axis=1)
    table.attrs["note"] = NOTE
    return table


def _with_edges(graph: Graph, name: str) -> Graph:
    if graph.m == 0:
        raise InputError(f"{name} has no edge between two nodes, so there is nothing to measure.")
    return graph


def _among(source: Input, real: Graph) -> Graph:
    """A bare edge table that names only real nodes has the others too, as isolated ones."""
    graph = source.plain
    numbers = real.find(graph.ids)
    if not source.lists_nodes and (numbers >= 0).all():
        return real.with_edges(numbers[graph.edges])
    return graph
