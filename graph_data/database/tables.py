"""The types of a database, and the check that its keys hold."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from graphopt.common.errors import InputError

Origin = Literal["sqlite", "folder", "frames", "pyg"]


class Link(NamedTuple):
    """A foreign key: its columns, the parent table, and that table's columns if not its key."""

    columns: tuple[str, ...]
    table: str
    targets: tuple[str, ...] = ()

    @property
    def label(self) -> str:
        """The columns, as a schema file names them."""
        return ",".join(self.columns)


@dataclass(frozen=True, eq=False)
class LinkedTable:
    """One table. An empty text stands for a missing cell."""

    name: str
    cells: pd.DataFrame
    key: tuple[str, ...] = ()
    links: tuple[Link, ...] = ()
    unique: tuple[tuple[str, ...], ...] = ()
    """The sets of columns that must be unique, besides the key."""
    required: tuple[str, ...] = ()
    file: str = ""
    """Its file's name, if it came from a folder."""
    is_implied: bool = False
    """Whether it exists only as the values of a foreign key, and so is not written."""
    lookup: bool | None = None
    """Whether it keeps its size at any scale. None leaves that to be decided."""
    parents: tuple[np.ndarray, ...] = ()
    """For each link, each row's row in the parent table, or -1."""
    lines: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.cells)

    @property
    def linked(self) -> list[str]:
        """The columns that are part of a foreign key."""
        return [column for link in self.links for column in link.columns]

    @property
    def constraints(self) -> list[tuple[str, ...]]:
        """Every set of columns that must be unique."""
        return [*filter(None, dict.fromkeys([self.key, *self.unique]))]

    def error(self, row: int, message: str) -> InputError:
        """Return an error that names the table and the row, or the file and the line."""
        place = f"row {row + 1}" if self.lines is None else f"line {self.lines[row]}"
        return InputError(f"Table {self.file or self.name!r}, {place}: {message}")


@dataclass(frozen=True, eq=False)
class Database:
    """Linked tables, with what is needed to write others like them."""

    tables: dict[str, LinkedTable]
    origin: Origin
    layout: list[Any] = field(default_factory=list)
    """The statements that create an SQLite database, or the types of a `HeteroData`."""
    files: tuple[Path, ...] = ()
    is_inferred: bool = False

    def links(self) -> Iterator[tuple[LinkedTable, Link, np.ndarray]]:
        """Yield each foreign key with its table and its rows' parents."""
        for table in self.tables.values():
            yield from ((table, *pair) for pair in zip(table.links, table.parents, strict=True))

    def children(self, name: str) -> list[tuple[LinkedTable, Link, np.ndarray]]:
        """Return the entries of `links` that refer to a table."""
        return [entry for entry in self.links() if entry[1].table == name]

    def is_many_to_many(self, table: LinkedTable) -> bool:
        """Whether a table has just two foreign keys, which are filled, and none refers to it."""
        is_filled = len(table.parents) == 2 and all((one >= 0).all() for one in table.parents)
        return is_filled and not self.children(table.name)

    def with_tables(self, *changed: LinkedTable) -> "Database":
        """Return the database with these tables added or replaced."""
        return replace(self, tables=self.tables | {table.name: table for table in changed})

    def sizes(self) -> dict[str, int]:
        """Count the tables and their rows, leaving out the implied ones."""
        written = [table for table in self.tables.values() if not table.is_implied]
        return {"tables": len(written), "rows": sum(map(len, written))}


def key_texts(cells: pd.DataFrame, columns: Sequence[str]) -> pd.Series:
    """Return each row's key as one text, which is empty if a part is missing. 7.0 equals 7."""
    parts = [cells[name].astype(str).str.removesuffix(".0") for name in columns]
    joined = parts[0].str.cat(parts[1:], sep="\x1f") if parts[1:] else parts[0]
    return joined.where(np.all([part != "" for part in parts], axis=0), "")


def repeats(cells: pd.DataFrame, columns: Sequence[str]) -> bool:
    """Whether two rows are filled and equal in these columns."""
    texts = key_texts(cells, columns)
    return not texts[texts != ""].is_unique


def with_parents(database: Database) -> Database:
    """Check the keys, add the implied tables, and find each row's parents.

    Raises:
        InputError: A primary key is missing or repeats, or a foreign key has no row to refer to.
    """
    database = database.with_tables(
        *(_with_needed_links(t, database) for t in database.tables.values())
    )
    for table in database.tables.values():
        _check_key(table)
    implied: dict[str, list[pd.Series]] = {}
    for table in database.tables.values():
        for link in (link for link in table.links if link.table not in database.tables):
            implied.setdefault(link.table, []).append(table.cells[link.columns[0]])
    for name, columns in implied.items():
        cells = pd.concat(columns).drop_duplicates()
        cells = cells[cells != ""].reset_index(drop=True).to_frame(name)
        database = database.with_tables(LinkedTable(name, cells, (name,), is_implied=True))
    return database.with_tables(*(_resolved(table, database) for table in database.tables.values()))


def _with_needed_links(table: LinkedTable, database: Database) -> LinkedTable:
    """Drop each link that a longer one implies, as `(tenant, user)` implies `tenant`."""
    implied = set()
    for link in (one for one in table.links if one.columns[1:] and one.table in database.tables):
        parent = database.tables[link.table]
        ours = dict(zip(link.targets or parent.key, link.columns, strict=False))
        if parent is not table and (key_texts(table.cells, link.columns) != "").all():
            implied |= {(tuple(map(ours.get, one.columns)), one.table) for one in parent.links}
    return replace(table, links=tuple(one for one in table.links if one[:2] not in implied))


def _check_key(table: LinkedTable) -> None:
    if table.key:
        texts, name = key_texts(table.cells, table.key), ", ".join(table.key)
        for row in np.flatnonzero(texts == "")[:1]:
            raise table.error(row, f"the key {name} is missing. Fill it in, or delete the row.")
        for row in np.flatnonzero(texts.duplicated())[:1]:
            raise table.error(
                row,
                f"the key {name} repeats the value {_shown(texts[row])}. Keep one such row, or "
                "name the table's key with --schema.",
            )
    if len(set(table.linked)) < len(table.linked):
        raise InputError(
            f"In the table {table.name!r}, a column is part of two foreign keys. Give a --schema "
            "with only one of them."
        )


def _resolved(table: LinkedTable, database: Database) -> LinkedTable:
    links, parents = [], []
    for link in table.links:
        parent = database.tables[link.table]
        link = link._replace(targets=link.targets or parent.key)
        if len(link.targets) != len(link.columns):
            raise InputError(
                f"{link.label} of the table {table.name!r} refers to {parent.name!r}, which has no "
                "matching key. Name both keys with --schema."
            )
        texts, known = key_texts(table.cells, link.columns), key_texts(parent.cells, link.targets)
        rows = _rows_of(texts, known)
        rows[rows < 0] = _rows_of(texts[rows < 0].str.casefold(), known.str.casefold())
        for row in np.flatnonzero((rows < 0) & (texts != ""))[:1]:
            raise table.error(
                row,
                f"{link.label} is {_shown(texts[row])}, and the table {parent.name!r} has no such "
                "row. Add that row, or correct this one. If the column is no foreign key, give the "
                "table's `links` without it in a --schema.",
            )
        links.append(link)
        parents.append(rows.astype(np.int64))
    return replace(table, links=tuple(links), parents=tuple(parents))


def _rows_of(texts: pd.Series, known: pd.Series) -> np.ndarray:
    """Return the row of `known` that alone has each text, or -1."""
    known = known[(known != "") & ~known.duplicated(keep=False)]
    return np.append(known.index, -1)[pd.Index(known).get_indexer(texts)]


def _shown(text: str) -> str:
    return ", ".join(map(repr, text.split("\x1f")))
