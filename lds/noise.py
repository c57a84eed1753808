"""All the randomness of training, drawn without touching any global state."""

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
        self._masks: dict[tuple[int, float, bool], Tensor] = {}

    def uniform(self, *shape: int) -> Tensor:
        return torch.rand(shape, generator=self._generator, device=self.device)

    def bernoulli(self, probabilities: Tensor) -> Tensor:
        return self.uniform(*probabilities.shape) < probabilities

    def kept(self, size: int, rate: float) -> Tensor:
        """`size` flags, each false with probability `rate`."""
        return self._window(size, rate, scaled=False)

    def dropout(self, values: Tensor, rate: float) -> Tensor:
        """Zero each value with probability `rate`, and keep the mean."""
        return values * self._window(values.numel(), rate, scaled=True).view(values.shape)

    def _window(self, size: int, rate: float, scaled: bool) -> Tensor:
        """A random stretch of a longer mask: a new one would cost more than the layer it feeds."""
        key = size, rate, scaled
        if key not in self._masks:
            flags = self.uniform(size + SPARE_MASK_ENTRIES) >= rate
            self._masks[key] = flags / (1 - rate) if scaled else flags
        start = int(self.numpy.integers(SPARE_MASK_ENTRIES))
        return self._masks[key][start : start + size]
