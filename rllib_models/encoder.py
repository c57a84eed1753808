"""The graph encoder: rounds of MLP messages with max aggregation, as in the paper."""

import numpy as np
import torch
from numba import njit
from torch import Tensor, nn
from torch_geometric.nn import MessagePassing

from graphopt.common.arrays import Arrays
from graphopt.common.torch_state import (
    load_into,
    seeded,
)
from graphopt.envs.kernel.partial_graph import NODE_INPUTS, POOLED, Embedding

ROUNDS = 2
WIDTH = 16
PAIR_SIZE = 8
FEW_MESSAGES = 30_000
"""With more, a CPU spends most of a gradient step on PyG's copy of each message."""


@njit(cache=True, nogil=True)
def _loudest(sent: np.ndarray, edge_index: np.ndarray) -> np.ndarray:
    """What PyG's max aggregation gives for non-negative messages, without a copy for each edge."""
    heard = np.zeros_like(sent)
    for edge in range(edge_index.shape[1]):
        source, target = edge_index[0, edge], edge_index[1, edge]
        for i in range(sent.shape[1]):
            heard[target, i] = max(heard[target, i], sent[source, i])
    return heard


@njit(cache=True, nogil=True)
def _loudest_senders(sent: np.ndarray, edge_index: np.ndarray) -> np.ndarray:
    """The rows that `_loudest` takes its values from; the one past the last stands for none."""
    heard, senders = np.zeros_like(sent), np.full(sent.shape, len(sent), np.int32)
    for edge in range(edge_index.shape[1]):
        source, target = edge_index[0, edge], edge_index[1, edge]
        for i in range(sent.shape[1]):
            louder = sent[source, i] > heard[target, i]
            senders[target, i] = np.int32(source) if louder else senders[target, i]
            heard[target, i] = max(heard[target, i], sent[source, i])
    return senders


class MaxRound(MessagePassing):
    """One round. A message depends on its sender alone, so it is computed once for each node."""

    def __init__(self, width: int) -> None:
        super().__init__(aggr="max")
        self.send = nn.Sequential(nn.Linear(width, width), nn.ReLU())
        self.merge = nn.Sequential(nn.Linear(2 * width, width), nn.Tanh())

    def forward(self, hidden: Tensor, edge_index: Tensor) -> Tensor:
        sent = self.send(hidden)
        if not sent.is_cpu or (sent.requires_grad and edge_index.shape[1] <= FEW_MESSAGES):
            heard = self.propagate(edge_index, x=sent)
        elif sent.requires_grad:
            senders = _loudest_senders(sent.detach().numpy(), edge_index.contiguous().numpy())
            padded = nn.functional.pad(sent, (0, 0, 0, 1))
            heard = padded.gather(0, torch.from_numpy(senders).long())
        else:
            heard = torch.from_numpy(_loudest(sent.numpy(), edge_index.contiguous().numpy()))
        return self.merge(torch.cat([hidden, heard], dim=-1))


class GraphEncoder(nn.Module):
    """Node embeddings of an undirected graph."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.read = nn.Sequential(nn.Linear(inputs, width), nn.Tanh())
        self.rounds = nn.ModuleList(MaxRound(width) for _ in range(ROUNDS))

    def forward(self, inputs: Tensor, edges: Tensor) -> Tensor:
        """`edges` lists each edge once, shape (count, 2)."""
        edge_index = torch.cat([edges, edges.flip(1)]).T.long()
        hidden = self.read(inputs)
        for one_round in self.rounds:
            hidden = hidden + one_round(hidden, edge_index)
        return hidden


class FormationEncoder(nn.Module):
    """Sees structure only. It gives a term to each choice of partner, and a part of the state."""

    def __init__(self) -> None:
        super().__init__()
        self.graph = GraphEncoder(NODE_INPUTS, WIDTH)
        self.query = nn.Linear(WIDTH, PAIR_SIZE)
        self.key = nn.Linear(WIDTH, PAIR_SIZE)
        with torch.no_grad():  # Training starts from the logits without it.
            self.query.weight.mul_(0.1)
            self.query.bias.mul_(0.1)

    def forward(self, inputs: Tensor, edges: Tensor) -> tuple[Tensor, Tensor]:
        hidden = self.graph(inputs, edges)
        return self.query(hidden), self.key(hidden)


class FrozenEncoder:
    """Trained weights as an `envs.kernel.partial_graph.Embed`. It pickles as its arrays."""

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
