"""Stacking: one calibrated answer from several classifiers, weighed on held-out labels."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize_scalar, nnls
from scipy.special import softmax

Members = Mapping[str, np.ndarray]
"""Each classifier's class probabilities, for the same rows."""

FLOOR = 1e-4
LOG_POWERS = (-2.5, 1.5)
# A few labels cannot tell good classifiers apart. In units of summed squared error, this is what
# it costs to move a share from its prior, and a power from one.
PULL = 3.0


@dataclass(frozen=True)
class Blend:
    """Each member is calibrated by a power, they are averaged, and so is the average calibrated."""

    powers: dict[str, float]
    shares: dict[str, float]
    power: float

    @classmethod
    def fit(cls, held_out: Members, truth: np.ndarray, prior: Mapping[str, float]) -> Blend:
        """By least squares against `truth`, which has a one at each row's class."""
        powers = {name: _best_power(chances, truth) for name, chances in held_out.items()}
        errors = np.stack([(_raised(held_out[n], powers[n]) - truth).ravel() for n in powers], 1)
        expected = np.array([prior[name] for name in powers])
        pull = PULL**0.5 * (np.eye(len(powers)) - expected[:, None] / expected.sum())
        # Both terms scale with the shares, so asking for any sum gives their best proportions.
        system = np.vstack([np.ones(len(powers)), errors, pull])
        weights = nnls(system, np.eye(1, len(system))[0])[0]
        shares = dict(zip(powers, map(float, weights / weights.sum()), strict=True))
        return cls(powers, shares, _best_power(cls(powers, shares, 1.0)(held_out), truth))

    def __call__(self, members: Members) -> np.ndarray:
        parts = (share * _raised(members[n], self.powers[n]) for n, share in self.shares.items())
        return _raised(np.asarray(sum(parts)), self.power)


def squared_errors(chances: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Each row's Brier score. One wrong label cannot dominate it, as it can cross-entropy."""
    return np.asarray(((chances - truth) ** 2).sum(axis=1))


def _raised(chances: np.ndarray, power: float) -> np.ndarray:
    """Temperature scaling, with the power as the inverse temperature."""
    return np.asarray(softmax(power * np.log(chances + FLOOR, dtype=float), axis=1))


def _best_power(chances: np.ndarray, truth: np.ndarray) -> float:
    def cost(log_power: float) -> float:
        errors = squared_errors(_raised(chances, np.exp(log_power)), truth)
        return float(errors.sum() + PULL * log_power**2)

    return float(np.exp(minimize_scalar(cost, bounds=LOG_POWERS, options={"xatol": 0.01}).x))
