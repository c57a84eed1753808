"""Write a sample of a database piece by piece: as SQLite, a folder of tables, or for Neo4j."""

import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from graphopt.graph_data.database.sqlite import sqlite_writer
from graphopt.graph_data.database.tables import Database, Link, LinkedTable
from graphopt.graph_data.edge_rows import PLAIN_OR_EMPTY, typed_cells
from graphopt.graph_data.graph import Graph
from graphopt.graph_data.io.formats import TABLE_FORMATS, format_of, opener
from graphopt.graph_data.io.node_tables import node_frame
from graphopt.graph_data.io.tables import write_table, write_text_rows
from graphopt.graph_data.triples import KnowledgeGraph

FORMATS = ("sqlite", "neo4j", *TABLE_FORMATS)
NEO4J_FILES = ("Node.nodes.csv", "EDGE.relationships.csv")


class Rows(NamedTuple):
    """Some drawn rows of one table."""

    cells: pd.DataFrame
    numbers: np.ndarray  # Each row's number in the whole sample's table.
    parents: list[np.ndarray]  # Such numbers for each link, or -1.


Append = Callable[[LinkedTable, Rows], None]


def sample_files(database: Database, name: str, kind: str | None) -> list[str]:
    """Return the files of the sample `name`. The format None is that of the real tables."""
    if kind == "sqlite":
        return [f"{name}.sqlite"]
    files = _neo4j_files(database) if kind == "neo4j" else _table_files(database, kind)
    return [f"{name}/{file}" for file in files.values()]


def sample_writer(
    database: Database, path: Path, kind: str | None
) -> AbstractContextManager[Append]:
    """Open the sample at `path`, to which pieces of tables are then appended."""
    writer = {"sqlite": _sqlite, "neo4j": _neo4j}.get(kind or "", _folder)
    return writer(database, path, kind)


def typed_frame(cells: pd.DataFrame) -> pd.DataFrame:
    """Return drawn cells with numbers as numbers, and with NaN for the missing ones."""

    def typed(column: pd.Series) -> pd.Series:
        codes, distinct = pd.factorize(column)
        return pd.Series(typed_cells(distinct)[codes]).replace("", np.nan).infer_objects()

    return pd.DataFrame({name: typed(column) for name, column in cells.items()})


@contextmanager
def _sqlite(database: Database, path: Path, kind: str | None) -> Iterator[Append]:
    with sqlite_writer(database, path) as append:
        yield lambda table, rows: None if table.is_implied else append(table, rows.cells)


def _file_names(names: list[str]) -> list[str]:
    """Return distinct file names, whatever characters the tables' names have."""
    found: dict[str, str] = {}
    for name in (re.sub(r"[^\w -]", "_", name)[:100] for name in names):
        name = name if name.lower() not in found else f"{name}-{len(found)}"
        found[name.lower()] = name
    return [*found.values()]


def _table_files(database: Database, kind: str | None) -> dict[str, str]:
    tables = [table for table in database.tables.values() if not table.is_implied]
    files = {}
    for table, stem in zip(tables, _file_names([one.name for one in tables]), strict=True):
        own = Path(table.file).name
        is_kept = own and not kind and format_of(Path(own)) in own.lower().split(".")
        files[table.name] = own if is_kept else f"{stem}.{kind or ('xlsx' if own else 'tsv')}"
    return files


@contextmanager
def _folder(database: Database, path: Path, kind: str | None) -> Iterator[Append]:
    files = {name: path / file for name, file in _table_files(database, kind).items()}
    held: dict[Path, list[pd.DataFrame]] = {}
    path.mkdir()

    def append(table: LinkedTable, rows: Rows) -> None:
        if (file := files.get(table.name)) is None:
            return
        if format_of(file) in ("parquet", "xlsx"):  # These cannot be appended to.
            held.setdefault(file, []).append(rows.cells)
            return
        is_first = not file.exists()
        with opener(file)(file, "ab") as stream:
            write_text_rows(rows.cells, stream, format_of(file), has_header=is_first)

    yield append
    for file, pieces in held.items():
        frame = typed_frame(pd.concat(pieces, ignore_index=True))
        write_table(frame.fillna(dict.fromkeys(frame.select_dtypes(exclude="number"), "")), file)


def _neo4j_files(database: Database) -> dict[tuple[str, int], str]:
    """Name a file for each table's rows, under the link -1, and for each link of such nodes."""
    parts = []
    for table in database.tables.values():
        if database.is_many_to_many(table):
            parts.append((table.name, -1, table.name, "relationships"))
            continue
        parts.append((table.name, -1, table.name, "nodes"))
        links = enumerate(table.links)
        parts += [
            (table.name, at, f"{table.name}_{one.label}", "relationships") for at, one in links
        ]
    stems = _file_names([stem for _, _, stem, _ in parts])
    return {part[:2]: f"{stem}.{part[3]}.csv" for part, stem in zip(parts, stems, strict=True)}


@contextmanager
def _neo4j(database: Database, path: Path, kind: str | None) -> Iterator[Append]:
    files = _neo4j_files(database)
    label = {name: files[name, -1].split(".")[0] for name in database.tables}
    headers = {name: _neo4j_headers(table) for name, table in database.tables.items()}
    path.mkdir()

    def write(
        name: str, link: int, columns: dict[str, np.ndarray], more: pd.DataFrame | None
    ) -> None:
        file = path / files[name, link]
        last = {":TYPE" if len(columns) > 1 else ":LABEL": file.name.split(".")[0]}
        frame = pd.concat([pd.DataFrame(columns), more], axis=1).assign(**last)
        frame.to_csv(file, mode="a", header=not file.exists(), index=False, lineterminator="\n")

    def ends(names: list[str], numbers: list[np.ndarray]) -> dict[str, np.ndarray]:
        ids = (
            f":{end}_ID({label[name]})" for end, name in zip(("START", "END"), names, strict=True)
        )
        return dict(zip(ids, numbers, strict=True))

    def append(table: LinkedTable, rows: Rows) -> None:
        name, properties = (
            table.name,
            rows.cells[[*headers[table.name]]].rename(columns=headers[table.name]),
        )
        if database.is_many_to_many(table):
            write(name, -1, ends([link.table for link in table.links], rows.parents), properties)
            return
        write(name, -1, {f":ID({label[name]})": rows.numbers}, properties)
        for at, (link, parents) in enumerate(zip(table.links, rows.parents, strict=True)):
            pairs = [rows.numbers[parents >= 0], parents[parents >= 0]]
            write(name, at, ends([name, link.table], pairs), None)

    yield append


def _neo4j_headers(table: LinkedTable) -> dict[str, str]:
    """Return the header of each column that is a property, with its type if it is a number."""
    headers = {}
    for name, cells in table.cells.drop(columns=table.linked).items():
        text = cells.astype(str)
        is_number = text.str.fullmatch(PLAIN_OR_EMPTY).all() and (text != "").any()
        kind = ":double" if text.str.contains("[.e]").any() else ":long"
        headers[name] = re.sub(r"[:(){}]", "_", name) + kind * bool(is_number)
    return headers


def write_neo4j(graph: Graph | KnowledgeGraph, path: Path) -> None:
    """Write one graph as the `NEO4J_FILES` of a folder. A triple's relation is a property."""
    if isinstance(graph, Graph):
        nodes, pairs = node_frame(graph), graph.written.pairs
        more = pd.DataFrame(graph.written.columns(as_text=True), range(len(pairs)))
    else:
        nodes, pairs = pd.DataFrame({"node": graph.entities}), graph.known[:, ::2]
        more = pd.DataFrame({"relation": graph.relations[graph.known[:, 1]]})
    links = Link((), "Node"), Link((), "Node")
    tables = LinkedTable("Node", nodes), LinkedTable("EDGE", more, links=links, parents=(*pairs.T,))
    with _neo4j(Database({table.name: table for table in tables}, "frames"), path, None) as append:
        for table in tables:
            append(table, Rows(table.cells, np.arange(len(table)), [*table.parents]))
