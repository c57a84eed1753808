"""Decide which tables are small lists of choices, such as genres, and so keep their size."""

import re
from collections.abc import Iterable
from dataclasses import replace

from graphopt.common.errors import InputError
from graphopt.envs.annotation.identifiers import names_people, words_of
from graphopt.envs.database.made_up import IMPERSONAL, kind_of
from graphopt.graph_data.database.tables import Database, LinkedTable

MOST_ROWS, MOST_COLUMNS, FEWEST_CHILDREN = 30, 3, 10
"""A lookup table's most rows and further columns, and the fewest rows that refer to each row."""
MOST_CHOICES = 1000
"""A table that is named as a list of choices may have this many rows instead."""
CHOICES = re.compile(
    r"(genre|type|kind|categor(y|ie)|class|status|state|stage|level|tier|grade|priorit(y|ie)|role"
    r"|reason|method|channel|format|unit|size|colou?r|language|currenc(y|ie)|countr(y|ie)|region"
    r"|continent|department|tag|plan)(e?s)?"
)
LABELS = {"id", "name", "title", "label", "code", "value", "symbol"}


def with_lookups(database: Database) -> Database:
    """Set every table's `lookup`. Raise InputError if one that must be cannot be."""
    tables = database.tables
    fixed = {name for name, one in tables.items() if _is_lookup(one, database)}
    for _ in tables:  # A table cannot grow if its rows are distinct choices from fixed ones.
        fixed |= {name for name, one in tables.items() if _limiting_parents(one, fixed)}
    if len(fixed) == len(tables):  # Nothing would be left to scale.
        fixed = {name for name, one in tables.items() if one.lookup}
    for _ in tables:  # The children of a growing table grow too, as do parents that would limit it.
        fixed -= {child.name for child, link, _ in database.links() if link.table not in fixed}
        fixed -= {
            p for name in tables.keys() - fixed for p in _limiting_parents(tables[name], fixed)
        }
    for table in (one for one in tables.values() if one.lookup and one.name not in fixed):
        raise InputError(
            f"The table {table.name!r} cannot be a lookup table, since it refers to one that "
            "grows, or limits its rows. Correct the schema."
        )
    return database.with_tables(
        *(replace(one, lookup=one.name in fixed) for one in tables.values())
    )


def label_columns(table: LinkedTable) -> list[str]:
    """Return the columns that samples keep: the key and labels, in a table of mere choices."""
    return _labels(table) if table.lookup and _lists_choices(table) else []


def _labels(table: LinkedTable) -> list[str]:
    words = LABELS | {*words_of(table.name), *(w.removesuffix("s") for w in words_of(table.name))}
    labels = [name for name in table.cells if set() < {*words_of(name)} <= words]
    return [c for c in table.cells if c in (*table.key, *labels) and c not in table.linked]


def _lists_choices(table: LinkedTable) -> bool:
    is_named = any(map(CHOICES.fullmatch, words_of(table.name)[-1:]))
    return is_named and not _are_personal(table, _labels(table))


def _limiting_parents(table: LinkedTable, fixed: set[str]) -> set[str]:
    chosen = {c: link.table for link in table.links if link.table in fixed for c in link.columns}
    return {chosen[c] for columns in table.constraints if {*columns} <= {*chosen} for c in columns}


def _are_personal(table: LinkedTable, columns: Iterable[str]) -> bool:
    """Whether the text of any of these columns suggests that the rows are people or places."""
    texts = (
        (name, cells[cells != ""])
        for name, cells in table.cells[[*columns]].items()
        if any(isinstance(cell, str) and any(map(str.isalpha, cell)) for cell in cells)
    )
    return any(kind_of("", name, cells) not in (*IMPERSONAL, "city") for name, cells in texts)


def _is_lookup(table: LinkedTable, database: Database) -> bool:
    if table.lookup is not None:
        return table.lookup
    children = sum(len(child) for child, *_ in database.children(table.name) if child is not table)
    further = {*table.cells} - {*table.key, *table.linked}
    if _lists_choices(table):
        return 0 < len(table) <= min(MOST_CHOICES, children)
    is_small = 0 < len(table) <= min(MOST_ROWS, children / FEWEST_CHILDREN)
    is_personal = names_people(table.name) or _are_personal(table, {*table.cells} - {*table.linked})
    return is_small and len(further) <= MOST_COLUMNS and not is_personal
