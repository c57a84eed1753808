"""Read an SQLite database without changing it, and write one with the same schema."""

import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from graphopt.common.errors import GraphOptError, InputError, notice
from graphopt.graph_data.database.tables import Database, Link, LinkedTable, repeats
from graphopt.graph_data.edge_rows import PLAIN_OR_EMPTY

SIGNATURE = b"SQLite format 3\0"


def is_sqlite(path: Path) -> bool:
    """Whether a file begins as an SQLite database does."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(SIGNATURE)) == SIGNATURE


def quoted(name: str) -> str:
    """Return a name as an SQL identifier."""
    return '"' + name.replace('"', '""') + '"'


def read_sqlite(path: Path) -> Database:
    """Read every table with its declared keys. Raise InputError if the file is damaged."""
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as source:
            kinds = dict(source.execute("SELECT name, type FROM pragma_table_list"))
            entries = source.execute(
                "SELECT type, name, tbl_name, sql FROM sqlite_master"
            ).fetchall()
            if virtual := [name for name, kind in kinds.items() if kind == "virtual"]:
                notice(f"Virtual tables are left out: {', '.join(virtual)}.")
            entries = [
                (kind, name, sql)
                for kind, name, table, sql in entries
                if sql
                and not table.startswith("sqlite_")
                and kinds.get(table) not in ("virtual", "shadow")
                and (kind not in ("trigger", "view") or not _mentioned(virtual, sql))
            ]
            names = [name for kind, name, _ in entries if kind == "table"]
            tables = {name: _table(source, name, names) for name in names}
    except sqlite3.Error as error:
        raise InputError(f"Cannot read {path}: {error}. Copy it again, or repair it.") from None
    return Database(tables, "sqlite", [[kind, sql] for kind, _, sql in entries], (path,))


def _mentioned(names: list[str], statement: str) -> list[str]:
    """Return the names that are words of an SQL statement, in any letter case."""
    return [n for n in names if re.search(rf"(?<!\w){re.escape(n)}(?!\w)", statement, re.I)]


def _table(source: sqlite3.Connection, name: str, tables: list[str]) -> LinkedTable:
    def ask(pragma: str, fields: str, about: str) -> list[Any]:
        return source.execute(f"SELECT {fields} FROM pragma_{pragma}(?)", [about]).fetchall()

    def spelt(word: str, names: list[str]) -> str:  # SQLite's names ignore letter case.
        return next((one for one in names if one.lower() == word.lower()), word)

    columns = ask("table_info", 'name, "notnull", pk', name)
    names = [column for column, *_ in columns]
    rows = source.execute(f"SELECT {', '.join(map(quoted, names))} FROM {quoted(name)}").fetchall()
    cells = pd.DataFrame(rows, columns=names, dtype=object).map(_cell).astype(object)
    parts: dict[int, list[Any]] = {}
    for number, *part in ask("foreign_key_list", 'id, "table", "from", "to"', name):
        parts.setdefault(number, []).append(part)
    links = []
    for (parent, *_), own, theirs in (zip(*part, strict=True) for part in parts.values()):
        if (parent := spelt(parent, tables)) not in tables:
            raise InputError(f"The table {name!r} refers to {parent!r}, which is missing. Add it.")
        known = [column for (column,) in ask("table_info", "name", parent)]
        targets = tuple(spelt(column, known) for column in theirs if column)
        links.append(Link(tuple(spelt(column, names) for column in own), parent, targets))
    indexes = [index for index, is_unique in ask("index_list", 'name, "unique"', name) if is_unique]
    unique = []
    for index in indexes:
        indexed = [column for (column,) in ask("index_info", "name", index)]
        if None in indexed:  # An index on an expression, such as lower(email), reads some columns.
            (sql,) = source.execute(
                "SELECT sql FROM sqlite_master WHERE name = ?", [index]
            ).fetchone()
            indexed = _mentioned(names, re.split(r"(?i)\bwhere\b", sql.partition("(")[2])[0])
        # An index with WHERE may allow a parent many children, as in one main address for each.
        are_links = {*indexed} <= {column for link in links for column in link.columns}
        if indexed and not (are_links and repeats(cells, indexed)):
            unique.append(tuple(indexed))
    return LinkedTable(
        name,
        cells,
        tuple(column for column, _, place in sorted(columns, key=lambda one: one[2]) if place),
        tuple(sorted(set(links), key=lambda link: names.index(link.columns[0]))),
        tuple(one for one in unique if {*one} <= {*names}),
        tuple(column for column, is_required, _ in columns if is_required),
    )


def _cell(value: Any) -> Any:
    return "" if value is None else value[:8].hex() if isinstance(value, bytes) else value


@contextmanager
def sqlite_writer(database: Database, path: Path) -> Iterator[Any]:
    """Create a database with the same schema, and yield a function that appends rows to a table.

    Indexes and triggers are created last, so that no trigger fires.
    """
    statements = (
        database.layout
        if database.origin == "sqlite"
        else [
            ["table", _definition(one, database)]
            for one in database.tables.values()
            if not one.is_implied
        ]
    )
    with closing(sqlite3.connect(path)) as target:
        target.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
        # The statements come from a run, which may be someone else's.
        target.set_authorizer(lambda action, *_: int(action == sqlite3.SQLITE_ATTACH))

        def append(table: LinkedTable, cells: pd.DataFrame) -> None:
            blank = {name: "" if name in table.required else None for name in cells}
            columns = [[blank[n] if c == "" else c for c in cells[n].tolist()] for n in cells]
            names, marks = ", ".join(map(quoted, cells)), ", ".join("?" * len(columns))
            insert = f"INSERT INTO {quoted(table.name)} ({names}) VALUES ({marks})"
            target.executemany(insert, zip(*columns, strict=True))

        try:
            for is_first in (True, False):
                for kind, statement in statements:
                    if (kind == "table") == is_first:
                        target.execute(statement)
                if is_first:
                    yield append
            target.commit()
        except sqlite3.Error as error:
            raise GraphOptError(
                f"SQLite refused the sample: {error}. graphopt cannot keep every CHECK, or index "
                "with WHERE or an expression. Drop that from a copy and fit it, or add "
                "--format csv."
            ) from None


def _definition(table: LinkedTable, database: Database) -> str:
    def listed(names: tuple[str, ...]) -> str:
        return f"({', '.join(map(quoted, names))})"

    parts = [f"{quoted(name)} {_affinity(cells)}" for name, cells in table.cells.items()]
    parts += [f"PRIMARY KEY {listed(table.key)}"] * bool(table.key)
    parts += [
        f"FOREIGN KEY {listed(link.columns)} REFERENCES {quoted(link.table)} {listed(link.targets)}"
        for link in table.links
        if not database.tables[link.table].is_implied
    ]
    return f"CREATE TABLE {quoted(table.name)} ({', '.join(parts)})"


def _affinity(cells: pd.Series) -> str:
    return "NUMERIC" if cells.astype(str).str.fullmatch(PLAIN_OR_EMPTY).all() else "TEXT"
