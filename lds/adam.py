"""Adam as a pure function, so that autograd can differentiate through its steps."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

MEAN_DECAY = 0.9
SQUARE_DECAY = 0.999
# This is added inside the square root, whose derivative at zero would otherwise be infinite.
EPSILON = 1e-8


@dataclass(frozen=True)
class Adam:
    """Weights, with Adam's running averages of their gradients and squared gradients."""

    weights: list[Tensor]
    means: list[Tensor]
    squares: list[Tensor]
    steps: int = 0

    @classmethod
    def start(cls, weights: Sequence[Tensor]) -> Adam:
        """Return the state before the first step."""
        zeros = [torch.zeros_like(weight) for weight in weights]
        return cls(list(weights), zeros, zeros).detached()

    def step(self, gradients: Sequence[Tensor], rate: float) -> Adam:
        """Return the state after one step with the learning rate `rate`."""
        steps = self.steps + 1
        rate *= (1 - SQUARE_DECAY**steps) ** 0.5 / (1 - MEAN_DECAY**steps)
        weights, means, squares = [], [], []
        for i, gradient in enumerate(gradients):
            means.append(self.means[i].lerp(gradient, 1 - MEAN_DECAY))
            squares.append(self.squares[i].lerp(gradient * gradient, 1 - SQUARE_DECAY))
            scale = (squares[i] + EPSILON).rsqrt()
            weights.append(self.weights[i].addcmul(means[i], scale, value=-rate))
        return Adam(weights, means, squares, steps)

    def detached(self) -> Adam:
        """Return the same state without its autograd history, which truncates backpropagation."""
        return Adam(
            [weight.detach().requires_grad_() for weight in self.weights],
            [mean.detach() for mean in self.means],
            [square.detach() for square in self.squares],
            self.steps,
        )
