"""Graphs side by side with the real one."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from graph_data.convert import as_graph
from graph_data.errors import InputError
from graph_data.folders import read_edges, read_nodes
from graph_data.formats import TABLE_FORMATS, format_of
from graph_data.graph import Graph
from graph_data.split_files import read_split_folder
from graph_data.statistics import errors, overlap, statistics, structural_copying

NOTE = (
    "Errors are mean absolute differences, in % of the real value (assortativity: plain). "
    "Overlap and structural copying are in %."
)
COPYING = {"overlap": overlap, "structural_copying": structural_copying}


def graph_name(data: Any, number: int) -> str:
    return str(data) if isinstance(data, str | os.PathLike) else f"graph-{number}"


def compare_graphs(data: Any, graphs: Sequence[Any]) -> pd.DataFrame:
    """See `graphopt.compare`."""
    real = _with_edges(read_split_folder(data)[0], graph_name(data, 0))
    truth, measured, gaps = statistics(real), [], []
    for number, source in enumerate(graphs):
        other = _with_edges(_read(source, real), graph_name(source, number))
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


def _read(source: Any, real: Graph) -> Graph:
    """An edge table leaves isolated nodes out, and they count in the means.

    They are taken from the node table that `generate` wrote beside it, or else from the real
    graph if the table names no others.
    """
    graph = as_graph(source)
    is_file = (
        isinstance(source, str | os.PathLike)
        and Path(source).is_file()
        and format_of(Path(source)) in TABLE_FORMATS
    )
    if is_file and Path(source).name.startswith("graph-"):
        nodes = read_nodes(Path(source).parent, with_features=False)
        if nodes is not None:
            return read_edges(Path(source), nodes)
    numbers = real.find(graph.ids)
    if (is_file or isinstance(source, pd.DataFrame)) and (numbers >= 0).all():
        return real.with_edges(numbers[graph.edges])
    return graph
