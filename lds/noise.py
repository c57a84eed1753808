"""All the randomness of training, drawn without touching any global state."""

import math

import numpy as np
import torch
from torch import Tensor

SPARE_MASK_ENTRIES = 2**18


class Noise:
    """A stream of random numbers, named by whole numbers such as (seed, episode)."""

    def __init__(self, device: torch.device, *name: int) -> None:
        self.device = device
        self.numpy = np.random.default_rng(name)
        self._generator = torch.Generator(device).manual_seed(int(self.numpy.integers(2**62)))
        self._masks: dict[tuple[int, float], Tensor] = {}

    def uniform(self, *shape: int) -> Tensor:
        return torch.rand(shape, generator=self._generator, device=self.device)

    def bernoulli(self, probabilities: Tensor) -> Tensor:
        return self.uniform(*probabilities.shape) < probabilities

    def dropout(self, values: Tensor, rate: float) -> Tensor:
        """Zero each value with probability `rate`, and keep the mean.

        A mask is a random window on a longer one, because drawing it anew would take longer
        than the layer that it feeds.
        """
        if rate == 0:
            return values
        size = math.prod(values.shape)
        if (size, rate) not in self._masks:
            self._masks[size, rate] = (self.uniform(size + SPARE_MASK_ENTRIES) >= rate) / (1 - rate)
        start = int(self.numpy.integers(SPARE_MASK_ENTRIES))
        return values * self._masks[size, rate][start : start + size].view(values.shape)
