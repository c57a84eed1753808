"""Stacking: combine classifiers into one calibrated prediction, fitted on held-out labels."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize_scalar, nnls
from scipy.special import softmax

Members = Mapping[str, np.ndarray]
"""Each classifier's class probabilities, for the same rows."""

FLOOR = 1e-4
LOG_POWER_BOUNDS = (-2.5, 1.5)
# A few labels cannot tell good classifiers apart, so the fit is regularised. This penalty, in units
# of summed squared error, keeps the shares near their prior and the powers near one.
PRIOR_PENALTY = 3.0


@dataclass(frozen=True)
class Blend:
    """A weighted average of classifiers, with temperature scaling before and after.

    `shares` are the weights. `powers` are the members' inverse temperatures, and `power` is that of
    the average.
    """

    powers: dict[str, float]
    shares: dict[str, float]
    power: float

    @classmethod
    def fit(cls, held_out: Members, truth: np.ndarray, prior: Mapping[str, float]) -> Blend:
        """Fit by least squares against the one-hot labels `truth`, shrinking towards `prior`."""
        powers = {
            name: _best_power(probabilities, truth) for name, probabilities in held_out.items()
        }
        errors = np.stack([(_temper(held_out[n], powers[n]) - truth).ravel() for n in powers], 1)
        expected = np.array([prior[name] for name in powers])
        penalty = PRIOR_PENALTY**0.5 * (np.eye(len(powers)) - expected[:, None] / expected.sum())
        # Both terms are homogeneous in the shares, so a soft constraint on their sum finds the best
        # proportions.
        system = np.vstack([np.ones(len(powers)), errors, penalty])
        weights = nnls(system, np.eye(1, len(system))[0])[0]
        shares = dict(zip(powers, map(float, weights / weights.sum()), strict=True))
        return cls(powers, shares, _best_power(cls(powers, shares, 1.0)(held_out), truth))

    def __call__(self, members: Members) -> np.ndarray:
        parts = (share * _temper(members[n], self.powers[n]) for n, share in self.shares.items())
        return _temper(np.asarray(sum(parts)), self.power)


def squared_errors(probabilities: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Return each row's Brier score. Unlike cross-entropy, it is bounded for a wrong label."""
    return np.asarray(((probabilities - truth) ** 2).sum(axis=1))


def _temper(probabilities: np.ndarray, power: float) -> np.ndarray:
    """Apply temperature scaling, with `power` as the inverse temperature."""
    return np.asarray(softmax(power * np.log(probabilities + FLOOR, dtype=float), axis=1))


def _best_power(probabilities: np.ndarray, truth: np.ndarray) -> float:
    def cost(log_power: float) -> float:
        errors = squared_errors(_temper(probabilities, np.exp(log_power)), truth)
        return float(errors.sum() + PRIOR_PENALTY * log_power**2)

    return float(np.exp(minimize_scalar(cost, bounds=LOG_POWER_BOUNDS, options={"xatol": 0.01}).x))
