"""The knowledge-graph type, and reading one."""

import os
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from graph_data.errors import InputError
from graph_data.folders import find_file
from graph_data.graph import Graph, id_array
from graph_data.tables import Table
from graph_data.triple_tables import (
    COLUMNS,
    SAMPLE_ROWS,
    as_table,
    check_first_row,
    is_triple_table,
    triple_cells,
)


@dataclass(frozen=True, eq=False)
class KnowledgeGraph:
    """Distinct (head, relation, tail) rows of numbers, without self-loops."""

    entities: np.ndarray
    """The user's name for each entity, as objects."""
    relations: np.ndarray
    train: np.ndarray
    valid: np.ndarray
    """Known triples that the embedding does not see, so that its scores can be weighed."""
    dropped: dict[str, int] = field(default_factory=dict)
    """What the input held that this graph does not, and how many of each."""

    @cached_property
    def known(self) -> np.ndarray:
        return np.concatenate([self.train, self.valid])

    def numbers(self, names: np.ndarray) -> np.ndarray:
        """Number rows of (head, relation, tail) names. An unknown name gives -1."""
        entities, relations = self._lookups
        columns = zip((entities, relations, entities), names.T, strict=True)
        return np.stack([lookup.find(column) for lookup, column in columns], axis=1)

    def names(self) -> dict[str, np.ndarray]:
        """The user's names, by what they name."""
        return {"entities": self.entities, "relations": self.relations}

    def frame(self, triples: np.ndarray) -> pd.DataFrame:
        """Triples in the user's names."""
        heads, relations, tails = triples.T
        names = (self.entities[heads], self.relations[relations], self.entities[tails])
        return pd.DataFrame(dict(zip(COLUMNS, names, strict=True)), dtype=object)

    @cached_property
    def _lookups(self) -> list[Graph]:
        return [Graph(ids, np.empty((0, 2), np.int64)) for ids in (self.entities, self.relations)]


def holds_triples(data: Any, expected: bool = False) -> bool:
    """Whether data is a knowledge graph, and not a plain one. See `is_triple_table`."""
    if isinstance(data, KnowledgeGraph):
        return True
    if is_folder(data):
        train = None if find_file(Path(data), "edges") else folder_table(data, "train", SAMPLE_ROWS)
        return train is not None and is_triple_table(train, expected=True)
    table = as_table(data, SAMPLE_ROWS)
    return table is not None and is_triple_table(table, expected)


def is_folder(data: Any) -> bool:
    return isinstance(data, str | os.PathLike) and Path(data).is_dir()


def folder_table(data: Any, name: str, rows: int | None = None) -> Table | None:
    """The table called `name`, if data is a folder that has one."""
    path = find_file(Path(data), name) if is_folder(data) else None
    return None if path is None else as_table(path, rows)


def triple_table(data: Any) -> Table:
    """The table of triples in a file or object, or in a folder's `train.tsv`."""
    table = folder_table(data, "train") if is_folder(data) else as_table(data)
    if table is None:
        what = data if is_folder(data) else f"A {type(data).__name__}"
        raise InputError(
            f"{what} holds no triples. Give a table of head, relation and tail, "
            "or a folder with train.tsv."
        )
    return table


def as_knowledge_graph(data: Any) -> KnowledgeGraph:
    """Read a table of triples, or a folder's `train.tsv` and `valid.tsv`, but never `test.tsv`."""
    if isinstance(data, KnowledgeGraph):
        return data
    train, valid = triple_table(data), folder_table(data, "valid")
    parts = [triple_cells(table) for table in (train, valid) if table is not None]
    check_first_row(train)
    names = np.concatenate(parts)
    ends, entities = pd.factorize(names[:, ::2].ravel())
    is_loop = ends[::2] == ends[1::2]
    is_train = (np.arange(len(names)) < len(parts[0]))[~is_loop]
    if not is_train.any():
        raise train.error(0, "every triple joins an entity to itself, so nothing can be learned.")
    kinds, relations = pd.factorize(names[~is_loop, 1])
    triples = np.stack([ends[::2][~is_loop], kinds, ends[1::2][~is_loop]], axis=1)
    is_repeat = pd.DataFrame(triples).duplicated().to_numpy()
    dropped = {
        "self-loops": int(is_loop.sum()),
        "repeated triples": int(is_repeat.sum()),
        "other columns, such as weights": train.cells.shape[1] - 3,
    }
    return KnowledgeGraph(
        id_array(entities),
        id_array(relations),
        triples[is_train & ~is_repeat],
        triples[~is_train & ~is_repeat],
        {what: count for what, count in dropped.items() if count},
    )


def among(triples: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Which rows of `triples` are also rows of `others`."""
    both = np.concatenate([triples, others]) + 1  # -1 stands for an unknown name
    keys = np.ravel_multi_index(tuple(both.T), both.max(axis=0, initial=0) + 1)
    return np.isin(keys[: len(triples)], keys[len(triples) :])
