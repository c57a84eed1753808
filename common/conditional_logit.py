"""Fit conditional logit models by Newton's method, with weights per group or per time step."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np
import scipy.sparse as sp
from numba import njit
from scipy.sparse.linalg import spsolve

Point = TypeVar("Point", bound=Any)
DRIFT_RIDGE, DRIFT_SMOOTHNESS = 0.3, 30.0


class Choices(NamedTuple):
    """Recorded choices. Choice i is among rows first[i]:first[i + 1], with the chosen row first."""

    first: np.ndarray
    features: np.ndarray  # [rows, features]
    log_weight: np.ndarray  # [rows] log of the number of entities a candidate represents


def minimise(
    loss_at: Callable[[Point], float],
    step_at: Callable[[Point, float], Point | None],
    point: Point,
    evaluations: int,
    shrink: float,
) -> Point:
    """Minimise a loss by backtracking: a step that raises it is divided by `shrink` and retried.

    `step_at(point, gain)` is called right after `loss_at(point)`, with the last decrease in loss.
    It returns the next step, or None to stop. The loss is computed at most `evaluations` times.
    """
    least = loss_at(point)
    step = step_at(point, float("inf"))
    for _ in range(evaluations - 1):
        if step is None:
            break
        if (loss := loss_at(point + step)) > least:
            step = step / shrink
        else:
            point, gain, least = point + step, least - loss, loss
            step = step_at(point, gain)
    return point


def fit_grouped_weights(
    choices: Choices, prior: np.ndarray, groupings: list[tuple[np.ndarray, int]], ridge: float
) -> list[np.ndarray]:
    """Fit shared logit weights, then an additive offset for each group of each grouping.

    Args:
        choices: The recorded choices.
        prior: The weights that the shared ones are shrunk towards, shape (features,).
        groupings: For each grouping, the group of each choice and the number of groups.
        ridge: The strength of the L2 penalty.

    Returns:
        An array of shape (groups, features) per grouping. The first includes the shared weights.
    """
    sizes = np.diff(choices.first)
    logits = choices.log_weight + choices.features @ prior.astype(np.float32)
    tables = []
    for group, count in [(np.zeros(len(sizes), np.int64), 1), *groupings]:
        order = np.argsort(group, kind="stable")
        members = np.split(order, np.searchsorted(group[order], np.arange(1, count)))
        table = np.stack([_fit_group(choices, logits, rows, ridge) for rows in members])
        row_weights = table.astype(np.float32)[np.repeat(group, sizes)]
        logits = logits + np.einsum("ij,ij->i", choices.features, row_weights)
        tables.append(table)
    return [prior + tables[0] + tables[1], *tables[2:]]


def _fit_group(
    choices: Choices, logits: np.ndarray, members: np.ndarray, ridge: float
) -> np.ndarray:
    """Return the weight offset that minimises the loss of `members` plus the L2 penalty."""
    size = choices.features.shape[1]
    latest: dict[str, Any] = {}

    def loss_at(weights: np.ndarray) -> float:
        loss, latest["gradient"], latest["hessian"] = _derivatives(
            choices, logits, members, weights
        )
        latest["loss"] = loss + ridge * weights @ weights / 2
        return float(latest["loss"])

    def step_at(weights: np.ndarray, gain: float) -> np.ndarray | None:
        if gain <= 1e-4 * latest["loss"]:
            return None
        hessian = latest["hessian"] + ridge * np.eye(size)
        step = -np.linalg.solve(hessian, latest["gradient"] + ridge * weights)
        return step / max(1.0, np.abs(step).max() / 3)

    return minimise(loss_at, step_at, np.zeros(size), evaluations=10, shrink=3)


def fit_drifting_weights(
    choices: Choices, step: np.ndarray, choice_weight: float, start: np.ndarray
) -> np.ndarray:
    """Fit weights that drift slowly from step to step.

    Args:
        choices: The recorded choices.
        step: The step of each choice.
        choice_weight: The weight of one choice's log-likelihood, relative to the priors.
        start: The weights to start from, shape (steps, features).

    Returns:
        The fitted weights, in the shape of `start`.
    """
    steps, size = start.shape
    drift = np.diff(np.eye(steps), axis=0)
    in_time = DRIFT_SMOOTHNESS * drift.T @ drift + DRIFT_RIDGE / steps * np.eye(steps)
    prior = sp.kron(in_time, sp.eye_array(size), format="csc")
    members = [np.flatnonzero(step == one) for one in range(steps)]
    latest: dict[str, Any] = {}

    def loss_at(weights: np.ndarray) -> float:
        each = map(partial(_derivatives, choices, choices.log_weight), members, weights)
        losses, latest["gradients"], latest["hessians"] = zip(*each, strict=True)
        return float(choice_weight * sum(losses) + weights.ravel() @ prior @ weights.ravel() / 2)

    def step_at(weights: np.ndarray, gain: float) -> np.ndarray | None:
        slope = -choice_weight * np.concatenate(latest["gradients"]) - prior @ weights.ravel()
        # Only neighbouring steps are tied to each other, so the matrix is banded.
        hessian = choice_weight * sp.block_diag(latest["hessians"], "csc") + prior
        change = spsolve(hessian, slope, permc_spec="NATURAL")
        return None if slope @ change < 0.1 else change.reshape(steps, size)

    return minimise(loss_at, step_at, start.astype(np.float64), evaluations=60, shrink=2)


@njit(cache=True, fastmath=True, nogil=True)
def _derivatives(
    choices: Choices, logits: np.ndarray, members: np.ndarray, logit_weights: np.ndarray
) -> tuple[float, np.ndarray, np.ndarray]:
    size = len(logit_weights)
    loss, gradient, hessian = 0.0, np.zeros(size), np.zeros((size, size))
    for choice in members:
        rows = choices.features[choices.first[choice] : choices.first[choice + 1]]
        scores = logits[choices.first[choice] : choices.first[choice + 1]].astype(np.float64)
        for row in range(len(rows)):
            for k in range(size):
                scores[row] += rows[row, k] * logit_weights[k]
        scores -= scores.max()
        probabilities = np.exp(scores)
        loss += np.log(probabilities.sum()) - scores[0]
        probabilities /= probabilities.sum()
        mean = np.zeros(size)
        for row in range(len(rows)):
            for k in range(size):
                mean[k] += probabilities[row] * rows[row, k]
        spread = np.empty((len(rows), size))
        for row in range(len(rows)):
            root = np.sqrt(probabilities[row])
            for k in range(size):
                spread[row, k] = root * (rows[row, k] - mean[k])
        gradient += mean - rows[0]
        hessian += spread.T @ spread
    return loss, gradient, hessian
