"""Inverse RL of the reward that judges edits. Each node of the observed graph is an example."""

import numpy as np
import torch
from torch import Tensor, nn

from graphopt.envs.revision.reward import untrained_reward
from graphopt.irl_service.reward import RewardTrainer, guided_cost_loss
from graphopt.irl_service.store import Trajectory


class SurroundingsNetwork(nn.Module):
    """`envs.revision.reward.Reward` in torch: from a node's standardised inputs to its reward."""

    def __init__(self, seed: int) -> None:
        super().__init__()
        start = untrained_reward(seed)
        self.layer = nn.Parameter(torch.from_numpy(start["layer"]))
        self.last = nn.Parameter(torch.from_numpy(start["last"]))

    def forward(self, inputs: Tensor) -> Tensor:
        hidden = nn.functional.softsign(inputs @ self.layer[:-1] + self.layer[-1])
        return torch.cat([inputs, hidden], dim=-1) @ self.last


class SurroundingsTrainer(RewardTrainer):
    """Learns what sets observed nodes apart from revised ones.

    Each stored episode holds examples of both, so graphs of a corpus are never compared with each
    other, and the expert's trajectories are not read.
    """

    RATE_FACTOR = 5
    """An update sees thousands of nodes, where one on states sees a few trajectories."""

    def _new_network(self, state_size: int) -> nn.Module:
        return SurroundingsNetwork(self.seed)

    def _loss(self, experts: np.ndarray, batch: list[Trajectory]) -> Tensor:
        rewards = self.network(torch.tensor(np.stack([one.states for one in batch])))
        losses = [guided_cost_loss(observed, sampled, None) for observed, sampled in rewards]
        return torch.stack(losses).mean()
