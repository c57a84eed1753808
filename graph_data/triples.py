"""The knowledge-graph type."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from graph_data.graph import Graph, id_array
from graph_data.tables import Table
from graph_data.triple_tables import (
    COLUMNS,
    check_first_row,
    triple_cells,
)


@dataclass(frozen=True, eq=False)
class KnowledgeGraph:
    """Distinct (head, relation, tail) rows of numbers."""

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


def knowledge_graph(train: Table, valid: Table | None = None) -> KnowledgeGraph:
    """Number the names of a table of triples, and of the validation triples that go with it."""
    parts = [triple_cells(table) for table in (train, valid) if table is not None]
    check_first_row(train)
    names = np.concatenate(parts)
    ends, entities = pd.factorize(names[:, ::2].ravel())
    is_train, is_loop = np.arange(len(names)) < len(parts[0]), ends[::2] == ends[1::2]
    if is_loop[is_train].all():
        raise train.error(0, "every triple joins an entity to itself, so nothing can be learned.")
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


def are_loops(triples: np.ndarray) -> np.ndarray:
    return triples[:, 0] == triples[:, 2]


def without_loops(triples: np.ndarray) -> np.ndarray:
    """The triples between two entities, which are what the formation and the paths work on."""
    return triples[~are_loops(triples)]


def among(triples: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Which rows of `triples` are also rows of `others`."""
    both = np.concatenate([triples, others]) + 1  # -1 stands for an unknown name
    keys = np.ravel_multi_index(tuple(both.T), both.max(axis=0, initial=0) + 1)
    return np.isin(keys[: len(triples)], keys[len(triples) :])
