"""Behaviour cloning of growth: the choice network, and the latent action against its features."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from graphopt.envs.growth.arrivals import WIDTH, Network
from graphopt.envs.growth.expert import arrival_edges, expert_choices
from graphopt.envs.growth.features import COUNT
from graphopt.graph_data.graph import Graph
from graphopt.rllib_models.behaviour_cloning import log_likelihood

RECORDED_CHOICES = 12_000
BATCH = 64
LEARNING_RATE, WARM_UP, WEIGHT_DECAY, LONGEST_GRADIENT = 8e-3, 50, 0.02, 2.0


class ChoiceNetwork(nn.Module):
    """The network that `envs.growth.arrivals` runs, in the form that can be trained."""

    def __init__(self) -> None:
        super().__init__()
        self.first, self.second = nn.Linear(COUNT, WIDTH), nn.Linear(WIDTH, WIDTH)
        self.readout = nn.Linear(WIDTH, 1, bias=False)

    def hidden(self, features: Tensor) -> Tensor:
        return self.second(self.first(features).relu()).relu()

    def forward(self, features: Tensor, log_mass: Tensor) -> Tensor:
        return self.readout(self.hidden(features)).squeeze(-1) + log_mass

    def compiled(self) -> tuple[Network, np.ndarray]:
        *layers, readout = (np.array(p.detach().numpy().T, order="C") for p in self.parameters())
        return Network(*layers), readout[:, 0]


def recorded_choices(
    graphs: Sequence[Graph], order: str, draws: int, rng: np.random.Generator
) -> tuple[Tensor, Tensor]:
    """Features and log masses of about `RECORDED_CHOICES`, along fresh orderings."""
    mean_choices = np.mean([graph.n + graph.m for graph in graphs])
    drawn = rng.permutation(len(graphs))[: int(4 * RECORDED_CHOICES / mean_choices) + 1]
    share = RECORDED_CHOICES / (len(drawn) * mean_choices)
    parts = [
        expert_choices(graphs[i].n, arrival_edges(graphs[i], order, rng), draws, share, rng)
        for i in drawn
    ]
    features, mass = (torch.from_numpy(np.concatenate(part)) for part in zip(*parts, strict=True))
    return features, mass.log()


def clone_choices(
    graphs: Sequence[Graph], order: str, draws: int, updates: int, rng: np.random.Generator
) -> ChoiceNetwork:
    def batches() -> Iterator[tuple[Tensor, Tensor]]:
        while True:
            features, log_mass = recorded_choices(graphs, order, draws, rng)
            for rows in torch.randperm(len(features)).split(BATCH):
                yield features[rows], log_mass[rows]

    network = ChoiceNetwork()
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=WEIGHT_DECAY, fused=True)
    for update, batch in zip(range(updates), batches(), strict=False):
        share = min(1, (update + 1) / WARM_UP) * (1 - update / updates) ** 1.5
        optimiser.param_groups[0]["lr"] = LEARNING_RATE * share
        optimiser.zero_grad()
        (-log_likelihood(network(*batch)).mean()).backward()
        nn.utils.clip_grad_norm_(network.parameters(), LONGEST_GRADIENT)
        optimiser.step()
    return network


@torch.no_grad()
def fisher_directions(
    network: ChoiceNetwork, features: Tensor, log_mass: Tensor, count: int
) -> np.ndarray:
    """The changes to the readout that matter most, each scaled to move logits by one deviation."""
    hidden, chance = network.hidden(features), network(features, log_mass).softmax(1).unsqueeze(2)
    spread = ((hidden - (chance * hidden).sum(1, keepdim=True)) * chance.sqrt()).flatten(0, 1)
    values, vectors = np.linalg.eigh((spread.T @ spread).double().numpy() / len(features))
    return (vectors / np.sqrt(values.clip(0) + 1e-3 * values[-1] + 1e-9))[:, ::-1][:, :count]
