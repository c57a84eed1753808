"""The graph encoder: rounds of MLP messages with max aggregation, as in the paper."""

from collections.abc import Callable

import numpy as np
import torch
from numba import njit
from torch import Tensor, nn

from graphopt.common.arrays import Arrays
from graphopt.common.torch_state import load_into, seeded
from graphopt.envs.kernel.partial_graph import NODE_INPUTS, POOLED, Embed, Embedding, no_encoder

ROUNDS = 2
WIDTH = 16
PAIR_SIZE = 8
BLOCK_ROWS = 2**14
ENCODER_RATE = 0.01


@njit(cache=True, nogil=True)
def _max_message(sent: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Return the maximum of each node's incoming non-negative messages, with no per-edge copy."""
    received = np.zeros_like(sent)
    for edge in range(len(edges)):
        u, v = edges[edge, 0], edges[edge, 1]
        for i in range(sent.shape[1]):
            received[u, i] = max(received[u, i], sent[v, i])
        for i in range(sent.shape[1]):
            received[v, i] = max(received[v, i], sent[u, i])
    return received


@njit(cache=True, nogil=True)
def _max_senders(sent: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Return the argmax of `_max_message`. The index one past the last row means no sender."""
    received, senders = np.zeros_like(sent), np.full(sent.shape, len(sent), np.int32)
    for edge in range(len(edges)):
        for side in range(2):
            source, target = edges[edge, side], edges[edge, 1 - side]
            for i in range(sent.shape[1]):
                is_larger = sent[source, i] > received[target, i]
                senders[target, i] = np.int32(source) if is_larger else senders[target, i]
                received[target, i] = max(received[target, i], sent[source, i])
    return senders


def scattered_max(sent: Tensor, edges: Tensor) -> Tensor:
    """Aggregate messages by their maximum, on any device."""
    source, target = torch.cat([edges, edges.flip(1)]).T.long()
    index = target.unsqueeze(1).expand(-1, sent.shape[1])
    return torch.zeros_like(sent).scatter_reduce(0, index, sent[source], "amax")


def neighbours_max(sent: Tensor, edges: Tensor) -> Tensor:
    """Aggregate like `scattered_max`, but several times faster on a CPU."""
    if not sent.is_cpu:
        return scattered_max(sent, edges)
    arrays = sent.detach().numpy(), edges.int().contiguous().numpy()
    if not sent.requires_grad:
        return torch.from_numpy(_max_message(*arrays))
    senders = torch.from_numpy(_max_senders(*arrays)).long()
    return nn.functional.pad(sent, (0, 0, 0, 1)).gather(0, senders)


def by_rows(layers: Callable[..., Tensor], *tables: Tensor) -> Tensor:
    """Apply `layers`. Without gradients, large inputs go in blocks that fit the CPU cache."""
    rows = len(tables[0])
    if torch.is_grad_enabled() or rows <= BLOCK_ROWS or not tables[0].is_cpu:
        return layers(*tables)
    width = layers(*(table[:1] for table in tables)).shape[1]
    result = torch.from_numpy(np.empty((rows, width), np.float32))  # NumPy asks for huge pages.
    for block, *parts in zip(*(one.split(BLOCK_ROWS) for one in (result, *tables)), strict=True):
        block.copy_(layers(*parts))
    return result


class MaxRound(nn.Module):
    """One round of message passing. A message depends only on its sender, so is computed once."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.send = nn.Sequential(nn.Linear(width, width), nn.ReLU())
        self.merge = nn.Sequential(nn.Linear(2 * width, width), nn.Tanh())

    def forward(self, hidden: Tensor, edges: Tensor) -> Tensor:
        return by_rows(self._update, hidden, neighbours_max(by_rows(self.send, hidden), edges))

    def _update(self, hidden: Tensor, received: Tensor) -> Tensor:
        return hidden + self.merge(torch.cat([hidden, received], dim=-1))


class GraphEncoder(nn.Module):
    """Computes the node embeddings of an undirected graph."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.read = nn.Sequential(nn.Linear(inputs, width), nn.Tanh())
        self.rounds = nn.ModuleList(MaxRound(width) for _ in range(ROUNDS))

    def forward(self, inputs: Tensor, edges: Tensor) -> Tensor:
        """`edges` lists each edge once, shape (count, 2)."""
        hidden = by_rows(self.read, inputs)
        for one_round in self.rounds:
            hidden = one_round(hidden, edges)
        return hidden


class FormationEncoder(nn.Module):
    """Maps structure to queries and keys, which enter the choice logits and the state."""

    def __init__(self) -> None:
        super().__init__()
        self.graph = GraphEncoder(NODE_INPUTS, WIDTH)
        self.query = nn.Linear(WIDTH, PAIR_SIZE)
        self.key = nn.Linear(WIDTH, PAIR_SIZE)
        with torch.no_grad():  # Start with a small encoder term, near the logits without it.
            self.query.weight.mul_(0.1)
            self.query.bias.mul_(0.1)

    def forward(self, inputs: Tensor, edges: Tensor) -> tuple[Tensor, Tensor]:
        hidden = self.graph(inputs, edges)
        return by_rows(self.query, hidden), by_rows(self.key, hidden)


class FrozenEncoder:
    """A trained encoder that implements `Embed`. It is pickled as its arrays."""

    def __init__(self, arrays: Arrays) -> None:
        self.arrays = arrays
        with seeded(0):
            self._network = FormationEncoder()
        load_into(self._network, arrays)

    def __reduce__(self) -> tuple[type, tuple[Arrays]]:
        return FrozenEncoder, (self.arrays,)

    @torch.no_grad()
    def __call__(self, inputs: np.ndarray, edges: np.ndarray) -> Embedding:
        query, key = self._network(torch.from_numpy(inputs), torch.from_numpy(edges))
        return Embedding(query.numpy(), key.numpy(), key[:, :POOLED].mean(dim=0).numpy())


def frozen(arrays: Arrays) -> Embed:
    """Return an encoder with these weights, or `no_encoder` if `arrays` is empty."""
    return FrozenEncoder(arrays) if arrays else no_encoder
