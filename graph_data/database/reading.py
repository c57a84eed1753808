"""Recognise linked tables, and read them: SQLite, a folder, data frames or a `HeteroData`."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from graphopt.common.errors import InputError
from graphopt.graph_data.database.hetero import from_hetero
from graphopt.graph_data.database.schema import with_inferred_keys, with_schema
from graphopt.graph_data.database.sqlite import is_sqlite, read_sqlite
from graphopt.graph_data.database.tables import Database, LinkedTable, with_parents
from graphopt.graph_data.io.folders import linked_table_files
from graphopt.graph_data.io.formats import extension_of
from graphopt.graph_data.io.tables import Table, read_table


def is_database(data: Any) -> bool:
    """Whether the data is linked tables, and not one graph."""
    if isinstance(data, str | os.PathLike):
        return is_sqlite(Path(data)) or len(linked_table_files(Path(data))) > 1
    are_frames = isinstance(data, Mapping) and all(
        isinstance(t, pd.DataFrame) for t in data.values()
    )
    return isinstance(data, Database) or (are_frames and bool(data)) or _is_hetero(data)


def _is_hetero(data: Any) -> bool:
    return type(data).__name__ == "HeteroData"


def read_database(data: Any, schema: Mapping[Any, Any] | None = None, source: str = "") -> Database:
    """Read linked tables, and check their keys.

    Args:
        data: Something that `is_database` accepts.
        schema: The contents of a schema file. Links that it leaves open are inferred.
        source: The name of that file, for errors.

    Returns:
        The tables, with each row's parents.

    Raises:
        InputError: A table cannot be read, a key does not hold, or a link is ambiguous.
    """
    database = _tables(data)
    declares_links = any(table.links for table in database.tables.values())
    database, settled = with_schema(database, schema or {}, source)
    database = with_inferred_keys(database, settled, only_sure=declares_links)
    if not any(table.links for table in database.tables.values()):
        raise InputError(
            f"No link was found between the tables {', '.join(database.tables)}. Name their keys "
            "with --schema. For a single graph, name its edge table, or call that edges.tsv."
        )
    return with_parents(database)


def read_like(data: Any, real: Database) -> Database:
    """Read other tables, such as a sample, with the keys of the `real` ones."""
    if not is_database(data):
        raise InputError(
            f"{data if isinstance(data, str | os.PathLike) else 'A sample'} is no database."
        )
    other, tables = _tables(data), {}
    for name, table in real.tables.items():
        if not table.is_implied:
            if name not in other.tables or not {*table.cells} <= {*other.tables[name].cells}:
                raise InputError(f"A sample lacks the table {name!r}, or a column of it.")
            tables[name] = replace(table, cells=other.tables[name].cells, lines=None)
    return with_parents(replace(other, tables=tables))


def _tables(data: Any) -> Database:
    if isinstance(data, Database):
        return data
    if _is_hetero(data):
        return from_hetero(data)
    if isinstance(data, Mapping):
        tables = [
            _linked(str(n), Table.of_frame(f.reset_index(drop=not f.index.name)))
            for n, f in data.items()
        ]
        return Database({table.name: table for table in tables}, "frames")
    if is_sqlite(Path(data)):
        return read_sqlite(Path(data))
    found: dict[str, LinkedTable] = {}
    for path in (files := linked_table_files(Path(data))):
        if (name := path.name[: path.name.lower().rindex(f".{extension_of(path)}")]) in found:
            raise InputError(f"{data} has both {found[name].file} and {path.name}. Keep one.")
        table = read_table(path, is_headed=True)
        found[name] = replace(_linked(name, table), file=path.name, lines=table.lines)
    return Database(found, "folder", files=(Path(data), *files))


def _linked(name: str, table: Table) -> LinkedTable:
    header = table.header or []
    if len(set(header)) < table.width:
        raise InputError(f"Two columns of the table {name!r} have the same name. Rename one.")
    return LinkedTable(name, pd.DataFrame(table.cells, columns=header, dtype=object))
