"""The RLModule: `SacNetworks` behind RLlib's interfaces."""

from typing import Any

import torch
from ray.rllib.core.columns import Columns
from ray.rllib.core.rl_module.apis import InferenceOnlyAPI, QNetAPI, TargetNetworkAPI
from ray.rllib.core.rl_module.torch import TorchRLModule
from torch import Tensor, nn

from graphopt.common.torch_state import seeded
from graphopt.rllib_models.sac import SacNetworks

Batch = dict[str, Tensor]


class FormationModule(TorchRLModule, InferenceOnlyAPI, TargetNetworkAPI, QNetAPI):
    """Returns actions rather than distributions, because RLlib's mean action omits the tanh."""

    def setup(self) -> None:
        config, action_size = self.model_config, self.action_space.shape[0]
        with seeded(config["seed"]):
            self.networks = SacNetworks(
                config["state_size"], action_size, config["settings"], config["view"]
            )

    def _forward_inference(self, batch: Batch, **_: Any) -> Batch:
        mean = self.networks.actor(batch[Columns.OBS])[0]
        return {Columns.ACTIONS: mean.tanh(), Columns.ACTION_LOGP: torch.zeros(len(mean))}

    def _forward_exploration(self, batch: Batch, **_: Any) -> Batch:
        actor = self.networks.actor
        action, log_p = actor.head.sample(actor.reader(batch[Columns.OBS]))
        return {Columns.ACTIONS: action, Columns.ACTION_LOGP: log_p}

    def _forward_train(self, batch: Batch, **_: Any) -> Batch:
        return self.networks(batch)

    def get_non_inference_attributes(self) -> list[str]:
        return []

    def make_target_networks(self) -> None:
        """Do nothing, because `SacNetworks` has already made them."""

    def get_target_network_pairs(self) -> list[tuple[nn.Module, nn.Module]]:
        """Return no pairs. The learner updates the targets at each step, not once per epoch."""
        return []

    def forward_target(self, batch: Batch) -> Tensor:
        state = self.networks.target_reader(batch[Columns.OBS])
        return self.networks.target_critic(state, batch[Columns.ACTIONS]).amin(dim=0)

    def compute_q_values(self, batch: Batch) -> Tensor:
        state = self.networks.actor.reader(batch[Columns.OBS])
        return self.networks.critic(state, batch[Columns.ACTIONS]).amin(dim=0)
