"""The starting taste: the weights, step by step, under which the expert's choices are likeliest."""

import torch
from torch import Tensor

RIDGE = 0.3
SMOOTHNESS = 30.0
NEWTON_STEPS = 25


def log_likelihood(logits: Tensor) -> Tensor:
    """Of each slate's first candidate, which is the expert's choice."""
    return logits[:, 0] - logits.logsumexp(dim=1)


def fit_taste(slates: list[tuple[Tensor, Tensor]], weight: float, start: Tensor) -> Tensor:
    """Newton's method on a conditional logit whose weights drift slowly from step to step.

    `slates` holds each step's features (choices, slate, features) and log masses. `weight` is
    what one recorded choice counts for against the priors.
    """
    steps, size = start.shape
    drift = torch.eye(steps, dtype=torch.float64).diff(dim=0)
    in_time = SMOOTHNESS * drift.T @ drift + RIDGE / steps * torch.eye(steps)
    prior = torch.kron(in_time, torch.eye(size, dtype=torch.float64))

    def logits(taste: Tensor) -> list[Tensor]:
        return [x @ w.float() + log_mass for (x, log_mass), w in zip(slates, taste, strict=True)]

    def objective(taste: Tensor) -> float:
        fit = sum(log_likelihood(z).double().sum() for z in logits(taste))
        return float(weight * fit - taste.ravel() @ prior @ taste.ravel() / 2)

    taste = start.double()
    best = objective(taste)
    for _ in range(NEWTON_STEPS):
        slopes, curvatures = [], []
        for (x, _), z in zip(slates, logits(taste), strict=True):
            p = z.softmax(dim=1).unsqueeze(2)
            centred = x - (p * x).sum(dim=1, keepdim=True)
            spread = (centred * p.sqrt()).reshape(-1, size)
            slopes.append(centred[:, 0].sum(dim=0))
            curvatures.append(spread.T @ spread)
        slope = weight * torch.cat(slopes).double() - prior @ taste.ravel()
        move = torch.linalg.solve(weight * torch.block_diag(*curvatures).double() + prior, slope)
        if slope @ move < 0.1:
            break
        for halving in range(12):
            trial = taste + move.reshape(steps, size) / 2**halving
            if (value := objective(trial)) > best:
                taste, best = trial, value
                break
        else:
            break
    return taste.float()
