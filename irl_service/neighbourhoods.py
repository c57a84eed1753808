"""A GNN that scores rooted neighbourhoods, fitted by guided cost learning.

Every node of a partial graph is one example, so a single graph gives thousands.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numba import njit
from torch import Tensor, nn

from graphopt.common.arrays import Arrays, join, part
from graphopt.common.devices import AdamW
from graphopt.common.torch_state import arrays_of, load_into, seeded
from graphopt.envs.pooled import Embed, PooledState, Snapshot, no_encoder
from graphopt.irl_service.reward import guided_cost_loss

WIDTH, ROUNDS = 24, 2
LEARNING_RATE, WEIGHT_DECAY = 0.01, 0.05
FEWEST_NODES, MOST_GRAPHS = 500, 8
"""In one update, of each kind."""
OWN_TOLERANCE, LEARNED_TOLERANCE = 0.02, 0.06
"""The gap that counts as one in a state, in deviations between nodes. The GNN is trained to widen
its gaps, which would otherwise take over the action."""
PEAK_TOLERANCE = 0.05
"""The same for the greatest degree, as a share of it."""
STORED_EXPERTS = 8
OWN_COORDINATES, LEARNED_COORDINATES, LEAST_VARIANCE = 12, 3, 0.05

Trajectories = Sequence[Sequence[Snapshot]]
"""Each has a snapshot before every step, and after the last."""


@njit(cache=True, nogil=True, fastmath=True)
def _neighbour_sums(rows: np.ndarray, edges: np.ndarray) -> np.ndarray:
    sums = np.zeros_like(rows)
    for i in range(len(edges)):
        u, v = edges[i, 0], edges[i, 1]
        for j in range(rows.shape[1]):
            sums[u, j] += rows[v, j]
            sums[v, j] += rows[u, j]
    return sums


class NeighbourSums(torch.autograd.Function):
    """The adjacency matrix times some rows, without a copy of a row for each edge."""

    @staticmethod
    def forward(context: Any, rows: Tensor, edges: np.ndarray) -> Tensor:
        context.edges = edges
        return torch.from_numpy(_neighbour_sums(rows.detach().contiguous().numpy(), edges))

    @staticmethod
    def backward(context: Any, *slopes: Tensor) -> tuple[Tensor, None]:
        return NeighbourSums.apply(slopes[0], context.edges), None


class NeighbourhoodNetwork(nn.Module):
    """Mean aggregation over two hops, and a reward for each root at the snapshot's time."""

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.centre, self.spread = nn.Buffer(torch.zeros(inputs)), nn.Buffer(torch.ones(inputs))
        self.read = nn.Linear(inputs, WIDTH)
        self.rounds = nn.ModuleList(nn.Linear(2 * WIDTH, WIDTH) for _ in range(ROUNDS))
        self.head = nn.Sequential(nn.Linear(WIDTH + 1, WIDTH), nn.SiLU(), nn.Linear(WIDTH, 1))

    def embed(self, snapshot: Snapshot) -> Tensor:
        hidden = self.read((torch.tensor(snapshot.inputs) - self.centre) / self.spread)
        degree = np.bincount(snapshot.edges.ravel(), minlength=len(hidden)).clip(1)
        share = torch.from_numpy(1 / degree[:, None]).float()
        for layer in self.rounds:
            heard = share * NeighbourSums.apply(hidden, snapshot.edges)
            hidden = hidden + layer(torch.cat([hidden, heard], dim=1)).tanh()
        return hidden

    def forward(self, snapshot: Snapshot) -> Tensor:
        hidden = self.embed(snapshot)
        return self.head(nn.functional.pad(hidden, (0, 1), value=snapshot.time)).squeeze(1)


def fit_neighbourhood_network(
    lessons: Sequence[tuple[Trajectories, Trajectories]], updates: int
) -> Arrays:
    """An update compares one graph's expert and generated trajectories at one step."""
    if not updates:
        return {}
    finished = [one[-1].inputs for experts, _ in lessons for one in experts]
    observed = torch.from_numpy(np.vstack(finished))
    network = NeighbourhoodNetwork(observed.shape[1])
    network.centre.copy_(observed.mean(dim=0))
    network.spread.copy_(observed.std(dim=0) + 0.05)
    optimiser = AdamW(network.parameters(), LEARNING_RATE, weight_decay=WEIGHT_DECAY, fused=True)

    def rewards(trajectories: Trajectories, step: int) -> Tensor:
        drawn: list[Snapshot] = []
        while sum(len(one.inputs) for one in drawn) < FEWEST_NODES and len(drawn) < MOST_GRAPHS:
            drawn.append(trajectories[int(torch.randint(len(trajectories), ()))][step])
        return torch.cat([network(one) for one in drawn])

    for update in range(updates):
        optimiser.param_groups[0]["lr"] = LEARNING_RATE * min(1.0, 2 - 2 * update / updates)
        experts, generated = lessons[update % len(lessons)]
        step = -1 - int((len(experts[0]) - 1) * torch.rand(()) ** 2)  # Later ones more often.
        loss = guided_cost_loss(rewards(experts, step), rewards(generated, step), None)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    return arrays_of(network)


class FrozenNeighbourhoods:
    """Trained weights as an `Embed`. It pickles as its arrays."""

    def __init__(self, arrays: Arrays) -> None:
        self.arrays = arrays
        with seeded(0):
            self._network = NeighbourhoodNetwork(len(arrays["centre"]))
        load_into(self._network, arrays)

    def __reduce__(self) -> tuple[type, tuple[Arrays]]:
        return FrozenNeighbourhoods, (self.arrays,)

    @torch.no_grad()
    def __call__(self, snapshot: Snapshot) -> np.ndarray:
        return np.hstack([snapshot.inputs, self._network.embed(snapshot).numpy()])


def fit_state(experts: Trajectories, encoder: Arrays) -> Arrays:
    """Keep the leading components of the GNN's embedding, if there is one, and of its inputs."""
    embed = _embed(encoder)
    nodes = np.vstack([embed(one[-1]) for one in experts]).astype(float)
    own = experts[0][-1].inputs.shape[1]
    state = PooledState(embed, _whitening(nodes, own), np.empty(0), np.empty(0))
    paths = np.array([[*map(state.pool, one)] for one in experts])
    is_own = np.arange(state.whitening.shape[1]) < min(own, OWN_COORDINATES)
    least = np.where(is_own, OWN_TOLERANCE, LEARNED_TOLERANCE)
    least = np.append(least, PEAK_TOLERANCE * paths[:, -1, -1].mean())
    # A run keeps a fixed number of trajectories, spread as the experts are around their mean.
    kept = paths[np.resize(np.arange(len(paths)), STORED_EXPERTS)]
    return join(encoder=encoder) | {
        "whitening": np.ascontiguousarray(state.whitening),
        "experts": kept - kept.mean(axis=0) + paths.mean(axis=0),
        "tolerance": np.maximum(least, paths[:, -1].std(axis=0)),
    }


def _whitening(nodes: np.ndarray, own: int) -> np.ndarray:
    """Leading components of a node's `own` inputs, and then of what its neighbourhood adds."""
    scale = np.diag(1 / (nodes.std(axis=0) + 0.05))
    covariance = np.cov(nodes.T)

    def leading(basis: np.ndarray, count: int) -> np.ndarray:
        values, vectors = np.linalg.eigh(basis.T @ covariance @ basis)
        return (basis @ vectors / np.sqrt(values.clip(0) + LEAST_VARIANCE))[:, ::-1][:, :count]

    inputs, learned = leading(scale[:, :own], own), scale[:, own:]
    added = leading(learned - inputs @ inputs.T @ covariance @ learned, LEARNED_COORDINATES)
    return np.hstack([inputs[:, :OWN_COORDINATES], added])


def stored_state(arrays: Arrays) -> PooledState:
    """From what `fit_state` returned."""
    embed = _embed(part(arrays, "encoder"))
    return PooledState(embed, arrays["whitening"], arrays["experts"], arrays["tolerance"])


def _embed(encoder: Arrays) -> Embed:
    return FrozenNeighbourhoods(encoder) if encoder else no_encoder
