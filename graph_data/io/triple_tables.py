"""Detect tables of triples, and find their head, relation and tail columns."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from graphopt.common.errors import InputError
from graphopt.graph_data.graph import id_array
from graphopt.graph_data.io.edge_ids import check_first_row
from graphopt.graph_data.io.table_layouts import (
    COLUMN_NAMES,
    HEADS,
    MEASURE,
    MEASURES,
    QUANTITY,
    RELATIONS,
    SAMPLE_ROWS,
    SOURCES,
    TAILS,
    TARGETS,
    jaccard_similarity,
    mostly_match,
    tidy_table,
)
from graphopt.graph_data.io.tables import Table, read_table
from graphopt.graph_data.triples import COLUMNS, KnowledgeGraph, NamedTriples

REMEDY = (
    "Add the header head,relation,tail for triples or source,target,weight for edges, "
    "or name the columns with --columns."
)


def triple_table(data: Any) -> Table:
    """Read test triples or queries from `data`, a file or an object, as a table."""
    source = data if isinstance(data, str | os.PathLike) else as_frame(data)
    if source is None:
        raise InputError(
            f"A {type(data).__name__} holds no triples. Give a table of head, relation and tail."
        )
    table = tidy_table(read_table(source, COLUMN_NAMES), is_graph_file=False)
    return replace(table, path=Path("the table")) if isinstance(data, list) else table


def named_triples(data: Any) -> NamedTriples:
    """Read test triples from `data`, a file or an object, in the user's names."""
    table = triple_table(data)
    return NamedTriples(triple_cells(table), table.error)


def as_frame(data: Any) -> pd.DataFrame | None:
    """Convert a frame, a list of triples or a graph with typed edges to a frame, or return None."""
    if isinstance(data, pd.DataFrame | pd.Series):
        return data if isinstance(data, pd.DataFrame) else data.to_frame()
    if isinstance(data, nx.Graph):
        rows = [(head, name, tail) for head, tail, name in data.edges(data="relation")]
        typed = any(name is not None for _, name, _ in rows)
        return pd.DataFrame(rows, columns=COLUMNS, dtype=object) if typed else None
    if getattr(data, "edge_type", None) is not None:
        heads, tails = data.edge_index.tolist()
        return pd.DataFrame({"head": heads, "relation": data.edge_type.tolist(), "tail": tails})
    if isinstance(data, list) and all(isinstance(r, tuple | list) and len(r) == 3 for r in data):
        return pd.DataFrame(data, pd.RangeIndex(1, len(data) + 1), dtype=object)
    return None


def is_triple_table(table: Table, expected: bool = False) -> bool:
    """Return whether a table holds triples rather than edges, by its header or else its values.

    Three integer columns that look like triples are ambiguous, and an error unless `expected`.
    """
    if table.width < 3 or table.chosen:
        return len(table.chosen) == 3
    if table.find(*RELATIONS) is not None or None not in (table.find(*HEADS), table.find(*TAILS)):
        return _named_columns(table) is not None
    first, second, third = table.cells[:SAMPLE_ROWS, :3].T
    is_quantity = [mostly_match(column, QUANTITY) for column in (first, second, third)]
    is_dated = is_quantity[0] != is_quantity[2] or is_quantity[1]
    is_named = None not in (table.find(*SOURCES), table.find(*TARGETS))
    if is_named or table.find("graph", *MEASURES) in (0, 1, 2) or is_dated:
        return False
    as_triples, as_edges = jaccard_similarity(first, third), jaccard_similarity(first, second)
    if not mostly_match(third, f"{MEASURE}|"):
        # The similarities are equal for (user, item, event type), whose columns share no values.
        has_few = as_triples == as_edges and len(set(second)) <= 3 * len(set(third))
        is_likely = as_triples > as_edges or has_few
        may_be_weights = mostly_match(second, r"\d+") and not mostly_match(first, r"\d+")
        if is_likely and not expected and may_be_weights:
            raise table.error(0, f"the second column may hold relations or weights. {REMEDY}")
        return is_likely
    numbered = mostly_match(first, r"\d+") and mostly_match(third, r"\d+")
    if not numbered or as_triples <= as_edges or len(set(second)) > len(set(third)):
        return False
    if expected or not mostly_match(second, r"\d+"):
        return True
    if 2 * len(set(second)) > len(set(third)):
        return False
    raise table.error(0, f"these numbers may be triples, or edges with weights. {REMEDY}")


def triple_cells(table: Table) -> np.ndarray:
    """Return the (head, relation, tail) names in each row of `table`, shape (rows, 3)."""
    if table.width < 3:
        raise table.error(0, "a triple needs three columns: head, relation and tail.")
    columns = table.chosen or _named_columns(table) or (0, 1, 2)
    return np.stack([table.filled(*column) for column in zip(columns, COLUMNS, strict=True)], 1)


def knowledge_graph(train: Table, valid: Table | None = None) -> KnowledgeGraph:
    """Build a knowledge graph from tables of training and validation triples."""
    parts = [triple_cells(table) for table in (train, valid) if table is not None]
    first, rest = parts[0][0], parts[0][1:]
    if train.header is None and 3 * len(set(rest[:, 1])) <= len(rest):
        check_first_row(train, first, rest, "a triple", "head,relation,tail")
    names = np.concatenate(parts)
    ends, entities = pd.factorize(names[:, ::2].ravel())
    is_train, is_loop = np.arange(len(names)) < len(parts[0]), ends[::2] == ends[1::2]
    if is_loop[is_train].all():
        raise train.error(
            0,
            "every triple joins an entity to itself, so there is nothing to learn. Check that "
            "the columns are head, relation and tail.",
        )
    # Relations that only have self-loops are numbered last.
    relations = pd.unique(np.concatenate([names[~is_loop, 1], names[is_loop, 1]]))
    kinds = pd.Index(relations, dtype=object, tupleize_cols=False).get_indexer(names[:, 1])
    triples = np.stack([ends[::2], kinds, ends[1::2]], axis=1)
    is_repeat = pd.DataFrame(triples).duplicated().to_numpy()
    dropped = train.dropped | {
        "repeated triples": int(is_repeat.sum()),
        "other columns, such as weights": train.width - 3,
    }
    return KnowledgeGraph(
        id_array(entities),
        id_array(relations),
        triples[is_train & ~is_repeat],
        triples[~is_train & ~is_repeat],
        {what: count for what, count in dropped.items() if count},
    )


def _named_columns(table: Table) -> tuple[int, ...] | None:
    """Return the head, relation and tail columns. Unnamed ones take the first free columns."""
    named = [table.find(*names) for names in (HEADS + SOURCES, RELATIONS, TAILS + TARGETS)]
    spare = (column for column in range(table.width) if column not in named)
    if named[1] is None:
        named[1] = next(spare)
        if None in named or mostly_match(table.cells[:, named[1]], MEASURE):
            return None
    return tuple(next(spare) if column is None else column for column in named)
