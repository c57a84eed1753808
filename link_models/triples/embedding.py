"""ComplEx with reciprocal relations and the N3 penalty: the embeddings and their training."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from numba import njit

from graphopt.common.devices import choose_device
from graphopt.link_models.triples.settings import EmbeddingSettings
from graphopt.link_models.triples.trainer import Batch, Trainer

ANSWERS_PER_ROW = 8


@dataclass(frozen=True)
class Embedding:
    """Complex vectors, stored as real parts followed by imaginary parts."""

    entities: np.ndarray  # [entities, 2 * size]
    relations: np.ndarray  # [2 * relations, 2 * size]; row r ^ 1 is the reciprocal of row r

    def scores(self, anchors: np.ndarray, roles: np.ndarray) -> np.ndarray:
        """Score every entity as the answer to each (anchor, role) query."""
        return _dot_products(self._queries(anchors, roles, conjugate=False), self.entities)

    def reverse_scores(self, anchor: int, role: int, answers: np.ndarray) -> np.ndarray:
        """Score some answers to one query from their own end, with the reciprocal relation."""
        query = self._queries(np.array([anchor]), np.array([role ^ 1]), conjugate=True)
        return _dot_products(query, self.entities[answers])[0]

    def _queries(self, anchors: np.ndarray, roles: np.ndarray, conjugate: bool) -> np.ndarray:
        (a, b), (c, d) = np.hsplit(self.entities[anchors], 2), np.hsplit(self.relations[roles], 2)
        d = -d if conjugate else d
        return np.hstack([a * c - b * d, b * c + a * d])


@njit(cache=True, fastmath=True, nogil=True)
def _dot_products(queries: np.ndarray, entities: np.ndarray) -> np.ndarray:
    """Return `queries @ entities.T`. Unlike BLAS, it rounds a query alike in any batch."""
    scores = np.empty((len(queries), len(entities)), np.float32)
    for first in range(0, len(entities), 16):  # These entities stay in the processor's cache.
        for row in range(len(queries)):
            for entity in range(first, min(first + 16, len(entities))):
                total = np.float32(0)
                for k in range(queries.shape[1]):
                    total += queries[row, k] * entities[entity, k]
                scores[row, entity] = total
    return scores


def train_embedding(
    arcs: np.ndarray,
    entity_count: int,
    role_count: int,
    settings: EmbeddingSettings,
    seed: int,
    on_epoch: Callable[[int, float, Embedding], None] | None = None,
) -> Embedding:
    """Train ComplEx, and return its embeddings.

    Args:
        arcs: Rows of (anchor, role, answer), with each triple in both directions.
        entity_count: The number of entities.
        role_count: Twice the number of relations.
        settings: The size, epochs, penalty and device.
        seed: The random seed.
        on_epoch: Called with the epoch's number, its mean loss and the embeddings so far.
    """
    plan = settings.plan(len(arcs) // 2, entity_count)
    rng = np.random.default_rng(seed)
    entities = 1e-3 * rng.standard_normal((entity_count, 2 * plan.size), dtype=np.float32)
    relations = 1e-3 * rng.standard_normal((role_count, 2 * plan.size), dtype=np.float32)
    trainer = Trainer(entities, relations, plan.penalty, choose_device(settings.device))
    inclusion = _inclusion_probabilities(arcs, entity_count, plan.negatives)
    for epoch in range(1, plan.epochs + 1):
        loss = sum(trainer.step(batch) for batch in batches(arcs, inclusion, plan.batch, rng))
        if on_epoch is not None:
            on_epoch(epoch, loss / len(arcs), Embedding(*trainer.tables()))
    return Embedding(*trainer.tables())


def _inclusion_probabilities(arcs: np.ndarray, entity_count: int, negatives: int) -> np.ndarray:
    """Return each entity's probability of being a negative: half by degree, half uniform."""
    if entity_count <= negatives:
        return np.ones(entity_count)
    degree_share = np.bincount(arcs[:, 0], minlength=entity_count) / len(arcs)
    return np.minimum(1.0, negatives * (degree_share + 1 / entity_count) / 2)


def batches(
    arcs: np.ndarray, inclusion: np.ndarray, size: int, rng: np.random.Generator
) -> Iterator[Batch]:
    """Yield one epoch's batches. Several answers to a query share one row of the score matrix."""
    shuffled = arcs[rng.permutation(len(arcs))]
    query = shuffled[:, 0] * (shuffled[:, 1].max() + 1) + shuffled[:, 1]
    order = np.argsort(query, kind="stable")
    anchors, roles, answers = np.ascontiguousarray(shuffled[order].T)
    place_in_query = np.arange(len(order)) - np.searchsorted(query[order], query[order])
    starts = np.flatnonzero(place_in_query % ANSWERS_PER_ROW == 0)
    counts = np.diff(starts, append=len(order))
    for chosen in np.array_split(rng.permutation(len(starts)), max(1, len(starts) // size)):
        first = starts[chosen]
        rows, places = np.nonzero(np.arange(ANSWERS_PER_ROW) < counts[chosen, None])
        negatives = np.flatnonzero(rng.random(len(inclusion)) < inclusion)
        weights = (1 / inclusion[negatives]).astype(np.float32)
        positives = answers[first[rows] + places]
        yield Batch(anchors[first], roles[first], rows, positives, negatives, weights)
