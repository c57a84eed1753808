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
    """Triples as a user gave them."""

    names: np.ndarray
    error: Callable[[int, str], Exception]
    """Makes an error that says where a row came from."""


@dataclass(frozen=True, eq=False)
class KnowledgeGraph:
    """Distinct (head, relation, tail) rows of numbers. It answers to the same calls as `Graph`."""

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

    @property
    def n(self) -> int:
        return len(self.entities)

    @property
    def m(self) -> int:
        return len(self.known)

    def sizes(self) -> dict[str, int]:
        return {"entities": self.n, "relations": len(self.relations), "triples": self.m}

    def with_edges(self, triples: np.ndarray) -> "KnowledgeGraph":
        """The same entities and relations, in other triples."""
        return replace(self, train=np.unique(triples, axis=0), valid=triples[:0], dropped={})

    def numbers(self, names: np.ndarray) -> np.ndarray:
        """Number rows of (head, relation, tail) names. An unknown name gives -1."""
        entities, relations = self._lookups
        columns = zip((entities, relations, entities), names.T, strict=True)
        return np.stack([lookup.find(column) for lookup, column in columns], axis=1)

    def names(self) -> dict[str, np.ndarray]:
        """The user's names, by what they name."""
        return {"entities": self.entities, "relations": self.relations}

    def frame(self, triples: np.ndarray | None = None) -> pd.DataFrame:
        """The known triples, or others, in the user's names."""
        heads, relations, tails = (self.known if triples is None else triples).T
        names = (self.entities[heads], self.relations[relations], self.entities[tails])
        return pd.DataFrame(dict(zip(COLUMNS, names, strict=True)), dtype=object)

    @cached_property
    def _lookups(self) -> list[Graph]:
        return [Graph(ids, np.empty((0, 2), np.int64)) for ids in (self.entities, self.relations)]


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
