"""The loss and the training loop that all the networks trained before SAC share."""

from collections.abc import Iterable

import numpy as np
from torch import Tensor, nn

from graphopt.common.devices import AdamW

WARM_UP, WEIGHT_DECAY, MAX_GRADIENT_NORM = 50, 0.02, 2.0


def log_likelihood(logits: Tensor) -> Tensor:
    """Return the log-softmax of each row's first candidate, which is the expert's choice."""
    return logits[:, 0] - logits.logsumexp(dim=1)


def descend(network: nn.Module, losses: Iterable[Tensor], updates: int, rate: float) -> float:
    """Train a network by AdamW, at a learning rate that rises briefly and then falls to zero.

    Args:
        network: The network, which is changed in place.
        losses: One loss per update, computed lazily.
        updates: The number of updates.
        rate: The highest learning rate.

    Returns:
        The mean loss over the last fifth of the updates.
    """
    optimiser = AdamW(network.parameters(), weight_decay=WEIGHT_DECAY, fused=True)
    warm_up, values = min(WARM_UP, updates / 10), []
    for update, loss in zip(range(updates), losses, strict=False):
        share = min(1, (update + 1) / warm_up) * (1 - update / updates) ** 1.5
        optimiser.param_groups[0]["lr"] = rate * share
        optimiser.zero_grad()
        loss.backward()
        values.append(loss.item())
        nn.utils.clip_grad_norm_(network.parameters(), MAX_GRADIENT_NORM)
        optimiser.step()
    return float(np.mean(values[-max(updates // 5, 1) :]))
