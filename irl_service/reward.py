"""The reward network, trained by guided cost learning (Finn, Levine and Abbeel, 2016).

The default settings depart from guided cost learning as GraphOpt uses it in three ways:

  - Generated trajectories have equal weights, instead of importance weights 1 / q.
  - A return is a mean over steps, weighted by the square of the step number, instead of a sum.
  - The regulariser is a gradient penalty between expert and generated states, instead of L1.

The settings `importance_weights`, `reward_form`, `gradient_penalty` and `reward_l1` undo these.
"""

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
    """R(state), which is higher for a partial graph that resembles the expert's at that step."""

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
        """Rebuild a network from stored weights."""
        width, state_size = arrays["layers.0.weight"].shape
        with seeded(0):
            network = cls(state_size, width)
        load_into(network, arrays)
        return network

    def forward(self, states: Tensor) -> Tensor:
        return self.layers(states).squeeze(-1)

    @torch.no_grad()
    def score(self, states: np.ndarray) -> np.ndarray:
        """Return the reward of each state, without gradients."""
        return self(torch.tensor(states, dtype=torch.float32)).numpy()


def distance_reward(states: np.ndarray) -> np.ndarray:
    """Return a fixed reward: the negative distance of each state from the expert's statistics."""
    return -np.linalg.norm(states[..., :-1], axis=-1)


def guided_cost_loss(expert: Tensor, generated: Tensor, log_q: Tensor | None) -> Tensor:
    """Return the expert's negative log-likelihood under p(trajectory) ~ exp(return).

    The partition function is estimated from both kinds of trajectory, which bounds the loss below.

    Args:
        expert: The returns of expert trajectories, shape (experts,).
        generated: The returns of generated trajectories, shape (generated,).
        log_q: The latter's log-probabilities under the policy, or None for equal weights. Each is
            then weighted by 1 / q, scaled to a mean of 1.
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
        # The paper sums over steps. The default takes a mean that favours the later ones.
        step_weights = torch.ones(generated.shape[1])
        if settings.reward_form == "gain":
            step_weights = step_weights.cumsum(dim=0) ** 2
            step_weights /= step_weights.sum()
        log_q = torch.tensor(np.stack([one.log_probability for one in batch])) @ step_weights
        loss = guided_cost_loss(
            self.network(expert) @ step_weights,
            self.network(generated) @ step_weights,
            log_q if settings.importance_weights else None,
        )
        if settings.gradient_penalty:
            partner = expert[torch.randint(len(expert), (len(generated),))]
            interpolated = generated.lerp(
                partner, torch.rand(len(generated), 1, 1)
            ).requires_grad_()
            (gradient,) = torch.autograd.grad(
                self.network(interpolated).sum(), interpolated, create_graph=True
            )
            squared_norm = gradient.square().sum(dim=-1) @ (step_weights / step_weights.sum())
            loss = loss + settings.gradient_penalty * squared_norm.mean()
        if settings.reward_l1:
            parameters = torch.cat([p.ravel() for p in self.network.parameters()])
            loss = loss + settings.reward_l1 * parameters.abs().mean()
        return loss

    def state(self) -> Arrays:
        """Return the network's and the optimiser's arrays, for `restore`."""
        return join(
            network=arrays_of(self.network),
            optimiser=optimiser_arrays(self.optimiser),
        )

    def restore(self, state: Arrays) -> None:
        load_into(self.network, part(state, "network"))
        load_optimiser(self.optimiser, part(state, "optimiser"))
