"""`complete --graph`: answer queries on a newer or different graph, without refitting."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import logsumexp

from graphopt.common.errors import InputError, notice
from graphopt.envs.triples.paths import Rules
from graphopt.graph_data.io.reading import Input
from graphopt.graph_data.triples import KnowledgeGraph, among
from graphopt.link_models.triples.completer import Answerer, Completer
from graphopt.link_models.triples.embedding import Embedding

SAME_TRIPLES = 0.5
"""Equal names mean the same entities only if this share of the fitted triples among them recurs."""


def in_relations_of(fitted: KnowledgeGraph, source: Input) -> KnowledgeGraph:
    """Return the other graph with the fitted graph's relation numbers, dropping new relations."""
    other = source.graph
    if not isinstance(other, KnowledgeGraph):
        raise InputError(
            f"{source.name} holds no triples. Give a table of head, relation and tail."
        )
    triples = other.known.copy()
    triples[:, 1] = fitted.numbers(other.frame().to_numpy())[:, 1]
    if (is_new := triples[:, 1] < 0).any():
        name = other.relations[other.known[is_new][0, 1]]
        cause = f"a relation that the run has not seen, such as {name!r}"
        if is_new.all():
            raise InputError(
                f"Every triple of {source.name} has {cause}. Check that this is the right run."
            )
        notice(f"Left out {is_new.sum():,} triples of {source.name} that have {cause}.")
    return KnowledgeGraph(other.entities, fitted.relations, triples[~is_new], triples[:0])


def answerer_on(
    other: KnowledgeGraph,
    fitted: KnowledgeGraph,
    completer: Completer,
    inductive: Callable[[], Completer],
) -> Answerer:
    """Return an answerer for the other graph. Entities seen in the fit keep their embeddings."""
    place = fitted.numbers(np.column_stack([other.entities] * 3))[:, 0]
    shared = fitted.known[np.isin(fitted.known[:, ::2], place).all(axis=1)]
    theirs = fitted.numbers(other.frame().to_numpy())
    if not len(shared) or among(shared, theirs).mean() < SAME_TRIPLES:
        place[:] = -1
    vectors = completer.embedding.entities[place] * (place >= 0)[:, None]
    seen = replace(completer, embedding=Embedding(vectors, completer.embedding.relations))
    return seen if place.min() >= 0 else MixedAnswerer(seen, inductive, place >= 0)


@dataclass(frozen=True, eq=False)
class MixedAnswerer:
    """Answer on a graph with new entities.

    The inductive scorer assigns the probabilities. The total that it gives to known entities is
    then redistributed among them by the scorer that has their embeddings.
    """

    seen: Completer
    inductive: Callable[[], Completer]
    is_seen: np.ndarray

    @property
    def rules(self) -> Rules:
        return self.seen.rules

    def answers(
        self, method: str, triples: np.ndarray, anchors: np.ndarray, roles: np.ndarray
    ) -> Iterator[np.ndarray]:
        if method == "embed":
            raise InputError(
                "The method embed cannot score new entities. Use ranker or policy here."
            )
        is_seen, asked = self.is_seen, self.is_seen[anchors]
        second = self.seen.answers(method, triples, anchors[asked], roles[asked])
        first = self.inductive().answers(method, triples, anchors, roles)
        for scores, is_known in zip(first, asked, strict=True):
            if is_known and np.isfinite((own := next(second)[is_seen]).max()):
                scores[is_seen] = own - logsumexp(own) + logsumexp(scores[is_seen])
            yield scores
