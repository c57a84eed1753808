"""Fit tastes to recorded choices: a conditional logit, by Newton's method."""

from typing import NamedTuple

import numpy as np
from numba import njit

NEWTON_STEPS = 10


class Choices(NamedTuple):
    """Choice i was among rows first[i]:first[i + 1], and the first of them was taken."""

    first: np.ndarray
    features: np.ndarray  # [rows, features]
    log_weight: np.ndarray  # [rows] of how many entities a sampled candidate stands for


def fit_tastes(
    choices: Choices, prior: np.ndarray, groupings: list[tuple[np.ndarray, int]], ridge: float
) -> list[np.ndarray]:
    """Fit a common taste near `prior`, then what each group of each grouping adds to it.

    A grouping is each choice's group, and the number of groups. The result has one table
    (groups, features) for each grouping; the first includes the common taste.
    """
    sizes = np.diff(choices.first)
    logits = choices.log_weight + choices.features @ prior.astype(np.float32)
    tables = []
    for group, count in [(np.zeros(len(sizes), np.int64), 1), *groupings]:
        order = np.argsort(group, kind="stable")
        members = np.split(order, np.searchsorted(group[order], np.arange(1, count)))
        table = np.stack([_newton(choices, logits, rows, ridge) for rows in members])
        row_tastes = table.astype(np.float32)[np.repeat(group, sizes)]
        logits = logits + np.einsum("ij,ij->i", choices.features, row_tastes)
        tables.append(table)
    return [prior + tables[0] + tables[1], *tables[2:]]


def _newton(choices: Choices, logits: np.ndarray, members: np.ndarray, ridge: float) -> np.ndarray:
    """The addition to `logits`' taste that minimises the members' loss plus a ridge penalty."""
    taste = np.zeros(choices.features.shape[1])
    step, best = taste, np.inf
    for _ in range(NEWTON_STEPS):
        trial = taste + step
        loss, gradient, hessian = _derivatives(choices, logits, members, trial)
        loss += ridge * trial @ trial / 2
        if loss > best:
            step = step / 3
            continue
        taste, gain, best = trial, best - loss, loss
        if gain <= 1e-4 * loss:
            break
        step = -np.linalg.solve(hessian + ridge * np.eye(len(taste)), gradient + ridge * taste)
        step /= max(1.0, np.abs(step).max() / 3)
    return taste


@njit(cache=True, fastmath=True)
def _derivatives(
    choices: Choices, logits: np.ndarray, members: np.ndarray, taste: np.ndarray
) -> tuple[float, np.ndarray, np.ndarray]:
    size = len(taste)
    loss, gradient, hessian = 0.0, np.zeros(size), np.zeros((size, size))
    for choice in members:
        rows = choices.features[choices.first[choice] : choices.first[choice + 1]]
        scores = logits[choices.first[choice] : choices.first[choice + 1]].astype(np.float64)
        for row in range(len(rows)):
            for k in range(size):
                scores[row] += rows[row, k] * taste[k]
        scores -= scores.max()
        chances = np.exp(scores)
        loss += np.log(chances.sum()) - scores[0]
        chances /= chances.sum()
        mean = np.zeros(size)
        for row in range(len(rows)):
            for k in range(size):
                mean[k] += chances[row] * rows[row, k]
        gradient += mean - rows[0]
        for row in range(len(rows)):
            if chances[row] > 1e-4:
                for k in range(size):
                    spread = chances[row] * (rows[row, k] - mean[k])
                    for j in range(size):
                        hessian[k, j] += spread * (rows[row, j] - mean[j])
    return loss, gradient, hessian
