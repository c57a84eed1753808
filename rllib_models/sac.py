"""Soft actor-critic (Haarnoja et al., 2018) in plain torch, which the RLlib classes wrap.

It has twin critics and a learned entropy weight, and departs from the paper in four ways. The first
three prevent oscillation.

  - The critics use layer normalisation.
  - The policy loss has a small L2 penalty on the action.
  - The policy that is kept is an exponential moving average of the one being trained.
  - The critics' target counts entropy relative to the target entropy, so that the entropy bonus
    does not favour longer or shorter episodes.
"""

import copy
from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional

from graphopt.common.arrays import Arrays, part
from graphopt.common.torch_state import load_into
from graphopt.envs.view import View
from graphopt.rllib_models.policy import Actor
from graphopt.rllib_models.settings import SacSettings

ALPHA_RATE = 2e-3


class TwinCritic(nn.Module):
    """Two Q networks, evaluated together in batched products."""

    def __init__(self, state_size: int, action_size: int, width: int) -> None:
        super().__init__()
        shapes = [(state_size + action_size, width), (width, width), (width, 1)]
        self.weights = nn.ParameterList((2 * torch.rand(2, a, b) - 1) / a**0.5 for a, b in shapes)
        self.biases = nn.ParameterList(torch.zeros(2, 1, b) for _, b in shapes)

    def forward(self, state: Tensor, action: Tensor, frozen: bool = False) -> Tensor:
        """Return both Q values, shape (2, batch). If `frozen`, the weights get no gradient."""
        hidden = torch.cat([state, action], dim=-1).expand(2, -1, -1)
        for depth, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            if depth:
                hidden = functional.silu(functional.layer_norm(hidden, hidden.shape[-1:]))
            if frozen:
                weight, bias = weight.detach(), bias.detach()
            hidden = torch.baddbmm(bias, hidden, weight)
        return hidden.squeeze(-1)


class SacNetworks(nn.Module):
    """The actor and its moving average, and the critics and their target networks.

    The critics' loss trains the actor's reader, which is the GNN when observations hold a subgraph.
    """

    def __init__(
        self, state_size: int, action_size: int, settings: SacSettings, view: View | None
    ) -> None:
        super().__init__()
        self.settings = settings
        self.actor = Actor(state_size, action_size, settings.width, view)
        self.critic = TwinCritic(self.actor.inputs, action_size, settings.width)
        self.average = copy.deepcopy(self.actor).requires_grad_(False)
        self.target_reader = copy.deepcopy(self.actor.reader).requires_grad_(False)
        self.target_critic = copy.deepcopy(self.critic).requires_grad_(False)

    def start_from(self, pretrained: Arrays) -> None:
        """Load a pretrained `policy` and `critic`, also into the average and the targets."""
        for actor in (self.actor, self.average):
            load_into(actor, part(pretrained, "policy"))
        for critic in (self.critic, self.target_critic):
            load_into(critic, part(pretrained, "critic"))

    def parameter_groups(self) -> dict[str, tuple[list[nn.Parameter], float]]:
        """Return the parameters and the learning rate of each optimiser."""
        critics = [*self.critic.parameters(), *self.actor.reader.parameters()]
        return {
            "qf": (critics, self.settings.critic_rate),
            "policy": (list(self.actor.head.parameters()), self.settings.policy_rate),
        }

    def forward(self, batch: Mapping[str, Tensor]) -> dict[str, Tensor]:
        state = self.actor.reader(batch["obs"])
        action, log_p = self.actor.head.sample(state.detach())
        with torch.no_grad():
            next_state = self.target_reader(batch["new_obs"])
            next_action, next_log_p = self.actor.head.sample(next_state)
            next_value = self.target_critic(next_state, next_action).amin(dim=0)
        return {
            "q": self.critic(state, batch["actions"]),
            "value": self.critic(state.detach(), action, frozen=True).amin(dim=0),
            "action": action,
            "log_p": log_p,
            "next_value": next_value,
            "next_log_p": next_log_p,
        }

    @torch.no_grad()
    def update_targets(self) -> None:
        """Update the target networks and the averaged policy. Call this after each update."""
        settings = self.settings
        for copied, source, rate in (
            (self.target_critic, self.critic, settings.target_rate),
            (self.target_reader, self.actor.reader, settings.target_rate),
            (self.average, self.actor, settings.average_rate),
        ):
            if sources := list(source.parameters()):
                torch._foreach_lerp_(list(copied.parameters()), list(sources), rate)


def sac_losses(
    batch: Mapping[str, Tensor], out: Mapping[str, Tensor], log_alpha: Tensor, settings: SacSettings
) -> dict[str, Tensor]:
    """Return the critic, policy and alpha losses for a batch and the networks' output on it.

    Each loss reaches different weights, so one backward pass on their sum is enough.
    """
    alpha = log_alpha.detach().exp()
    entropy = settings.target_entropy * out["action"].shape[-1]
    # Entropy is counted from its target, so that it does not reward or penalise episode length.
    soft_value = out["next_value"] - alpha * (out["next_log_p"] + entropy)
    target = batch["rewards"] + settings.discount * ~batch["terminateds"] * soft_value
    penalty = settings.action_penalty * out["action"].square().sum(dim=-1)
    return {
        "critic_loss": (out["q"] - target).square().mean(),
        "policy_loss": (alpha * out["log_p"] - out["value"] + penalty).mean(),
        "alpha_loss": -(log_alpha * (out["log_p"].detach().mean() + entropy)).sum(),
    }
