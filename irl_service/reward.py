"""The reward network, and its fit by guided cost learning (Finn, Levine and Abbeel, 2016)."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor, nn

from graphopt.common.arrays import Arrays, join, part
from graphopt.common.devices import Adam
from graphopt.common.torch_state import (
    arrays_of,
    load_into,
    load_optimiser,
    optimiser_arrays,
    seeded,
)
from graphopt.irl_service.settings import RewardSettings
from graphopt.irl_service.store import Trajectory


class RewardNetwork(nn.Module):
    """R(state): higher for a partial graph that is more like the expert's at the same time."""

    def __init__(self, state_size: int, width: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Linear(state_size, width),
            nn.SiLU(),
            nn.Linear(width, width),
            nn.SiLU(),
            nn.Linear(width, 1),
        )

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "RewardNetwork":
        width, state_size = arrays["layers.0.weight"].shape
        with seeded(0):
            network = cls(state_size, width)
        load_into(network, arrays)
        return network

    def forward(self, states: Tensor) -> Tensor:
        return self.layers(states).squeeze(-1)

    @torch.no_grad()
    def score(self, states: np.ndarray) -> np.ndarray:
        return self(torch.tensor(states, dtype=torch.float32)).numpy()


def distance_reward(states: np.ndarray) -> np.ndarray:
    """A fixed stand-in for the network: minus the distance to the expert's statistics."""
    return -np.linalg.norm(states[..., :-1], axis=-1)


def guided_cost_loss(expert: Tensor, generated: Tensor, log_q: Tensor | None) -> Tensor:
    """Minus the expert's log-likelihood when p(trajectory) ~ exp(return).

    The partition function is estimated on both kinds of trajectory, which bounds the loss.
    With `log_q`, a generated one counts by 1 / q, scaled so that the mean weight is 1.
    """
    if log_q is not None:
        generated = generated + (-log_q).log_softmax(dim=0) + np.log(len(generated))
    return torch.cat([expert, generated]).logsumexp(dim=0) - expert.mean()


class RewardTrainer:
    """A reward network with its optimiser."""

    RATE_FACTOR = 1

    def __init__(self, state_size: int, settings: RewardSettings, seed: int) -> None:
        self.settings, self.seed = settings, seed
        with seeded(seed):
            self.network = self._new_network(state_size)
        rate = self.RATE_FACTOR * settings.reward_rate
        self.optimiser = Adam(self.network.parameters(), rate, fused=True)

    def _new_network(self, state_size: int) -> nn.Module:
        return RewardNetwork(state_size, self.settings.reward_width)

    def refit(self, experts: np.ndarray, batches: list[list[Trajectory]], epoch: int) -> float:
        """Take a gradient step on each batch of generated trajectories; return the mean loss."""
        losses = []
        with seeded(self.seed, epoch):
            for batch in batches:
                loss = self._loss(experts, batch)
                self.optimiser.zero_grad()
                loss.backward()
                self.optimiser.step()
                losses.append(loss.item())
        return float(np.mean(losses))

    def _loss(self, experts: np.ndarray, batch: list[Trajectory]) -> Tensor:
        settings = self.settings
        generated = torch.tensor(np.stack([one.states[1:] for one in batch]))
        chosen = torch.randint(len(experts), (settings.expert_batch,))
        expert = torch.tensor(experts[chosen.numpy(), 1:])
        # The paper sums over time. The default takes a mean that leans on the finished graph.
        in_time = torch.ones(generated.shape[1])
        if settings.reward_form == "gain":
            in_time = in_time.cumsum(dim=0) ** 2
            in_time /= in_time.sum()
        log_q = torch.tensor(np.stack([one.log_probability for one in batch])) @ in_time
        loss = guided_cost_loss(
            self.network(expert) @ in_time,
            self.network(generated) @ in_time,
            log_q if settings.importance_weights else None,
        )
        if settings.gradient_penalty:
            partner = expert[torch.randint(len(expert), (len(generated),))]
            between = generated.lerp(partner, torch.rand(len(generated), 1, 1)).requires_grad_()
            (slope,) = torch.autograd.grad(self.network(between).sum(), between, create_graph=True)
            steepness = slope.square().sum(dim=-1) @ (in_time / in_time.sum())
            loss = loss + settings.gradient_penalty * steepness.mean()
        if settings.reward_l1:
            every = torch.cat([p.ravel() for p in self.network.parameters()])
            loss = loss + settings.reward_l1 * every.abs().mean()
        return loss

    def state(self) -> Arrays:
        return join(
            network=arrays_of(self.network),
            optimiser=optimiser_arrays(self.optimiser),
        )

    def restore(self, state: Arrays) -> None:
        load_into(self.network, part(state, "network"))
        load_optimiser(self.optimiser, part(state, "optimiser"))
