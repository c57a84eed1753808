"""Read any supported input as rows with features, labels and optional edges."""

import os
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.exceptions import DataConversionWarning

from graphopt.common.errors import InputError, notice
from graphopt.graph_data.datasets.catalogue import locate
from graphopt.graph_data.dates import Error
from graphopt.graph_data.graph import NO_EDGES, Graph, id_array, simple_edges
from graphopt.graph_data.io.edge_tables import read_edges, read_pairs
from graphopt.graph_data.io.feature_columns import Column, ReadOptions
from graphopt.graph_data.io.feature_tables import LABEL_COLUMNS, label_column, read_feature_table
from graphopt.graph_data.io.flags import PLAIN
from graphopt.graph_data.io.folders import find_file, read_nodes
from graphopt.graph_data.io.formats import graph_format
from graphopt.graph_data.io.label_columns import (
    CLASS_OR_MISSING,
    check_classes,
    clear_missing_labels,
    split_names,
)
from graphopt.graph_data.io.node_tables import without_attributes
from graphopt.graph_data.io.notices import announce, announce_similar_names
from graphopt.graph_data.io.numeric_columns import FILL_HINT
from graphopt.graph_data.io.reading import read_graph
from graphopt.graph_data.io.tables import read_table
from graphopt.graph_data.io.text_rows import column_key
from graphopt.graph_data.numbers import BLANKS
from graphopt.graph_data.splits.labels import FEWEST_LABELS, split_labels
from graphopt.lds.problem import Problem
from graphopt.lds.scaling import tidy_features
from graphopt.lds.settings import READING_SETTINGS, LDSSettings
from graphopt.runs.migrations import columns_of_old_lds_job, reads_table_literally

MAX_CLASSES_SHOWN = 10
KINDS_SHOWN = {"categories": ("plain", "codes"), "lists": ("list",), "text": ("text", "embedding")}


@dataclass(frozen=True, eq=False)
class Dataset:
    """The rows of the input, stored as the nodes of a graph with text labels."""

    graph: Graph
    columns: list[Column] | None = None
    """How a table's columns were encoded; None if the features came as a matrix."""
    label_values: dict[str, Any] | None = None
    """The caller's original value, such as an integer, for each text label."""

    def problem(self, seed: int) -> Problem:
        """Split the labels with `seed`, and return the training data without the test labels."""
        graph = self.graph
        assert graph.labels is not None and graph.features is not None
        columns, features = self.columns or [], graph.features
        if all(column.kind == "plain" for column in columns):
            categories = any(column.categories for column in columns)
            features = tidy_features(features, counts=False if categories else None)
        labels = split_labels(graph.labels, graph.split, seed)
        return Problem(features, labels, graph.edges, columns)


def training_reading(
    settings: LDSSettings,
    label: str | None,
    sheet: str | None,
    resumed_job: Mapping[str, Any] | None,
) -> ReadOptions:
    """Return the options for reading a training table.

    `resumed_job` is the record of the run being resumed, if any. Such a run reads its table by the
    rules that it started with.
    """
    return ReadOptions(
        label=None if label is None else str(label),
        sheet=sheet,
        literal=reads_table_literally(resumed_job),
        resumed=[*map(Column.from_record, columns_of_old_lds_job(resumed_job))],
        **settings.model_dump(include=set(READING_SETTINGS)),
    )


def read_rows(source: Any, reading: ReadOptions) -> tuple[Graph, list[Column] | None, Error]:
    """Read a folder, table, data frame, matrix or PyG `Data`, but not a folder's edge file.

    Returns:
        The rows, the encoding of each column (None for a matrix), and a function that builds an
        error about a row.
    """
    source = Path(locate(source)) if isinstance(source, str | os.PathLike) else source
    is_folder = isinstance(source, Path) and source.is_dir()
    table = find_file(source, "nodes") if is_folder else source
    if is_folder and table is None:
        raise InputError(f"{source} has no nodes.tsv. Add it, or name one table instead.")
    columns = None

    def error(row: int, problem: str) -> InputError:
        return InputError(f"Row {graph.ids[row]}: {problem}")

    if is_folder and (source / "features.npz").exists():
        graph = _from_folder(source, reading.label)
    elif isinstance(table, Path | pd.DataFrame):
        graph, columns, error = read_feature_table(table, reading)  # type: ignore[assignment]
    elif isinstance(source, Graph) or hasattr(source, "edge_index"):
        graph = read_graph(source, PLAIN)
    else:
        matrix = _as_matrix(source)
        graph = Graph(id_array(range(matrix.shape[0])), NO_EDGES, matrix)
    if graph.features is None or 0 in graph.features.shape:
        raise InputError(
            "The rows have no features to learn from. A folder needs features.npz; "
            "a table needs a column of numbers, of text, or of categories that repeat."
        )
    if columns is None and reading.text_model:
        raise InputError("--text-model needs a table with a column of text, but this is a matrix.")
    if columns is None and not reading.fill_missing:
        _check_finite(graph)
    return graph, columns, error


def read_dataset(
    source: Any, reading: ReadOptions, y: Any = None, edges: Any = None, split: Any = None
) -> Dataset:
    """Read training data, and tell the user how it was interpreted.

    Args:
        source: Anything that `read_rows` accepts.
        reading: The options for reading a table.
        y: One label per row, to use instead of the source's.
        edges: Edges to use instead of the source's.
        split: One split name per row, to use instead of the source's.

    Raises:
        InputError: The features, labels, edges or split are invalid.
    """
    graph, columns, error = read_rows(source, replace(reading, has_labels=y is not None))
    parts = graph.split if split is None else _one_per_row(split, "split", graph.n)
    if y is not None:
        cells = _one_per_row(y, "y", graph.n)
        cells = np.where(pd.Series(cells).isin([-1, "-1"]), "", cells)
        # As in scikit-learn, text and whole numbers are classes.
        is_declared = not any(isinstance(c, float | np.floating) and c % 1 > 0 for c in cells)
    elif graph.labels is not None:
        has_test_rows = parts is not None and any(str(p).lower().startswith("test") for p in parts)
        cells = clear_missing_labels(graph.labels, has_test_rows, error)
        names = [reading.label] if reading.label else LABEL_COLUMNS
        is_declared = not {*map(column_key, names)}.isdisjoint(map(column_key, reading.categorical))
    else:
        raise InputError(
            "The rows have no labels: LDS requires y to be passed, but the target y is None. "
            "Name the label column with --label, or pass y in Python."
        )
    if hasattr(source, "edge_index") and split is None and parts is not None:
        # In PyG, `y` covers all nodes, and the masks say which of its labels may be used.
        cells = np.where(parts == "", "", cells)
    labels, values = _as_labels(cells)
    if not is_declared:
        check_classes(list(values))
    parts = None if parts is None else split_names(parts, labels, error)
    graph = replace(graph, labels=labels, split=parts)
    edges = _edge_file(source) if edges is None else edges
    if isinstance(edges, str | os.PathLike) and not graph_format(Path(edges)):
        graph = read_edges(Path(edges), graph)
    elif edges is not None:
        numbers, dropped = _edge_numbers(edges, graph)
        graph = replace(graph, edges=Graph.from_pairs(graph.ids, numbers).edges).with_dropped(
            dropped
        )
    dataset = Dataset(graph, columns, values)
    _announce(dataset)
    return dataset


def _announce(dataset: Dataset) -> None:
    """Tell the user about each choice that was made in reading the input."""
    announce(dataset.graph)
    columns, labels = dataset.columns or [], dataset.graph.labels
    assert dataset.graph.features is not None
    for description, kinds in KINDS_SHOWN.items():
        if names := [c.name for c in columns if c.kind in kinds and (c.categories or c.model)]:
            notice(f"Read as {description}: {', '.join(names)}.")
    if unused := [column.name for column in columns if column.categories == []]:
        notice(
            f"Ignored columns that are empty or only identify the rows: {', '.join(unused)}. "
            "To keep one, add --set 'numeric=[NAME]' or --set 'text=[NAME]'."
        )
    if columns and (blank := np.isnan(dataset.graph.features.sum(axis=1)).sum()):
        notice(f"{blank:,} rows have blank cells, which were filled in.")
    classes = [] if labels is None else sorted(set(labels) - {""})
    announce_similar_names(classes, "classes")
    counts = pd.Series(labels).value_counts().drop("", errors="ignore")
    if rare := sorted(counts.index[counts < FEWEST_LABELS]):
        shown = ", ".join(map(repr, rare[:MAX_CLASSES_SHOWN])) + ", ..." * (
            len(rare) > MAX_CLASSES_SHOWN
        )
        notice(f"These classes have only one or two labels, so they are hard to learn: {shown}.")
    for name in classes:
        if name.lower() in (*BLANKS, *CLASS_OR_MISSING, "-1"):
            notice(
                f"{name!r} was read as a class. To mark a row as unlabelled, leave its cell empty."
            )


def new_edges(stored_ids: np.ndarray, rows: Graph, source: Any, edges: Any) -> np.ndarray:
    """Read the edges of new rows as index pairs. New rows are numbered after the stored rows."""
    edges = _edge_file(source) if edges is None else edges
    if edges is None:
        return rows.edges + len(stored_ids)
    # If a new row and a stored row share an id, the id means the new row.
    both = Graph(np.concatenate([stored_ids, rows.ids]), NO_EDGES)
    return simple_edges(_edge_numbers(edges, both)[0], both.n)


def _edge_file(source: Any) -> Path | None:
    """Return the edge table of `source`, if it is a data folder that has one."""
    source = locate(source)
    is_folder = isinstance(source, str | os.PathLike) and Path(source).is_dir()
    return find_file(Path(source), "edges") if is_folder else None


def _edge_numbers(edges: Any, rows: Graph) -> tuple[np.ndarray, dict[str, int]]:
    """Read edges as pairs of row indices, with counts of the edges that were dropped.

    A matrix or PyG graph refers to rows by position. Every other form refers to them by id.
    """
    if isinstance(edges, str | os.PathLike) and not graph_format(Path(edges)):
        table, ends = read_pairs(Path(edges))
        numbers = rows.find(ends.ravel())
        if (numbers < 0).any():
            at = int(numbers.argmin())
            raise table.error(at // 2, f"no row has the id {ends.flat[at]!r}. Add that row.")
        return numbers.reshape(-1, 2), {}
    if sp.issparse(edges) or hasattr(edges, "edge_index"):
        given = read_graph(edges, PLAIN)
        if given.n != rows.n:
            raise InputError(f"The graph has {given.n} nodes, but there are {rows.n} rows.")
        return given.edges, {}
    if isinstance(edges, str | os.PathLike | Graph | nx.Graph | pd.DataFrame):
        given = read_graph(edges, PLAIN)
        return rows.index_of(given.ids)[given.edges], given.dropped
    ends = np.asarray(edges, dtype=object)
    if ends.size and (ends.ndim != 2 or ends.shape[1] != 2):
        raise InputError(f"Edges must have shape (count, 2), not {ends.shape}.")
    return rows.index_of(ends.ravel()).reshape(-1, 2), {}


def _from_folder(folder: Path, label: str | None) -> Graph:
    nodes, table = read_nodes(folder), find_file(folder, "nodes")
    assert nodes is not None and table is not None
    if not label:
        return without_attributes(nodes)
    cells = read_table(table, ("node", "id", "split", label))
    return replace(nodes, labels=cells.cells[:, label_column(cells, [label])], attributes=None)


def _as_matrix(source: Any) -> sp.csr_array | np.ndarray:
    try:
        matrix = sp.csr_array(source) if sp.issparse(source) else np.asarray(source)
        if matrix.dtype.kind == "c":
            raise ValueError("Complex data not supported.")
        matrix = matrix if sp.issparse(matrix) else matrix.astype(float, copy=False)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"X must be numeric. To use categorical columns, pass a data frame. ({error})"
        ) from None
    if matrix.ndim != 2:
        raise InputError(
            f"X must have shape (rows, features), not {matrix.shape}. Reshape your data."
        )
    if matrix.shape[1] == 0:
        raise InputError(
            f"X has 0 feature(s) (shape={matrix.shape}) while a minimum of 1 is required."
        )
    return matrix


def _one_per_row(values: Any, name: str, n: int) -> np.ndarray:
    cells = np.asarray(values, dtype=object)
    if cells.shape not in ((n,), (n, 1)):
        raise InputError(
            f"{name} has shape {cells.shape}; it needs one value for each of {n} rows."
        )
    if cells.ndim == 2:
        message = f"A column-vector {name} was passed when a 1d array was expected."
        warnings.warn(message, DataConversionWarning, stacklevel=2)
    return cells.ravel()


def _as_labels(cells: np.ndarray) -> tuple[np.ndarray, dict[str, Any]]:
    """Return the labels as text, and each text's original value. None and NaN become ""."""
    codes, found = pd.factorize(cells)
    values = [value.item() if isinstance(value, np.generic) else value for value in found]
    texts = [str(value) for value in values]
    return id_array([*texts, ""])[codes], dict(zip(texts, values, strict=True))


def _check_finite(graph: Graph) -> None:
    assert graph.features is not None
    matrix = graph.features
    if np.isfinite(matrix.data if sp.issparse(matrix) else matrix).all():
        return
    entries = sp.coo_array(matrix)
    at = int(np.isfinite(entries.data).argmin())
    value = "infinite" if np.isinf(entries.data[at]) else "blank (NaN)"
    row, column = graph.ids[entries.row[at]], entries.col[at]
    raise InputError(f"Row {row}, column {column} of the features is {value}. {FILL_HINT}")
