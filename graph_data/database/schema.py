"""Take the keys of tables from a schema file, or infer them, and print them in that file's form."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import pandas as pd
import yaml

from graphopt.common.errors import InputError
from graphopt.graph_data.attributes import MAX_CATEGORY_CODES
from graphopt.graph_data.database.tables import Database, Link, LinkedTable, key_texts
from graphopt.graph_data.io.numeric_columns import ID_NAME
from graphopt.graph_data.io.table_layouts import MEASURES
from graphopt.graph_data.io.text_rows import column_key

OWN_TABLE = re.compile(r"(parent|manager|reportsto|boss|supervisor|replyto)(id)?$")
"""A column with such a name refers to its own table, if its values allow that."""
CODE = re.compile(r"(id|key|code|no|number|sku|isbn)$", re.IGNORECASE)
FORM = "Give each table its `key`, and under `links` lines of `COLUMN: TABLE`."


def schema_text(database: Database) -> str:
    """Return the keys as the text of a schema file."""
    schema: dict[str, Any] = {}
    for table in (table for table in database.tables.values() if not table.is_implied):
        entry = {
            "key": table.key[0] if len(table.key) == 1 else [*table.key],
            "links": {link.label: link.table for link in table.links},
            "lookup": table.lookup,
        }
        schema[table.name] = {name: value for name, value in entry.items() if value}
    return yaml.safe_dump(schema, sort_keys=False, allow_unicode=True)


def with_schema(
    database: Database, schema: Mapping[Any, Any], source: str
) -> tuple[Database, set[str]]:
    """Replace the keys of the tables that `schema` lists. `source` names it in errors.

    Returns:
        The database, and the tables whose links the schema settles.
    """
    settled = set()
    if [*schema] == ["tables"] and "tables" not in database.tables:
        schema = schema["tables"]
    for name, entry in schema.items():
        table = database.tables[_named(name, database.tables, f"{source}: there is no table")]
        entry, lacks = entry or {}, f"{source}: the table {table.name!r} has no column"
        if not isinstance(entry, dict) or entry.keys() - {"key", "links", "lookup"}:
            raise InputError(f"{source}: the entry of {name!r} cannot be read. {FORM}")
        given, links = entry.get("links") or {}, []
        try:
            given = given if isinstance(given, dict) else {e["column"]: e["table"] for e in given}
        except (KeyError, TypeError):
            raise InputError(f"{source}: the links of {name!r} cannot be read. {FORM}") from None
        for label, parent in given.items():
            columns = _columns(label, table, lacks)
            if column_key(parent) != column_key(label):  # Or else it may name an implied table.
                parent = _named(parent, database.tables, f"{source}: there is no table")
            parent = next(
                (n for n in database.tables if column_key(n) == column_key(parent)), parent
            )
            declared = (one for one in table.links if one[:2] == (columns, parent))
            links.append(next(declared, Link(columns, str(parent))))
        key = _columns(entry["key"], table, lacks) if entry.get("key") else table.key
        changed = replace(table, key=key, unique=(*table.constraints,), lookup=entry.get("lookup"))
        database = database.with_tables(
            replace(changed, links=tuple(links)) if "links" in entry else changed
        )
        settled |= {table.name} if "links" in entry else set()
    return database, settled


def _named(name: Any, names: Iterable[str], problem: str) -> str:
    names = [*names]
    found = [one for one in names if one == str(name)] or [
        one
        for one in names
        if column_key(one) in (column_key(name), column_key(str(name).split(".")[0]))
    ]
    if len(found) != 1:
        raise InputError(f"{problem} {name!r}. Choose from: {', '.join(names)}.")
    return found[0]


def _columns(given: Any, table: LinkedTable, problem: str) -> tuple[str, ...]:
    if not isinstance(given, list):
        given = [given] if given in table.cells.columns else str(given).split(",")
    return tuple(_named(name, table.cells, problem) for name in given)


def with_inferred_keys(database: Database, settled: set[str], only_sure: bool) -> Database:
    """Infer the keys that are not given, from the names of columns and then their values.

    Args:
        database: The tables, with any keys that are given.
        settled: The tables that get no further links.
        only_sure: Add only links that are named after a table which has all their values.

    Raises:
        InputError: A column could refer to several tables.
    """
    tables = [
        one if only_sure else replace(one, key=one.key or _key_of(one))
        for one in database.tables.values()
    ]
    infer, found = _sure_link_of if only_sure else _link_of, []
    for table in tables:
        free = [] if table.name in settled else [c for c in table.cells if c not in table.linked]
        links = [*table.links, *filter(None, (infer(column, table, tables) for column in free))]
        links += _implied_link(table, links) if free and not only_sure else []
        pair = tuple(link.columns[0] for link in links)
        is_pair = len(pair) == 2 and not (table.key or only_sure) and _is_unique(table, pair)
        found.append(replace(table, links=tuple(links), key=pair if is_pair else table.key))
    is_inferred = any(one.links != database.tables[one.name].links for one in found)
    return replace(database.with_tables(*found), is_inferred=is_inferred)


def _singulars(name: str) -> set[str]:
    word = column_key(name.split(".")[-1])
    forms = {word, word.removesuffix("s"), word.removesuffix("es"), re.sub("ies$", "y", word)}
    return forms | ({"person"} if word == "people" else set())


def _names_for(table: str) -> set[str]:
    return {word + end for word in _singulars(table) for end in ("", "id", "key", "code", "no")}


def _is_unique(table: LinkedTable, columns: Iterable[str]) -> bool:
    texts = key_texts(table.cells, [*columns])
    return bool(texts.is_unique and (texts != "").all())


def _key_of(table: LinkedTable) -> tuple[str, ...]:
    """Return the column that is named as the table's id, or else a first one of unique codes."""
    own, first = _names_for(table.name) | {"id"}, table.cells.columns[0]
    named = [name for name in table.cells if column_key(name) in own]
    named = [name for name in named if column_key(name).endswith("id") or name == first]
    if named:
        return (named[0],)
    numbers = pd.to_numeric(table.cells[first], errors="coerce")
    is_serial = CODE.search(first) or numbers.max() - numbers.min() < 2 * len(table)
    is_code = numbers.isna().any() or (is_serial and (numbers % 1 == 0).all())
    return (first,) if is_code and _is_unique(table, [first]) else ()


def _sure_link_of(column: str, table: LinkedTable, tables: list[LinkedTable]) -> Link | None:
    for parent in tables:
        is_named = column_key(column) in {f"{word}id" for word in _singulars(parent.name)}
        if is_named and parent is not table and len(parent.key) == 1:
            values = set(key_texts(table.cells, [column])) - {""}
            return Link((column,), parent.name) if set() < values <= _keys(parent) else None
    return None


def _link_of(column: str, table: LinkedTable, tables: list[LinkedTable]) -> Link | None:
    word, values = column_key(column), set(key_texts(table.cells, [column])) - {""}
    parents = [one for one in tables if len(one.key) == 1 and (one, one.key) != (table, (column,))]
    found = [one for one in parents if word in _names_for(one.name)]
    if (column,) != table.key:
        found = found or [
            one
            for one in parents
            if any(word.endswith(f"{s}id") for s in _singulars(one.name)) and values & _keys(one)
        ]
    if found and not (ID_NAME.search(column) or word.endswith("id")):  # As `country` may be a name.
        found = [one for one in found if 2 * len(values & _keys(one)) > len(values)]
    if not found and values and (column,) != table.key:
        holders = [one for one in parents if values <= _keys(one)]
        are_numbers = all(map(str.isdecimal, values))
        # Numbers that count from the start, such as stages or a sort order, fit any table's ids.
        are_codes = are_numbers and max(map(int, values)) <= len(values)
        named = [one for one in holders if word.endswith((*_singulars(one.name),))]
        if OWN_TABLE.match(word) and table in holders:
            found = [table]
        elif named and not (are_codes or word.endswith("s")) and len(values) > MAX_CATEGORY_CODES:
            found = named
        elif ID_NAME.search(column) or not are_numbers:
            found = [one for one in holders if column_key(one.key[0]) == word != "id"] or [
                one for one in holders if not (are_codes and 2 * len(values) < len(one))
            ]
            is_inherited = [one for one in found if _refers_on(one, tables)]
            found = [one for one in found if one not in is_inherited] or found
    if len(found) > 1:
        row = int((table.cells[column] != "").argmax())
        raise table.error(
            row,
            f"{column} could refer to {' or '.join(repr(one.name) for one in found)}, since each "
            "has its values. Say which with --schema, or rename the column to TABLE_id. "
            "If it is no link, give the table's `links` there without it.",
        )
    return Link((column,), found[0].name) if found else None


def _keys(table: LinkedTable) -> set[str]:
    return set(key_texts(table.cells, table.key))


def _refers_on(table: LinkedTable, tables: list[LinkedTable]) -> bool:
    """Whether a table's key is itself a foreign key, as in a one-to-one table."""
    return any(column_key(table.key[0]) in _names_for(t.name) for t in tables if t is not table)


def _implied_link(table: LinkedTable, links: list[Link]) -> list[Link]:
    """In a table of pairs, take a column of many recurring ids as the key of an absent table."""
    others = [name for name in table.cells if name not in {link.columns[0] for link in links}]
    if table.key or len(links) != 1 or len(others) != 1 or column_key(others[0]) in MEASURES:
        return []
    counts = table.cells[others[0]].value_counts()
    is_number = pd.to_numeric(counts.index, errors="coerce").notna().all()
    is_named = column_key(others[0]).removesuffix("id") in column_key(table.name)
    is_id = ID_NAME.search(others[0]) or is_named or not is_number
    has_many = MAX_CATEGORY_CODES < len(counts) <= len(table) / 2
    return [Link((others[0],), others[0])] if is_id and has_many else []
