"""One Adagrad step of ComplEx-N3 on a CPU, with explicit gradients and sparse updates.

The loss is written out in `complex_torch`, and a test holds the two to the same step.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

EPSILON = 1e-10


class Batch(NamedTuple):
    """Row i asks (anchors[i], roles[i]) and is answered by answers[starts[i]:ends[i]]."""

    anchors: np.ndarray
    roles: np.ndarray
    starts: np.ndarray
    ends: np.ndarray
    answers: np.ndarray
    negatives: np.ndarray  # distinct entities that all rows share
    weights: np.ndarray  # how many entities each negative stands for


class Rates(NamedTuple):
    """The step size, and the weight of the N3 penalty."""

    learning_rate: float
    penalty: float


class _Table:
    """Vectors with their pending gradient and Adagrad's sums."""

    def __init__(self, values: np.ndarray) -> None:
        self.values = values
        self.gradient = np.zeros_like(values)
        self.squares = np.zeros_like(values)
        self.uses = np.zeros(len(values), np.float32)  # triples of this batch, for the penalty
        self.touched = np.zeros(len(values), np.bool_)

    def add(self, rows: np.ndarray, gradient: np.ndarray) -> None:
        _add_rows(self.gradient, rows, gradient)
        self.touched[rows] = True

    def update(self, rates: Rates) -> None:
        rows = np.flatnonzero(self.touched | (self.uses > 0))
        step, penalty = np.float32(rates.learning_rate), np.float32(rates.penalty)
        _adagrad(self.values, self.gradient, self.squares, self.uses, rows, step, penalty)
        self.uses[rows] = 0
        self.touched[rows] = False


class CpuTrainer:
    """Trains the two tables in place."""

    def __init__(self, entities: np.ndarray, relations: np.ndarray, rates: Rates) -> None:
        self.entities = _Table(entities)
        self.relations = _Table(relations)
        self.rates = rates

    def tables(self) -> tuple[np.ndarray, np.ndarray]:
        """The entity and relation vectors."""
        return self.entities.values, self.relations.values

    def step(self, batch: Batch) -> float:
        """Update on one batch and return its summed cross-entropy over answers."""
        counts = (batch.ends - batch.starts).astype(np.float32)
        loss = self._add_gradients(batch)
        np.add.at(self.entities.uses, batch.anchors, counts)
        np.add.at(self.relations.uses, batch.roles, counts)
        self.entities.update(self.rates)
        self.relations.update(self.rates)
        return loss

    def _add_gradients(self, batch: Batch) -> float:
        table = self.entities
        anchors, roles = table.values[batch.anchors], self.relations.values[batch.roles]
        queries = complex_product(anchors, roles, False)
        negatives = table.values[batch.negatives]
        column = np.full(len(table.values), -1)
        column[batch.negatives] = np.arange(len(negatives))

        odds = queries @ negatives.T
        own = np.flatnonzero(column[batch.anchors] >= 0)
        odds[own, column[batch.anchors[own]]] = -1e4  # no entity is its own answer
        shift = odds.max(axis=1, initial=-1e4)
        odds -= shift[:, None]
        np.exp(np.maximum(odds, -50, out=odds), out=odds)
        odds *= batch.weights
        loss, scale, pull = _answer_terms(
            batch, queries, odds, shift, column, table.values, table.gradient, table.uses
        )
        pull += odds @ negatives * scale[:, None]
        table.add(batch.negatives, odds.T @ (queries * scale[:, None]))
        table.add(batch.anchors, complex_product(pull, roles, True))
        self.relations.add(batch.roles, complex_product(pull, anchors, True))
        return float(loss)


@njit(cache=True, fastmath=True)
def complex_product(left: np.ndarray, right: np.ndarray, conjugate: bool) -> np.ndarray:
    """Multiply rows of complex numbers, taking the conjugate of `right` if asked."""
    size = left.shape[1] // 2
    sign = np.float32(-1 if conjugate else 1)
    product = np.empty_like(left)
    for row in range(len(left)):
        a, b = left[row, :size], left[row, size:]
        c, d = right[row, :size], right[row, size:]
        real, imaginary = product[row, :size], product[row, size:]
        for k in range(size):
            real[k] = a[k] * c[k] - sign * b[k] * d[k]
        for k in range(size):
            imaginary[k] = b[k] * c[k] + sign * a[k] * d[k]
    return product


@njit(cache=True, fastmath=True)
def _answer_terms(
    batch: Batch,
    queries: np.ndarray,
    odds: np.ndarray,
    shift: np.ndarray,
    column: np.ndarray,
    entities: np.ndarray,
    gradient: np.ndarray,
    uses: np.ndarray,
) -> tuple[float, np.ndarray, np.ndarray]:
    """Add the answers' gradients. Return the loss, each row's factor on `odds`, and the
    answers' share of the queries' gradient.
    """
    loss = 0.0
    scale = np.zeros(len(queries), np.float32)
    pull = np.zeros_like(queries)
    for row in range(len(queries)):
        query, row_pull = queries[row], pull[row]
        total = 0.0
        for k in range(odds.shape[1]):
            total += odds[row, k]
        for answer in batch.answers[batch.starts[row] : batch.ends[row]]:
            vector, answer_gradient = entities[answer], gradient[answer]
            score = np.float32(0)
            for k in range(len(query)):
                score += query[k] * vector[k]
            own = np.exp(min(max(score - shift[row], -50.0), 50.0))
            # An answer that was also drawn as a negative must count once, at weight one.
            drawn = odds[row, column[answer]] if column[answer] >= 0 else 0.0
            partition = max(total - drawn, 1e-6 * total) + own
            loss -= np.log(own / partition)
            scale[row] += 1 / partition
            error = np.float32((own - drawn) / partition - 1)
            for k in range(len(query)):
                row_pull[k] += error * vector[k]
            for k in range(len(query)):
                answer_gradient[k] += error * query[k]
            uses[answer] += 1
    return loss, scale, pull


@njit(cache=True, fastmath=True)
def _add_rows(table: np.ndarray, rows: np.ndarray, values: np.ndarray) -> None:
    for index in range(len(rows)):
        target, source = table[rows[index]], values[index]
        for k in range(len(source)):
            target[k] += source[k]


@njit(cache=True, fastmath=True, error_model="numpy")
def _adagrad(
    values: np.ndarray,
    gradient: np.ndarray,
    squares: np.ndarray,
    uses: np.ndarray,
    rows: np.ndarray,
    step: np.float32,
    penalty: np.float32,
) -> None:
    """Add the N3 gradient to the given rows, step, and clear their gradient."""
    size = values.shape[1] // 2
    decay = np.empty(2 * size, np.float32)
    for row in rows:
        vector, slope, total = values[row], gradient[row], squares[row]
        real, imaginary = vector[:size], vector[size:]
        strength = np.float32(3) * penalty * uses[row]
        for half in (decay[:size], decay[size:]):
            for k in range(size):
                half[k] = strength * np.sqrt(real[k] * real[k] + imaginary[k] * imaginary[k])
        for k in range(2 * size):
            whole = slope[k] + decay[k] * vector[k]
            total[k] += whole * whole
            vector[k] -= step * whole / (np.sqrt(total[k]) + np.float32(EPSILON))
            slope[k] = 0
