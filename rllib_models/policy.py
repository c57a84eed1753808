"""The policy network, and a wrapper that runs a trained one without Ray."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from graphopt.common.torch_state import arrays_of, load_into, seeded
from graphopt.envs.process import Adaptive, Process
from graphopt.envs.view import View

LOG_STD_START, LOG_STD_RANGE = -1.0, (-5.0, 0.0)


def make_reader(state_size: int, view: View | None) -> tuple[nn.Module, int]:
    """Return the network that turns an observation into the policy's input, and its size."""
    if view is None:
        return nn.Identity(), state_size
    from graphopt.rllib_models.view_reader import ViewReader

    return ViewReader(state_size, view), state_size + view.width


class GaussianHead(nn.Module):
    """Outputs an action's mean and log standard deviation before tanh. The mean starts near 0."""

    def __init__(self, inputs: int, action_size: int, width: int) -> None:
        super().__init__()
        last = nn.Linear(width, 2 * action_size)
        with torch.no_grad():
            last.weight *= 0.01
            last.bias.zero_()
        self.layers = nn.Sequential(
            nn.Linear(inputs, width), nn.SiLU(), nn.Linear(width, width), nn.SiLU(), last
        )

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        mean, log_std = self.layers(inputs).chunk(2, dim=-1)
        return mean, (log_std + LOG_STD_START).clamp(*LOG_STD_RANGE)

    def sample(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """Return a reparameterised action and its log density."""
        mean, log_std = self(inputs)
        noise = torch.randn_like(mean)
        action = torch.tanh(mean + noise * log_std.exp())
        squash = torch.log(1 + 1e-6 - action.square())
        density = (-0.5 * noise.square() - log_std - squash).sum(dim=-1)
        return action, density - 0.5 * math.log(2 * math.pi) * mean.shape[-1]


class Actor(nn.Module):
    """The policy network: an observation reader followed by a Gaussian head."""

    def __init__(self, state_size: int, action_size: int, width: int, view: View | None) -> None:
        super().__init__()
        self.reader, self.inputs = make_reader(state_size, view)
        self.head = GaussianHead(self.inputs, action_size, width)

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        return self.head(self.reader(observations))


class Policy:
    """A trained policy that implements `envs.process.Act`. `view` is its subgraph input, if any."""

    def __init__(self, arrays: Mapping[str, np.ndarray], view: View | None = None) -> None:
        self.arrays, self.view = dict(arrays), view
        width, inputs = arrays["head.layers.0.weight"].shape
        state_size = inputs - (view.width if view else 0)
        action_size = len(arrays["head.layers.4.bias"]) // 2
        with seeded(0):
            self.actor = Actor(state_size, action_size, width, view)
        load_into(self.actor, arrays)

    @torch.no_grad()
    def __call__(
        self, observation: np.ndarray, rng: np.random.Generator | None = None
    ) -> np.ndarray:
        """Return the mean action, or a sampled one if `rng` is given."""
        mean, log_std = (v[0].numpy() for v in self.actor(torch.tensor(observation[None])))
        return np.tanh(mean if rng is None else rng.normal(mean, np.exp(log_std)))

    def adapt(self, process: Process) -> Process:
        """Return the process with this policy's encoder, or unchanged if it does not use one."""
        if not (self.view and isinstance(process, Adaptive)):
            return process
        reader: Any = self.actor.reader
        return process.with_encoder(reader.embed_nodes)


def untrained_policy(
    state_size: int, action_size: int, width: int, view: View | None, seed: int
) -> Policy:
    """Return the randomly initialised policy that SAC starts from."""
    with seeded(seed):
        return Policy(arrays_of(Actor(state_size, action_size, width, view)), view)
