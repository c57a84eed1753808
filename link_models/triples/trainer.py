"""Sparse Adagrad steps for ComplEx-N3 on any device. A step updates only the batch's rows.

The gradients are written out, because autograd is slower on a CPU. `test_embedding.py` checks them
against autograd.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

LEARNING_RATE, EPSILON = 0.1, 1e-10


class Batch(NamedTuple):
    """Query i is (anchors[i], roles[i]), and answers[j] is an answer to query rows[j]."""

    anchors: np.ndarray
    roles: np.ndarray
    rows: np.ndarray
    answers: np.ndarray
    negatives: np.ndarray  # distinct entities that all queries share
    weights: np.ndarray  # the inverse of each negative's sampling probability


class _Table:
    """Embedding vectors, with Adagrad's sums of squared gradients."""

    def __init__(self, values: np.ndarray, device: torch.device) -> None:
        self.values = torch.as_tensor(values, device=device)
        self.squares = torch.full_like(self.values, EPSILON**2)

    def update(self, ids: Tensor, vectors: Tensor, gradient: Tensor, penalties: Tensor) -> None:
        """Add the N3 gradient, and update the distinct rows `ids`, whose values are `vectors`."""
        parts = vectors.unflatten(1, (2, -1))
        moduli = parts[:, :1].square().addcmul_(parts[:, 1:], parts[:, 1:]).sqrt_()
        gradient.view_as(parts).addcmul_(parts, moduli.mul_(3 * penalties[:, None, None]))
        squares = self.squares.index_add_(0, ids, gradient.square()).index_select(0, ids)
        self.values.index_add_(0, ids, squares.rsqrt_().mul_(gradient).mul_(-LEARNING_RATE))


class Trainer:
    """Trains the entity and relation embeddings. On a CPU it updates the arrays in place."""

    def __init__(
        self, entities: np.ndarray, relations: np.ndarray, penalty: float, device: torch.device
    ) -> None:
        self.entities, self.relations = _Table(entities, device), _Table(relations, device)
        self.penalty, self.tensor = penalty, partial(torch.as_tensor, device=device)

    def tables(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the entity and relation vectors."""
        return self.entities.values.cpu().numpy(), self.relations.values.cpu().numpy()

    @torch.inference_mode()
    def step(self, batch: Batch) -> float:
        """Update on one batch and return its summed cross-entropy over answers."""
        # The batch's entities are copied into one block, with the negatives first.
        tensor, count = self.tensor, len(batch.negatives)
        others = np.setdiff1d(np.append(batch.anchors, batch.answers), batch.negatives)
        entity_ids = np.append(batch.negatives, others)
        position = np.empty(len(self.entities.values), np.int64)
        position[entity_ids] = np.arange(len(entity_ids))
        anchor, answer = tensor(position[batch.anchors]), tensor(position[batch.answers])
        role_ids, role = map(tensor, np.unique(batch.roles, return_inverse=True))
        row, ids = tensor(batch.rows), tensor(entity_ids)
        block = self.entities.values.index_select(0, ids)
        role_block = self.relations.values.index_select(0, role_ids)
        anchors, roles = block.index_select(0, anchor), role_block.index_select(0, role)

        queries = complex_product(anchors, roles)
        scores = queries.index_select(0, row).mul_(block.index_select(0, answer)).sum(dim=1)
        odds = torch.addmm(tensor(batch.weights).log(), queries, block[:count].T)
        odds[anchor < count, anchor[anchor < count]] = -1e4  # No entity is its own answer.
        shift = odds.amax(dim=1)
        odds.sub_(shift[:, None]).clamp_(min=-50).exp_()
        own = (scores - shift[row]).clamp(-50, 50).exp()
        # An answer that was also drawn as a negative must count once, at weight one.
        total, drawn = odds.sum(dim=1)[row], odds[row, answer % count] * (answer < count)
        partition = torch.maximum(total - drawn, 1e-6 * total) + own

        # `odds` and `error` become the gradients of the negatives' and the answers' scores.
        odds *= _sums(row, len(queries), 1 / partition[:, None])
        error = (own - drawn) / partition - 1
        query_gradient = _sums(row, len(queries), block, answer, error).addmm_(odds, block[:count])
        gradient = _sums(answer, len(block), queries, row, error)
        gradient += _sums(
            anchor, len(block), complex_product(query_gradient, roles, conjugate=True)
        )
        gradient[:count].addmm_(odds.T, queries)
        uses = torch.cat([anchor[row], answer]).bincount(minlength=len(block))
        self.entities.update(ids, block, gradient, self.penalty * uses)
        gradient = _sums(
            role, len(role_ids), complex_product(query_gradient, anchors, conjugate=True)
        )
        self.relations.update(role_ids, role_block, gradient, self.penalty * role[row].bincount())
        return (partition.log() - own.log()).sum().item()


def complex_product(left: Tensor, right: Tensor, conjugate: bool = False) -> Tensor:
    """Multiply rows of complex numbers, taking the conjugate of `right` if asked."""
    (a, b), (c, d), sign = left.chunk(2, dim=1), right.chunk(2, dim=1), -1 if conjugate else 1
    return torch.hstack([(a * c).addcmul_(b, d, value=-sign), (b * c).addcmul_(a, d, value=sign)])


def _sums(
    groups: Tensor,
    count: int,
    table: Tensor,
    picks: Tensor | None = None,
    weights: Tensor | None = None,
) -> Tensor:
    """Sum the rows of `table`, or `table[picks] * weights`, in each of `count` groups.

    This copies no row, and unlike `index_add_` it adds in a fixed order on a GPU too.
    """
    ordered, order = groups.sort(stable=True)
    starts = torch.searchsorted(ordered, torch.arange(count, device=groups.device))
    picks = order if picks is None else picks[order]
    weights = None if weights is None else weights[order]
    return embedding_bag(picks, table, starts, mode="sum", per_sample_weights=weights)
