"""One Adagrad step of ComplEx-N3 in PyTorch, for GPUs."""

import numpy as np
import torch

from graphopt.link_models.triples.complex_cpu import EPSILON, Batch, Rates


class TorchTrainer:
    """Trains copies of the two tables on a device."""

    def __init__(
        self, entities: np.ndarray, relations: np.ndarray, rates: Rates, device: str
    ) -> None:
        self.entities = torch.tensor(entities, device=device, requires_grad=True)
        self.relations = torch.tensor(relations, device=device, requires_grad=True)
        self.rates = rates
        tables = [self.entities, self.relations]
        self.optimizer = torch.optim.Adagrad(tables, rates.learning_rate, eps=EPSILON)

    def tables(self) -> tuple[np.ndarray, np.ndarray]:
        """The entity and relation vectors."""
        return self.entities.detach().cpu().numpy(), self.relations.detach().cpu().numpy()

    def step(self, batch: Batch) -> float:
        """Update on one batch and return its summed cross-entropy over answers."""
        counts = batch.ends - batch.starts
        firsts = np.cumsum(counts) - counts
        rows = np.repeat(np.arange(len(counts)), counts)
        answer_ids = batch.answers[batch.starts[rows] + np.arange(len(rows)) - firsts[rows]]
        tensor = self._tensor
        row, anchor_ids, negative_ids = tensor(rows), tensor(batch.anchors), tensor(batch.negatives)
        anchors, answers = self.entities[anchor_ids], self.entities[tensor(answer_ids)]
        roles = self.relations[tensor(batch.roles)]

        queries = _real(_complex(anchors) * _complex(roles))
        rivals = queries @ self.entities[negative_ids].T + tensor(batch.weights).log()
        barred = (negative_ids == anchor_ids[row, None]) | (
            negative_ids == tensor(answer_ids)[:, None]
        )
        own = (queries[row] * answers).sum(dim=1, keepdim=True)
        logits = torch.cat([own, rivals[row].masked_fill(barred, -torch.inf)], dim=1)
        answer_loss = -logits.log_softmax(dim=1)[:, 0].sum()

        factors = torch.cat([anchors[row], roles[row], answers])
        loss = answer_loss + self.rates.penalty * _complex(factors).abs().pow(3).sum()
        self.optimizer.zero_grad()
        loss.backward()
        self.optimizer.step()
        return answer_loss.item()

    def _tensor(self, array: np.ndarray) -> torch.Tensor:
        return torch.as_tensor(array, device=self.entities.device)


def _complex(vectors: torch.Tensor) -> torch.Tensor:
    return torch.complex(*vectors.chunk(2, dim=1))


def _real(vectors: torch.Tensor) -> torch.Tensor:
    return torch.cat([vectors.real, vectors.imag], dim=1)
