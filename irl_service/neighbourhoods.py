"""A GNN that scores rooted neighbourhoods, fitted by guided cost learning.

Every node of a partial graph is one example, so a single graph gives thousands.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from graphopt.common.arrays import Arrays
from graphopt.common.torch_state import arrays_of, load_into, seeded
from graphopt.envs.growth.process import NODE_INPUTS, Snapshot
from graphopt.irl_service.reward import guided_cost_loss

WIDTH, ROUNDS = 16, 2
LEARNING_RATE, WEIGHT_DECAY = 0.01, 0.05
FEWEST_NODES, MOST_GRAPHS = 500, 8
"""In one update, of each kind."""


class NeighbourhoodNetwork(nn.Module):
    """Mean aggregation over two hops, and a reward for each root at the snapshot's time."""

    def __init__(self) -> None:
        super().__init__()
        self.read = nn.Linear(NODE_INPUTS, WIDTH)
        self.rounds = nn.ModuleList(nn.Linear(2 * WIDTH, WIDTH) for _ in range(ROUNDS))
        self.head = nn.Sequential(nn.Linear(WIDTH + 1, WIDTH), nn.SiLU(), nn.Linear(WIDTH, 1))

    def embed(self, snapshot: Snapshot) -> Tensor:
        hidden, edges = torch.from_numpy(snapshot.inputs), torch.from_numpy(snapshot.edges).long()
        source, target = torch.cat([edges, edges.flip(1)]).T
        degree = torch.bincount(target, minlength=len(hidden)).clamp(min=1).unsqueeze(1)
        hidden = self.read(hidden)
        for layer in self.rounds:
            heard = torch.zeros_like(hidden).index_add_(0, target, hidden.index_select(0, source))
            hidden = hidden + layer(torch.cat([hidden, heard / degree], dim=1)).tanh()
        return hidden

    def forward(self, snapshot: Snapshot) -> Tensor:
        hidden = self.embed(snapshot)
        return self.head(nn.functional.pad(hidden, (0, 1), value=snapshot.time)).squeeze(1)


def fit_neighbourhood_network(
    experts: Sequence[Sequence[Snapshot]], generated: Sequence[Sequence[Snapshot]], updates: int
) -> Arrays:
    """A trajectory has a snapshot for each step. An update compares the two kinds at one step."""
    network = NeighbourhoodNetwork()
    optimiser = torch.optim.AdamW(network.parameters(), LEARNING_RATE, weight_decay=WEIGHT_DECAY)

    def rewards(trajectories: Sequence[Sequence[Snapshot]], step: int) -> Tensor:
        drawn: list[Snapshot] = []
        while sum(len(one.inputs) for one in drawn) < FEWEST_NODES and len(drawn) < MOST_GRAPHS:
            drawn.append(trajectories[int(torch.randint(len(trajectories), ()))][step])
        return torch.cat([network(one) for one in drawn])

    for update in range(updates):
        optimiser.param_groups[0]["lr"] = LEARNING_RATE * min(1.0, 2 - 2 * update / updates)
        step = int(len(experts[0]) * torch.rand(()).sqrt().clamp(max=0.999))  # Later ones more.
        loss = guided_cost_loss(rewards(experts, step), rewards(generated, step), None)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    return arrays_of(network)


class FrozenNeighbourhoods:
    """Trained weights as an `envs.growth.process.Embed`. It pickles as its arrays."""

    def __init__(self, arrays: Arrays) -> None:
        self.arrays = arrays
        with seeded(0):
            self._network = NeighbourhoodNetwork()
        load_into(self._network, arrays)

    def __reduce__(self) -> tuple[type, tuple[Arrays]]:
        return FrozenNeighbourhoods, (self.arrays,)

    @torch.no_grad()
    def __call__(self, snapshot: Snapshot) -> np.ndarray:
        return self._network.embed(snapshot).numpy()
