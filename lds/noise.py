"""Random numbers for training, drawn without any global state."""

import numpy as np
import torch
from torch import Tensor

SPARE_MASK_ENTRIES = 2**18


class RandomStream:
    """A stream of random numbers, identified by integers such as (seed, episode)."""

    def __init__(self, device: torch.device, *name: int) -> None:
        self.device = device
        self.numpy = np.random.default_rng(name)
        self._generator = torch.Generator(device).manual_seed(int(self.numpy.integers(2**62)))
        self._masks: dict[tuple[int, float, bool], Tensor] = {}

    def uniform(self, *shape: int) -> Tensor:
        """Draw uniform values in [0, 1)."""
        return torch.rand(shape, generator=self._generator, device=self.device)

    def bernoulli(self, probabilities: Tensor) -> Tensor:
        """Draw one flag for each probability."""
        return self.uniform(*probabilities.shape) < probabilities

    def kept(self, size: int, rate: float) -> Tensor:
        """Draw a dropout mask of `size` flags, each false with probability `rate`."""
        return self._window(size, rate, scaled=False)

    def dropout(self, values: Tensor, rate: float) -> Tensor:
        """Zero each value with probability `rate`, and scale the rest to preserve the mean."""
        return values * self._window(values.numel(), rate, scaled=True).view(values.shape)

    def _window(self, size: int, rate: float, scaled: bool) -> Tensor:
        """Return a random slice of a cached mask. A new mask would cost more than its layer."""
        key = size, rate, scaled
        if key not in self._masks:
            flags = self.uniform(size + SPARE_MASK_ENTRIES) >= rate
            self._masks[key] = flags / (1 - rate) if scaled else flags
        start = int(self.numpy.integers(SPARE_MASK_ENTRIES))
        return self._masks[key][start : start + size]
