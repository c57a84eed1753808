"""Recognise what export tools add to a table: count lines, row numbers and their own headers."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from graphopt.graph_data.dates import DATE
from graphopt.graph_data.io.tables import ROW_NUMBERS, Table
from graphopt.graph_data.numbers import NUMBER

SOURCES = ("source", "src", "from", "node1", "id1", "vertex1", "fromnodeid", "sourceid")
TARGETS = ("target", "dst", "to", "node2", "id2", "vertex2", "tonodeid", "targetid", "destination")
HEADS = ("head", "subject", "headid", "headentity")
RELATIONS = ("relation", "predicate", "rel", "relationship", "relationid", "relationtype")
TAILS = ("tail", "object", "tailid", "tailentity")
USERS = ("user", "userid", "customer", "customerid", "buyer")
ITEMS = ("item", "itemid", "product", "productid", "movie", "movieid")
MEASURES = ("weight", "time", "timestamp", "date", "year", "score", "rating", "count", "value")
COLUMN_NAMES = SOURCES + TARGETS + HEADS + RELATIONS + TAILS

MEASURE = rf"{DATE}|[-+]?[$€£]?\s?[.,]?\d[\d\s.,:/'+\-TZ]*(E[-+]?\d+|[%€]|[AP]M|UTC)?"
"""Matches numbers in any national format, dates and times of day."""
QUANTITY = rf"{DATE}|\d{{4}}-\d\d|1\d{{9}}(\d{{3}})*|[-$€£]?\d+[.,]\d\d?"
"""Matches values that are rarely ids: dates, Unix times and amounts."""
SAMPLE_ROWS = 5000
FEWEST_ROWS = 10
"""A shorter table is too small to infer a layout from its values, so only its header is used."""
INDEX_NAMES = ("", "Unnamed: 0", "__index_level_0__")
NEO4J_ENDS = (("_start", "_end", "_type"), (":START_ID", ":END_ID", ":TYPE"))
HEADER_HINT = "Name the columns in a header, as source and target or as head, relation and tail"


def tidy_table(table: Table, is_graph_file: bool = True) -> Table:
    """Find the table's header, and remove its count line and row numbers.

    Turn `is_graph_file` off for a list of pairs or queries. Such a list has no count line, and
    ambiguous columns in it are not an error.
    """
    if is_graph_file:
        counted = len(table.cells)
        has_bare_count = table.width == 3 and not table.cells[0, 1]
        table = without_counts(_neo4j_edges(table))
        if has_bare_count and len(table.cells) < counted and are_numbers(table.cells[0]).all():
            raise table.error(
                0,
                "the file has a count line and then three numbers in each row. If they are head, "
                "tail and relation, as OpenKE writes them, add --columns 1,3,2. If they are "
                "edges with weights, add --columns 1,2.",
            )
    table = with_header(table)
    if table.width < 3 or named_ends(table):
        is_index = table.width > 2 and (table.header or "?")[0] in INDEX_NAMES
    else:
        is_index = _starts_with_index(table) or _starts_with_record_ids(table, is_graph_file)
    if is_index and (is_filled := (table.cells[:, 1:] != "").any(axis=1)).any():
        table = (
            table.rows(is_filled).columns([*range(1, table.width)]).with_dropped({ROW_NUMBERS: 1})
        )
    return table


def named_ends(table: Table) -> list[int]:
    """Return the source and target columns if the user or the header names both, or else []."""
    for names in ((SOURCES, TARGETS), (HEADS, TAILS), (USERS, ITEMS)):
        found = [column for one in names if (column := table.find(*one)) is not None]
        if table.chosen or len(found) == 2:
            return [*table.chosen] or found
    return []


def mostly_match(cells: np.ndarray, pattern: str) -> bool:
    """Return whether 90% of the cells match, ignoring the first, which may be a header."""
    sample = cells[int(len(cells) > 1) : SAMPLE_ROWS]
    return bool(np.mean([re.fullmatch(pattern, str(cell)) is not None for cell in sample]) >= 0.9)


def are_numbers(cells: np.ndarray) -> np.ndarray:
    """Return a mask of the cells that are plain numbers."""
    return np.array([NUMBER.fullmatch(str(cell)) is not None for cell in cells], bool)


def jaccard_similarity(left: np.ndarray, right: np.ndarray) -> float:
    """Return the Jaccard similarity of two columns' sets of values."""
    return len(set(left) & set(right)) / len(set(left) | set(right))


def with_header(table: Table) -> Table:
    """Use a first row of unknown names as the header, if the rows below show that it is one."""
    first, rest = table.cells[0], table.cells[1:]
    if table.header is not None or not len(rest) or table.width < 2 or not all(first[:2]):
        return table
    if list(first) == [*map(str, range(table.width))]:
        is_header = not are_numbers(rest[:SAMPLE_ROWS, :2].ravel()).any()
    else:
        named = (c for c, name in enumerate(first) if name and not re.fullmatch(MEASURE, name))
        is_header = (
            not are_numbers(first[:2]).any()
            and any(mostly_match(table.cells[:, column], MEASURE) for column in named)
            and not any((rest[:, :3] == name).any() for name in first[:2])
        )
    return table.first_row_as_header() if is_header else table


def without_counts(table: Table) -> Table:
    """Drop a first line that counts the edges, the nodes, or both."""
    first, rest = [cell for cell in table.cells[0] if cell], table.cells[1:]
    if table.header or len(rest) < FEWEST_ROWS or not all(map(str.isdecimal, first)):
        return table
    counts, rows = set(map(int, first)), len(rest)
    edge_counts = counts & {rows, rows / 2, 2 * rows}
    if len(first) > 1 and (not edge_counts or len(counts) > 2):
        return table
    ids = set(rest[:, :2].ravel())
    largest = max((int(name) for name in ids if name.isdecimal()), default=0)
    node_counts = {len(ids), largest, largest + 1}
    others = counts - {max(edge_counts, default=0)} or counts
    if len(first) == 1:
        is_count = bool(edge_counts or counts & node_counts)
    elif min(others) < len(ids):
        is_count = False
    elif (others <= node_counts and not ids.issuperset(first)) or largest == 0:
        is_count = True
    else:
        raise table.error(
            0,
            f"the line '{' '.join(first)}' may count the nodes and edges, or may be an edge. If "
            "it holds counts, delete it. If it is an edge, add the header source,target above it.",
        )
    if not is_count:
        return table
    filled = np.flatnonzero((rest != "").any(axis=0))
    return (
        table.rows(slice(1, None))
        .columns([*range(filled[-1] + 1)])
        .with_dropped({"count lines": 1})
    )


def _neo4j_edges(table: Table) -> Table:
    """Extract the relationships from a Neo4j export. If they have several types, return triples."""
    names = list(table.header or table.cells[0])
    for start, end, kind in NEO4J_ENDS:
        if start in names and end in names:
            body = table if table.header else table.first_row_as_header()
            ends = [names.index(start), names.index(end)]
            is_edge = (body.cells[:, ends] != "").any(axis=1)
            if not is_edge.any():
                raise table.error(
                    0, "this Neo4j export has only nodes. Export the relationships too."
                )
            body = body.rows(is_edge).with_dropped(
                {"rows that describe nodes": int((~is_edge).sum())}
            )
            if kind in names and len(set(body.cells[:, names.index(kind)])) > 1:
                typed = body.columns([*ends, names.index(kind)])
                return replace(typed, header=["source", "target", "relation"])
            return replace(body.columns(ends), header=["source", "target"])
    return table


def _starts_with_index(table: Table) -> bool:
    """Return whether the first column is an unnamed index, and not ids shared with the second."""
    if not table.header or table.header[0] not in INDEX_NAMES:
        return False
    first, second = table.cells[:SAMPLE_ROWS, :2].T
    return bool(are_numbers(first).all()) or jaccard_similarity(first, second) == 0


def _starts_with_record_ids(table: Table, may_refuse: bool) -> bool:
    """Return whether the first column identifies rows, so that the next two are the edge's ends."""
    sample = table.cells[table.header is None :][:SAMPLE_ROWS]
    first, second, third = sample[:, :3].T
    if len(sample) < FEWEST_ROWS or len(set(first)) < len(first) or len(set(third)) <= 5:
        return False
    is_measure = table.find(*MEASURES) in (0, 1, 2)
    if is_measure or mostly_match(first, QUANTITY) or mostly_match(second, DATE):
        return False
    with_second, with_third = jaccard_similarity(first, second), jaccard_similarity(first, third)
    between = jaccard_similarity(second, third)
    if with_second == with_third == 0 and between >= 0.1:
        return True
    numbers, ends = (pd.to_numeric(pd.Series(c), errors="coerce") for c in (first, third))
    counts_up = numbers.notna().all() and numbers.is_monotonic_increasing
    is_doubtful = between >= 0.2 or (with_second == 0 and with_third < 0.1)
    if may_refuse and counts_up and is_doubtful and not (ends % 1 > 0).any():
        raise table.error(
            0,
            f"the first column may be row numbers instead of node ids. {HEADER_HINT}, or choose "
            "them by number, as in --columns 2,3.",
        )
    return False
