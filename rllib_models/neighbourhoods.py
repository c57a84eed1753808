"""The frozen encoder of the preset `paper`, trained by guided cost learning on neighbourhoods.

This departs from the paper, where SAC trains the encoder. Every node of a partial graph is one
example, so a single graph gives thousands.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from graphopt.common.arrays import Arrays, join, part
from graphopt.common.torch_state import arrays_of, load_into, seeded
from graphopt.envs.single_edge.pooled import Embed, PooledState, Snapshot, no_encoder
from graphopt.irl_service.reward import guided_cost_loss
from graphopt.rllib_models.descent import descend
from graphopt.rllib_models.encoder import ENCODER_RATE, WIDTH, GraphEncoder

OWN_TOLERANCE, LEARNED_TOLERANCE = 0.02, 0.06
"""The smallest units of the state, in standard deviations across nodes. The learned coordinates
have a larger unit, because the GNN is trained to widen their differences and would dominate."""
PEAK_TOLERANCE = 0.05
"""The smallest unit of the maximum degree, as a fraction of that degree."""
LEARNED_COORDINATES, MIN_VARIANCE = 3, 0.05

Trajectories = Sequence[Sequence[Snapshot]]
"""Each trajectory has a snapshot before every step, and one after the last."""


class NeighbourhoodReward(nn.Module):
    """A graph encoder, with a head that scores each node given the snapshot's time."""

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.centre, self.spread = nn.Buffer(torch.zeros(inputs)), nn.Buffer(torch.ones(inputs))
        self.graph = GraphEncoder(inputs, WIDTH)
        self.head = nn.Sequential(nn.Linear(WIDTH + 1, WIDTH), nn.SiLU(), nn.Linear(WIDTH, 1))

    def embed(self, snapshot: Snapshot) -> Tensor:
        inputs = (torch.tensor(snapshot.inputs) - self.centre) / self.spread
        return self.graph(inputs, torch.tensor(snapshot.edges))

    def forward(self, snapshot: Snapshot) -> Tensor:
        hidden = self.embed(snapshot)
        return self.head(nn.functional.pad(hidden, (0, 1), value=snapshot.time)).squeeze(1)


def fit_neighbourhood_reward(experts: Trajectories, others: Trajectories, updates: int) -> Arrays:
    """Train the encoder to tell expert snapshots from `others`, and return its weights."""
    if not updates:
        return {}
    observed = torch.from_numpy(np.vstack([one[-1].inputs for one in experts]))
    network = NeighbourhoodReward(observed.shape[1])
    network.centre.copy_(observed.mean(dim=0))
    network.spread.copy_(observed.std(dim=0) + 0.05)

    def loss(update: int) -> Tensor:
        # Later steps are drawn more often.
        step = -1 - int((len(experts[0]) - 1) * torch.rand(()) ** 2)
        expert, other = (network(some[update % len(some)][step]) for some in (experts, others))
        return guided_cost_loss(expert, other, None)

    descend(network, map(loss, range(updates)), updates, ENCODER_RATE)
    return arrays_of(network)


class FrozenNeighbourhoods:
    """A trained encoder that implements `Embed`. It is pickled as its arrays."""

    def __init__(self, arrays: Arrays) -> None:
        self.arrays = arrays
        with seeded(0):
            self._network = NeighbourhoodReward(len(arrays["centre"]))
        load_into(self._network, arrays)

    def __reduce__(self) -> tuple[type, tuple[Arrays]]:
        return FrozenNeighbourhoods, (self.arrays,)

    @torch.no_grad()
    def __call__(self, snapshot: Snapshot) -> np.ndarray:
        return np.hstack([snapshot.inputs, self._network.embed(snapshot).numpy()])


def fit_state(experts: Trajectories, encoder: Arrays) -> Arrays:
    """Return the arrays that define the state: whitening, expert trajectories and units."""
    embed = _embed(encoder)
    nodes = np.vstack([embed(one[-1]) for one in experts]).astype(float)
    own = experts[0][-1].inputs.shape[1]
    whitening = np.ascontiguousarray(_whitening(nodes, own))
    state = PooledState(embed, whitening, np.empty(0), np.empty(0))
    paths = np.array([[state.pool(embed(one), one.time) for one in path] for path in experts])
    least = np.where(np.arange(whitening.shape[1]) < own, OWN_TOLERANCE, LEARNED_TOLERANCE)
    least = np.append(least, PEAK_TOLERANCE * paths[:, -1, -1].mean())
    tolerance = np.maximum(least, paths[:, -1].std(axis=0))
    return join(encoder=encoder) | {
        "whitening": whitening,
        "experts": paths,
        "tolerance": tolerance,
    }


def _whitening(nodes: np.ndarray, own: int) -> np.ndarray:
    """Return the leading components of the `own` input columns, then of the GNN's residual."""
    scale = np.diag(1 / (nodes.std(axis=0) + 0.05))
    covariance = np.cov(nodes.T)

    def leading(basis: np.ndarray, count: int) -> np.ndarray:
        values, vectors = np.linalg.eigh(basis.T @ covariance @ basis)
        return (basis @ vectors / np.sqrt(values.clip(0) + MIN_VARIANCE))[:, ::-1][:, :count]

    inputs, learned = leading(scale[:, :own], own), scale[:, own:]
    added = leading(learned - inputs @ inputs.T @ covariance @ learned, LEARNED_COORDINATES)
    return np.hstack([inputs, added])


def stored_state(arrays: Arrays) -> PooledState:
    """Rebuild the state function from the arrays of `fit_state`."""
    embed = _embed(part(arrays, "encoder"))
    return PooledState(embed, arrays["whitening"], arrays["experts"], arrays["tolerance"])


def _embed(encoder: Arrays) -> Embed:
    return FrozenNeighbourhoods(encoder) if encoder else no_encoder
