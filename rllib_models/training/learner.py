"""The SAC learner: our losses and optimisers, in RLlib's update loop."""

from typing import Any

import torch
from ray.rllib.algorithms.sac.torch.sac_torch_learner import SACTorchLearner
from ray.rllib.core import DEFAULT_MODULE_ID
from ray.rllib.core.learner.torch.torch_learner import TorchLearner
from ray.rllib.utils.metrics.metrics_logger import MetricsLogger
from torch import Tensor

from graphopt.common.arrays import Arrays, join, part
from graphopt.common.devices import Adam
from graphopt.common.torch_state import (
    arrays_of,
    load_into,
    load_optimiser,
    optimiser_arrays,
    seed_from,
)
from graphopt.rllib_models.sac import ALPHA_RATE, SacNetworks, sac_losses


class NoMetrics(MetricsLogger):
    """A metrics logger that records nothing."""

    def log_value(self, *_: Any, **__: Any) -> None:
        """Skip the learner's unused counters, which would add a fifth to an update's time."""


class FormationLearner(SACTorchLearner):
    """Replaces RLlib's SAC losses, which train only RLlib's own modules and ignore added terms."""

    def build(self) -> None:
        super().build()
        self.metrics = NoMetrics()

    @property
    def networks(self) -> SacNetworks:
        return self.module[DEFAULT_MODULE_ID].unwrapped().networks

    @property
    def log_alpha(self) -> Tensor:
        return self.curr_log_alpha[DEFAULT_MODULE_ID]

    def configure_optimizers_for_module(self, module_id: str, config: Any = None) -> None:
        groups: dict[str, Any] = self.networks.parameter_groups()
        self.optimisers = {}
        for name, (parameters, rate) in (
            groups | {"alpha": ([self.log_alpha], ALPHA_RATE)}
        ).items():
            self.optimisers[name] = Adam(parameters, rate, fused=True)
            self.register_optimizer(
                module_id=module_id,
                optimizer_name=name,
                optimizer=self.optimisers[name],
                params=parameters,
            )

    def compute_loss_for_module(
        self, *, module_id: str, config: Any, batch: Any, fwd_out: dict[str, Tensor]
    ) -> Tensor:
        self.losses = sac_losses(batch, fwd_out, self.log_alpha, self.networks.settings)
        return torch.stack(list(self.losses.values())).sum()

    def compute_gradients(self, loss_per_module: dict[str, Tensor], **_: Any) -> dict[Any, Tensor]:
        """Run one backward pass on the total loss, instead of RLlib's one per optimiser."""
        gradients = TorchLearner.compute_gradients(self, loss_per_module)
        if self.config.num_learners > 1:  # Alpha is outside the module that DDP synchronises.
            torch.distributed.all_reduce(self.log_alpha.grad)
            self.log_alpha.grad /= self.config.num_learners
        return gradients

    def postprocess_gradients(self, gradients_dict: dict[Any, Tensor]) -> dict[Any, Tensor]:
        """Skip RLlib's pass over the gradients, since nothing is clipped."""
        return gradients_dict

    def apply_gradients(self, gradients_dict: dict[Any, Tensor]) -> None:
        for optimiser in self.optimisers.values():
            optimiser.step()
        self.networks.update_targets()

    def reseed(self, *seeds: int) -> None:
        """Seed torch from `seeds` and the learner's rank, so each has its own repeatable noise."""
        rank = torch.distributed.get_rank() if self.config.num_learners > 1 else 0
        torch.set_num_threads(1)
        # torch.manual_seed would also seed GPUs that the learner does not use.
        is_cpu, index = self.log_alpha.is_cpu, self.log_alpha.device.index
        generator = torch.default_generator if is_cpu else torch.cuda.default_generators[index]
        generator.manual_seed(seed_from(*seeds, rank))

    def report(self) -> dict[str, float]:
        """Return the last update's losses, and the entropy weight."""
        losses = {name: loss.item() for name, loss in self.losses.items()}
        return losses | {"alpha": self.log_alpha.exp().item()}

    def policies(self) -> tuple[Arrays, Arrays]:
        """Return the weights of the policy being trained, and of its moving average."""
        return arrays_of(self.networks.actor), arrays_of(self.networks.average)

    def snapshot(self) -> Arrays:
        """Return the networks, the entropy weight and the optimisers' state, for `restore`."""
        moments = {name: optimiser_arrays(one) for name, one in self.optimisers.items()}
        return join(
            networks=arrays_of(self.networks),
            entropy={"log_alpha": self.log_alpha.detach().cpu().numpy().copy()},
            **moments,
        )

    def restore(self, snapshot: Arrays) -> None:
        load_into(self.networks, part(snapshot, "networks"))
        self.log_alpha.data.copy_(torch.tensor(snapshot["entropy/log_alpha"]))
        for name, optimiser in self.optimisers.items():
            load_optimiser(optimiser, part(snapshot, name))
