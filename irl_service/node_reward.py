"""Inverse RL of the node reward, which guides revision.

Unlike in guided cost learning as published, an example is one node's neighbourhood features instead
of a trajectory, and there are no importance weights.
"""

import numpy as np
import torch
from torch import Tensor, nn

from graphopt.envs.revision.reward import untrained_reward
from graphopt.irl_service.reward import RewardTrainer, guided_cost_loss
from graphopt.irl_service.store import Trajectory


class NodeRewardNetwork(nn.Module):
    """The trainable form of the revision's reward: standardised node features in, reward out."""

    def __init__(self, seed: int) -> None:
        super().__init__()
        start = untrained_reward(seed)
        self.layer = nn.Parameter(torch.from_numpy(start["layer"]))
        self.last = nn.Parameter(torch.from_numpy(start["last"]))

    def forward(self, inputs: Tensor) -> Tensor:
        hidden = nn.functional.softsign(inputs @ self.layer[:-1] + self.layer[-1])
        return torch.cat([inputs, hidden], dim=-1) @ self.last


class NodeRewardTrainer(RewardTrainer):
    """Learns to tell the nodes of the observed graph from those of revised samples.

    Each stored episode holds examples of both, so different graphs of a corpus are never compared.
    The expert's trajectories are not used.
    """

    RATE_FACTOR = 5
    """The learning rate can be higher, since a batch has thousands of nodes, not a few episodes."""

    def _new_network(self, state_size: int) -> nn.Module:
        return NodeRewardNetwork(self.seed)

    def _loss(self, experts: np.ndarray, batch: list[Trajectory]) -> Tensor:
        rewards = self.network(torch.tensor(np.stack([one.states for one in batch])))
        losses = [guided_cost_loss(observed, sampled, None) for observed, sampled in rewards]
        return torch.stack(losses).mean()
