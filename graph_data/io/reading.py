"""The door: whatever a user gives as DATA is read here, once."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from graphopt.common.errors import InputError
from graphopt.common.outputs import settle
from graphopt.graph_data.datasets.catalogue import locate
from graphopt.graph_data.graph import Graph, id_array
from graphopt.graph_data.io.adjacency_tables import adjacency_graph
from graphopt.graph_data.io.collections import collection_of_table, read_tu, tu_files
from graphopt.graph_data.io.edge_tables import graph_of_table, read_edges
from graphopt.graph_data.io.folders import data_files, find_file, read_nodes
from graphopt.graph_data.io.formats import graph_format
from graphopt.graph_data.io.graph_files import read_graph_file
from graphopt.graph_data.io.notices import announce
from graphopt.graph_data.io.objects import Kind, from_object, is_graph_object, kind_of
from graphopt.graph_data.io.pairs import with_valid_pairs
from graphopt.graph_data.io.table_layouts import COLUMN_NAMES, tidied, with_header, without_counts
from graphopt.graph_data.io.tables import Table, read_table
from graphopt.graph_data.io.triple_tables import (
    COLUMNS,
    as_table,
    is_triple_table,
    knowledge_graph,
    triple_cells,
    triple_table,
)
from graphopt.graph_data.triples import KnowledgeGraph

SAMPLE_NAME = re.compile(r"graph-(\d+)\..+")


@dataclass(frozen=True, eq=False)
class Input:
    """A graph, and what else is known of where it came from."""

    graph: Graph | KnowledgeGraph
    name: str = "The graph"
    """What messages call it."""
    kind: Kind = "networkx"
    """The kind of object that results should come back as."""
    files: tuple[Path, ...] = ()
    """What was read, which no output may replace."""
    test: Path | None = None
    """A folder's test table, unread."""
    has_node_table: bool = False
    lists_nodes: bool = True
    """False for a bare edge table, which cannot show an isolated node."""
    split_by_graph: Graph | None = None
    """A table with a `graph` column as a collection. It is one graph unless that is asked for."""

    @property
    def collection(self) -> Graph | None:
        is_one = not isinstance(self.graph, Graph) or self.graph.member is None
        return self.split_by_graph if is_one else self.plain

    @property
    def single(self) -> Graph:
        if self.plain.member is not None:
            raise InputError(f"{self.name} holds many graphs, and one is needed here.")
        return self.plain

    @property
    def plain(self) -> Graph:
        if not isinstance(self.graph, Graph):
            raise InputError(f"{self.name} holds triples, and a plain graph is needed here.")
        return self.graph


def read_input(data: Any, expect_triples: bool = False) -> Input:
    """Read a path, a data set's name, or another library's graph or table.

    With `expect_triples`, three columns of whole numbers that look like triples are triples.
    """
    if isinstance(data, Input):
        return data
    if isinstance(data, Graph | KnowledgeGraph):
        return Input(data, files=getattr(data, "files", ()))
    if isinstance(data, str | os.PathLike):
        path = Path(locate(data))
        found = _folder(path) if path.is_dir() else _file(path, expect_triples)
        return replace(found, name=str(data), files=data_files(path))
    if isinstance(data, list | tuple) and data and all(map(is_graph_object, data)):
        members = [read_input(one) for one in data]
        return Input(Graph.collection([one.single for one in members]), kind=members[0].kind)
    kind = kind_of(data)
    if kind == "frame" and len(data) > 2 and data.index.equals(data.columns):
        matrix = from_object(sp.coo_array(data.fillna(0).to_numpy(float)))
        return Input(replace(matrix, ids=id_array(data.index)), kind=kind)
    if (table := as_table(data)) is None:
        return Input(from_object(data), kind=kind)
    files = data.attrs.get("files", ()) if kind == "frame" else ()
    return replace(_table(table, expect_triples), kind=kind, files=tuple(map(Path, files)))


def read_announced(data: Any, expect_triples: bool = False, split: bool = False) -> Input:
    """`read_input`, with a notice of what was dropped. `split` heeds a table's `graph` column."""
    source = read_input(data, expect_triples)
    if split and source.split_by_graph:
        source = replace(source, graph=source.split_by_graph, split_by_graph=None)
    announce(source.graph)
    return source


def graph_name(data: Any, number: int) -> str:
    """What a table of results calls one of several graphs."""
    return str(data) if isinstance(data, str | os.PathLike) else f"graph-{number}"


def read_graph(data: Any) -> Graph:
    return read_input(data).single


def read_columns(path: Path, columns: Sequence[str], sheet: str | None) -> Graph | pd.DataFrame:
    """Two columns give a graph, and three a frame of triples. With none, the table decides."""
    if len(columns) not in (0, 2, 3):
        raise InputError("Name two columns (source, target) or three (head, relation, tail).")
    if columns:
        names = [name for name in columns if not name.isdecimal()]
        table = _chosen(without_counts(read_table(path, names or COLUMN_NAMES, sheet)), columns)
        found = table if len(columns) == 3 else graph_of_table(table)
    else:
        found = _file_contents(path, sheet)
    if isinstance(found, Table) and not is_triple_table(found):
        found = graph_of_table(found)
    if isinstance(found, Graph):
        return replace(found, files=(path,))
    frame = pd.DataFrame(triple_cells(found), columns=COLUMNS, dtype=object)
    frame.attrs["files"] = (str(path),)
    return frame


def _chosen(table: Table, columns: Sequence[str]) -> Table:
    is_indexed = table.find("") == 0

    def position(name: str) -> int:
        # Under the header `,0,1` of pandas, numbers still count from 1.
        found = None if name.isdecimal() and is_indexed else table.find(name)
        if found is None and name.isdecimal() and 1 <= int(name) <= table.width:
            return int(name) - 1
        if found is None:
            first = ", ".join(table.header or table.cells[0])
            raise InputError(f"{table.path} has no column {name!r}. Its first row is: {first}.")
        return found

    chosen = [*map(position, columns)]
    if len(set(chosen)) < len(chosen):
        raise InputError(f"A column is named twice in {', '.join(columns)}.")
    table = with_header(table).columns(chosen)
    if len(chosen) == 2:
        return replace(table, header=table.header and ["source", "target"])
    return replace(table, header=COLUMNS)


def _file_contents(path: Path, sheet: str | None = None) -> Graph | Table:
    if graph_format(path):
        return read_graph_file(path)
    table = read_table(path, COLUMN_NAMES, sheet)
    return adjacency_graph(table) or tidied(table)


def _table(table: Table, expect_triples: bool) -> Input:
    if is_triple_table(table, expect_triples):
        return Input(knowledge_graph(table))
    graph = graph_of_table(table)
    return Input(graph, lists_nodes=False, split_by_graph=collection_of_table(table))


def _file(path: Path, expect_triples: bool) -> Input:
    if sample := SAMPLE_NAME.fullmatch(path.name):
        settle(path.parent)
    found = _file_contents(path)
    if isinstance(found, Graph):
        return Input(found)
    source = _table(found, expect_triples)
    if not sample or not isinstance(graph := source.graph, Graph):
        return source
    # A sample's isolated nodes are in the node table that `generate` wrote beside it.
    own = f"nodes-{sample[1]}"
    name = own if (path.parent / f"{own}.tsv").exists() else "nodes"
    nodes = read_nodes(path.parent, with_features=False, name=name)
    if nodes is None or (nodes.find(graph.ids) < 0).any():
        return source
    isolated = nodes.ids[graph.find(nodes.ids) < 0]
    return Input(replace(graph, ids=np.concatenate([graph.ids, isolated])))


def _folder(folder: Path) -> Input:
    """Triples or a split in train.tsv and valid.tsv, or else edges.tsv. test.tsv stays unread."""
    edges, train, valid, test = (find_file(folder, n) for n in ("edges", "train", "valid", "test"))
    if not (edges or train) and (files := tu_files(folder)):
        return Input(read_tu(*files))
    if train is None or (edges and test is None):
        if edges is None:
            raise InputError(f"{folder} has no edges.tsv. Add it, or name an edge table instead.")
        nodes = read_nodes(folder)
        return Input(read_edges(edges, nodes), test=test, has_node_table=nodes is not None)
    table = tidied(read_table(train, COLUMN_NAMES))
    if edges is None and is_triple_table(table, expected=True):
        held = triple_table(valid) if valid else None
        return Input(knowledge_graph(table, held), test=test)
    nodes = read_nodes(folder)
    graph = graph_of_table(table, nodes)
    if valid is not None:
        graph = with_valid_pairs(graph, valid, closed=nodes is not None)
    return Input(graph, test=test, has_node_table=nodes is not None)
