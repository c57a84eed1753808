"""The knowledge-graph type."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from graphopt.graph_data.graph import Graph

COLUMNS = ["head", "relation", "tail"]


@dataclass(frozen=True)
class NamedTriples:
    """Rows of (head, relation, tail) in the user's names."""

    names: np.ndarray
    error: Callable[[int, str], Exception]
    """Builds an error from a row index and a message, adding the file and line."""


@dataclass(frozen=True, eq=False)
class KnowledgeGraph:
    """Distinct (head, relation, tail) rows of indices. Its methods mirror those of `Graph`."""

    entities: np.ndarray
    """The user's name for each entity, as objects."""
    relations: np.ndarray
    train: np.ndarray
    valid: np.ndarray
    """Validation triples, hidden from the embedding so that its scores can be weighted fairly."""
    dropped: dict[str, int] = field(default_factory=dict)
    """Counts of what was dropped from the input, by description."""

    @cached_property
    def known(self) -> np.ndarray:
        """The training and validation triples together."""
        return np.concatenate([self.train, self.valid])

    @property
    def n(self) -> int:
        """The number of entities."""
        return len(self.entities)

    @property
    def m(self) -> int:
        """The number of known triples."""
        return len(self.known)

    def sizes(self) -> dict[str, int]:
        """Return the numbers of entities, relations and triples."""
        return {"entities": self.n, "relations": len(self.relations), "triples": self.m}

    def with_edges(self, triples: np.ndarray) -> "KnowledgeGraph":
        """Return the same entities and relations, with `triples` as the only triples."""
        return replace(self, train=np.unique(triples, axis=0), valid=triples[:0], dropped={})

    def numbers(self, names: np.ndarray) -> np.ndarray:
        """Convert rows of (head, relation, tail) `names` to indices. An unknown name gives -1."""
        entities, relations = self._lookups
        columns = zip((entities, relations, entities), names.T, strict=True)
        return np.stack([lookup.find(column) for lookup, column in columns], axis=1)

    def names(self) -> dict[str, np.ndarray]:
        """Return the user's names for the entities and for the relations."""
        return {"entities": self.entities, "relations": self.relations}

    def frame(self, triples: np.ndarray | None = None) -> pd.DataFrame:
        """Return the known triples, or the given ones, as a data frame in the user's names."""
        heads, relations, tails = (self.known if triples is None else triples).T
        names = (self.entities[heads], self.relations[relations], self.entities[tails])
        return pd.DataFrame(dict(zip(COLUMNS, names, strict=True)), dtype=object)

    @cached_property
    def _lookups(self) -> list[Graph]:
        return [Graph(ids, np.empty((0, 2), np.int64)) for ids in (self.entities, self.relations)]


def are_loops(triples: np.ndarray) -> np.ndarray:
    """Return a mask of the `triples` whose head is also their tail."""
    return triples[:, 0] == triples[:, 2]


def without_loops(triples: np.ndarray) -> np.ndarray:
    """Return `triples` without self-loops, which generation and path features do not use."""
    return triples[~are_loops(triples)]


def among(triples: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Return a mask of the rows of `triples` that are also rows of `others`."""
    both = np.concatenate([triples, others]) + 1  # -1 stands for an unknown name
    keys = np.ravel_multi_index(tuple(both.T), both.max(axis=0, initial=0) + 1)
    return np.isin(keys[: len(triples)], keys[len(triples) :])
