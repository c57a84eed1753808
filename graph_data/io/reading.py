"""Read any input that a user can give as DATA: a file, folder, URI, dataset name or object."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from graphopt.common.errors import InputError
from graphopt.common.outputs import finish_interrupted_write
from graphopt.common.uri_names import is_uri, public
from graphopt.common.uris import SAMPLE_NAME
from graphopt.graph_data.datasets.catalogue import locate
from graphopt.graph_data.graph import SIDES, Graph, id_array
from graphopt.graph_data.io import table_layouts as layouts
from graphopt.graph_data.io.adjacency_tables import adjacency_graph
from graphopt.graph_data.io.collections import collection_of_table, read_tu, tu_files
from graphopt.graph_data.io.edge_tables import end_columns, graph_of_table
from graphopt.graph_data.io.flags import NO_FLAGS, PLAIN, Flags
from graphopt.graph_data.io.folders import data_files, find_file, read_features
from graphopt.graph_data.io.formats import graph_format
from graphopt.graph_data.io.graph_files import read_graph_file
from graphopt.graph_data.io.node_tables import (
    nodes_of,
    read_node_table,
    with_columns,
    with_node_table,
)
from graphopt.graph_data.io.notices import announce
from graphopt.graph_data.io.objects import Kind, from_object, is_graph_object, kind_of
from graphopt.graph_data.io.pairs import with_valid_pairs
from graphopt.graph_data.io.tables import Table, read_table
from graphopt.graph_data.io.triple_tables import (
    COLUMNS,
    as_frame,
    is_triple_table,
    knowledge_graph,
    triple_cells,
    triple_table,
)
from graphopt.graph_data.triples import KnowledgeGraph

HEADER_NAMES = layouts.COLUMN_NAMES + layouts.USERS + layouts.ITEMS


@dataclass(frozen=True, eq=False)
class Input:
    """A graph, with information about where it came from."""

    graph: Graph | KnowledgeGraph
    name: str = "The graph"
    """The name to use in messages."""
    kind: Kind = "networkx"
    """The type of object to give results back as."""
    files: tuple[Path, ...] = ()
    """The files that were read, which no output may replace."""
    test: Path | None = None
    """The path of a folder's test table, which has not been read."""
    has_node_table: bool = False
    lists_nodes: bool = True
    """False for an edge table alone, which cannot list isolated nodes."""
    split_by_graph: Graph | None = None
    """The table split by its `graph` column, if it has one. It is used only on request."""

    @property
    def collection(self) -> Graph | None:
        """The input as a collection of graphs, or None if it is not one."""
        is_one = not isinstance(self.graph, Graph) or self.graph.member is None
        return self.split_by_graph if is_one else self.plain

    @property
    def single(self) -> Graph:
        """The graph. Raises InputError for triples or a collection."""
        if self.plain.member is not None:
            raise InputError(f"{self.name} holds many graphs, but a single graph is needed here.")
        return self.plain

    @property
    def plain(self) -> Graph:
        """The graph or collection. Raises InputError for triples."""
        if not isinstance(self.graph, Graph):
            raise InputError(
                f"{self.name} holds triples, but a graph without relation types is needed here."
            )
        return self.graph


def read_input(data: Any, expect_triples: bool = False, flags: Flags = NO_FLAGS) -> Input:
    """Read a graph, a collection of graphs or a knowledge graph.

    Args:
        data: A path, URI or dataset name; a NetworkX, PyG, SciPy or pandas object; or a list of
            graphs or of triples.
        expect_triples: Whether to read three ambiguous integer columns as triples.
        flags: Which directions, sides, weights, times and node table to read.

    Returns:
        The graph, with information about its source.

    Raises:
        InputError: The input is missing, malformed or ambiguous, or a flag does not apply to it.

    Examples:
        >>> read_input(pd.DataFrame({"source": ["a", "b"], "target": ["b", "c"]})).graph.sizes()
        {'nodes': 3, 'edges': 2}
    """
    source = data if isinstance(data, Input) else _read_source(data, expect_triples, flags)
    if isinstance(source.graph, Graph) and flags.flagged:
        source = replace(
            source, graph=replace(source.graph, flagged=source.graph.flagged | flags.flagged)
        )
    if not isinstance(source.graph, Graph):
        flags.refuse(f"graphs without relation types, but {source.name} holds triples")
    elif source.graph.member is not None:
        flags.refuse(f"a single graph, but {source.name} holds many")
    elif isinstance(flags.node_table, str | os.PathLike):
        return replace(source, files=(*source.files, Path(flags.node_table)), has_node_table=True)
    return source


def _read_source(data: Any, expect_triples: bool, flags: Flags) -> Input:
    if isinstance(data, KnowledgeGraph):
        return Input(data)
    if isinstance(data, Graph):
        return Input(with_node_table(flags.apply_to(data), flags), files=data.files)
    if isinstance(data, str | os.PathLike):
        path = Path(locate(data))
        is_folder = path.is_dir()
        if path.suffix.lower() in (".sqlite", ".sqlite3", ".db"):
            raise InputError(
                f"{path} is not a graph or a sound SQLite database. Only fit and compare take one."
            )
        found = _read_folder(path, flags) if is_folder else _read_file(path, expect_triples, flags)
        return replace(found, name=str(data), files=data_files(path))
    if isinstance(data, list | tuple) and data and all(map(is_graph_object, data)):
        members = [read_input(one, flags=flags if len(data) == 1 else PLAIN) for one in data]
        return Input(Graph.collection([one.single for one in members]), kind=members[0].kind)
    kind = kind_of(data)
    is_square = kind == "frame" and len(data) > 2 and data.index.equals(data.columns)
    if is_square and all(map(pd.api.types.is_numeric_dtype, data.dtypes)):
        matrix = from_object(sp.coo_array(data.fillna(0).to_numpy(float)), flags)
        named = replace(matrix, ids=np.resize(id_array(data.index), matrix.n))
        return Input(with_node_table(named, flags), kind=kind)
    if (frame := as_frame(data)) is None:
        return Input(with_node_table(from_object(data, flags), flags, data), kind=kind)
    found = _to_input(_read(frame, flags), expect_triples, flags, data)
    return replace(found, kind=kind, files=tuple(map(Path, frame.attrs.get("files", ()))))


def read_with_notices(
    data: Any, expect_triples: bool = False, split: bool = False, flags: Flags | None = None
) -> Input:
    """Call `read_input` and report what was dropped. `split` applies a table's `graph` column."""
    source = read_input(data, expect_triples, flags or NO_FLAGS)
    if split and source.split_by_graph:
        source = replace(source, graph=source.split_by_graph, split_by_graph=None)
    announce(source.graph, takes_flags=bool(flags and flags is not PLAIN and not flags.are_samples))
    return source


def graph_name(data: Any, number: int) -> str:
    """Return the name of the input `data` in results: its path or URI, or else `graph-NUMBER`."""
    if is_uri(data):
        return public(data)
    return str(data) if isinstance(data, str | os.PathLike) else f"graph-{number}"


def read_graph(data: Any, flags: Flags = NO_FLAGS) -> Graph:
    """Call `read_input` and return its graph. Raise InputError for triples or a collection."""
    return read_input(data, flags=flags).single


def read_columns(
    path: Path, columns: Sequence[str], sheet: str | None, flags: Flags
) -> Graph | pd.DataFrame:
    """Read `columns` of the table at `path`: two give a graph, and three a frame of triples.

    Columns are names or numbers. With none they are detected. A missing one raises InputError.
    """
    if len(columns) not in (0, 2, 3):
        raise InputError("Name two columns (source, target) or three (head, relation, tail).")
    found = _select_columns(path, columns, sheet, flags) if columns else _read(path, flags, sheet)
    graph = _to_input(found, False, flags, path).graph
    if isinstance(graph, Graph):
        ends = dict(zip(SIDES, columns, strict=False))
        return replace(graph, files=(path,), flagged=flags.flagged | ends)
    flags.refuse(f"graphs without relation types, but {path} holds triples")
    cells = triple_cells(found) if isinstance(found, Table) else graph.frame(graph.known)
    frame = pd.DataFrame(cells, columns=COLUMNS, dtype=object)
    frame.attrs["files"] = (str(path),)
    return frame


def _select_columns(path: Path, columns: Sequence[str], sheet: str | None, flags: Flags) -> Table:
    names = [name for name in columns if not name.isdecimal()] or layouts.COLUMN_NAMES
    table = read_table(path, [*names, *flags.column_names], sheet)
    table = layouts.with_header(layouts.without_counts(table))
    for name in columns:
        if (column := table.position(name)) is None:
            raise table.no_column(name, "columns")
        if column in table.chosen:
            raise InputError(f"A column is named twice in {', '.join(columns)}. Name each once.")
        table = replace(table, chosen=(*table.chosen, column))
    return table


def _read(source: Path | pd.DataFrame, flags: Flags, sheet: str | None = None) -> Graph | Table:
    if isinstance(source, Path) and graph_format(source):
        return read_graph_file(source, flags)
    table = read_table(source, HEADER_NAMES + flags.column_names, sheet)
    return adjacency_graph(table, flags) or layouts.tidy_table(table)


def _contains_triples(table: Table, expected: bool, flags: Flags) -> bool:
    """Detect triples. If an edge flag is set, only a header or `--columns` can declare them."""
    is_named = table.find(*layouts.RELATIONS) is not None or bool(table.chosen)
    return (is_named or not flags.edge_flags) and is_triple_table(table, expected)


def _to_input(table: Graph | Table, expect_triples: bool, flags: Flags, source: Any) -> Input:
    if isinstance(table, Graph):
        return Input(with_node_table(table, flags, source))
    if _contains_triples(table, expect_triples, flags):
        return Input(knowledge_graph(table))
    if flags.node_table is not None:
        return Input(_read_edge_table(table, flags))
    split = None if flags.edge_flags or table.chosen else collection_of_table(table)
    return Input(_read_edge_table(table, flags), lists_nodes=False, split_by_graph=split)


def _read_edge_table(table: Table, flags: Flags, folder: Path | None = None) -> Graph:
    """Build an edge table's graph, on the nodes of `--node-table` or else of the folder."""
    names = [table.header[column] for column in end_columns(table, flags)] if table.header else []
    source = (
        flags.node_table if flags.node_table is not None else folder and find_file(folder, "nodes")
    )
    listed = None if source is None else read_node_table(source, names * flags.bipartite)
    features = folder and read_features(folder, listed)
    if listed is None:
        return graph_of_table(table, None, flags)
    if flags.bipartite:
        return with_columns(graph_of_table(table, None, flags), listed, features, names)
    return graph_of_table(table, nodes_of(listed, features), flags)


def _read_file(path: Path, expect_triples: bool, flags: Flags) -> Input:
    if sample := SAMPLE_NAME.fullmatch(path.name):
        finish_interrupted_write(path.parent)
    source = _to_input(_read(path, flags), expect_triples, flags, path)
    if not sample or not isinstance(source.graph, Graph) or flags.node_table is not None:
        return source
    # A sample's attributes and isolated nodes are in the table that `generate` wrote beside it.
    beside = find_file(path.parent, f"nodes-{sample[1]}") or find_file(path.parent, "nodes")
    table, graph = beside and read_node_table(beside), source.graph
    if table and (graph.is_bipartite or set(table.cells[:, 0]).issuperset(map(str, graph.ids))):
        return Input(with_columns(graph, table))
    return source


def _read_folder(folder: Path, flags: Flags) -> Input:
    """Read train.tsv and valid.tsv (triples or edges), or else edges.tsv. Do not read test.tsv."""
    edges, train, valid, test = (find_file(folder, n) for n in ("edges", "train", "valid", "test"))
    if not (edges or train) and (files := tu_files(folder)):
        return Input(read_tu(*files))
    is_split = train is not None and (edges is None or test is not None)
    if (path := train if is_split else edges) is None:
        raise InputError(f"{folder} has no edges.tsv. Add it, or name an edge table instead.")
    table = layouts.tidy_table(read_table(path, HEADER_NAMES + flags.column_names))
    if edges is None and _contains_triples(table, True, flags):
        return Input(knowledge_graph(table, triple_table(valid) if valid else None), test=test)
    graph = _read_edge_table(table, flags, folder)
    is_closed = flags.node_table is not None or find_file(folder, "nodes") is not None
    if is_split and valid is not None:
        graph = with_valid_pairs(graph, valid, is_closed, flags)
    return Input(graph, test=test, has_node_table=is_closed)
