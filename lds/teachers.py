"""Classic semi-supervised guesses, which the consistency loss can teach to the GCN.

Each suits one shape of data and misleads on others, so `best_teacher` tries them first.
"""

from collections.abc import Callable, Mapping

import numpy as np
import scipy.sparse as sp
import torch
from scipy.special import log_softmax, softmax

from graphopt.graph_data.splits.labels import LabelSplit
from graphopt.lds.geometry import Geometry
from graphopt.lds.logistic import logistic_classes
from graphopt.lds.sparse import Rows

Teacher = Callable[[np.ndarray], np.ndarray]
"""Given the rows whose labels it may use, returns every row's log-probability of each class."""

FOLDS = 5


class Spreading:
    """Label spreading (Zhou et al., 2004), mostly between mutual neighbours.

    Along curved clusters, such as handwritten digits form, it reaches further than two layers.
    """

    NEIGHBOURS = 10
    ONE_SIDED_WEIGHT = 0.1
    PASSED_ON = 0.98
    STEPS = 50
    SHARPNESS = 4.0
    FLOOR = 1e-7
    """Added to every class's share, so that a row that no label reaches has no preference."""

    def __init__(self, neighbours: np.ndarray, labels: LabelSplit) -> None:
        self.labels = labels
        nearest = neighbours[:, : self.NEIGHBOURS]
        n, k = nearest.shape
        weights = np.tile(1 / np.arange(1, k + 1), n)
        links = sp.csr_array((weights, (np.arange(n).repeat(k), nearest.ravel())), (n, n))
        links = links.minimum(links.T) + self.ONE_SIDED_WEIGHT * links.maximum(links.T)
        scale = sp.diags_array(links.sum(axis=1) ** -0.5)
        self._matrix = Rows.of(sp.csr_array(scale @ links @ scale), torch.device("cpu"))

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        spread = sources = torch.from_numpy(_indicators(self.labels, rows))
        for _ in range(self.STEPS):
            spread = sources.lerp(self._matrix.times(spread), self.PASSED_ON)
        return log_softmax(self.SHARPNESS * np.log(spread.numpy() + self.FLOOR), axis=1)


class Gaussians:
    """One Gaussian for each class, with a shared covariance, fitted to all rows by EM.

    It sees through correlated columns, where distances mislead.
    """

    MOST_COLUMNS = 300
    STEPS = 15
    SHRINKAGE = 0.1
    RIDGE = 1e-3

    def __init__(self, inputs: np.ndarray, labels: LabelSplit) -> None:
        self.labels = labels
        self._values = inputs - inputs.mean(axis=0, dtype=float)
        self._scatter = self._values.T @ self._values / len(inputs)

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        known = _indicators(self.labels, rows)
        # The labels alone are too few for a covariance: begin with its diagonal.
        scores = self._scores(known, np.diag(np.diag(self._scatter)))
        for _ in range(self.STEPS):
            shares = softmax(scores, axis=1)
            shares[rows] = known[rows]
            sums = shares.T @ self._values
            between = sums.T @ (sums / (shares.sum(axis=0)[:, None] + 1e-9)) / len(shares)
            within = self._scatter - between
            scores = self._scores(shares, within + self.SHRINKAGE * np.diag(np.diag(within)))
        return log_softmax(scores, axis=1)

    def _scores(self, shares: np.ndarray, covariance: np.ndarray) -> np.ndarray:
        sizes = shares.sum(axis=0) + 1e-9
        means = self._values.T @ shares / sizes
        ridge = self.RIDGE * np.diag(self._scatter).mean() + 1e-12
        weights = np.linalg.solve(covariance + ridge * np.eye(len(covariance)), means)
        return self._values @ weights - (means * weights).sum(axis=0) / 2 + np.log(sizes)


def best_teacher(geometry: Geometry, labels: LabelSplit) -> Teacher | None:
    """The teacher with the fewest held-out errors, unless logistic regression has fewer still."""
    inputs = geometry.points.inputs
    if not isinstance(inputs, np.ndarray):
        return None  # On word counts the GCN's own guesses are better than either's.
    teachers: dict[str, Teacher] = {}
    if inputs.shape[1] <= Gaussians.MOST_COLUMNS:
        teachers["gaussians"] = Gaussians(inputs, labels)
    teachers["spreading"] = Spreading(geometry.neighbours, labels)
    errors = _held_out_errors(teachers, inputs, labels)
    return teachers.get(min(errors, key=errors.__getitem__))


def _held_out_errors(
    teachers: Mapping[str, Teacher], inputs: np.ndarray, labels: LabelSplit
) -> dict[str, int]:
    """Errors in cross-validation on the training and outer rows, and on the early-stop rows."""
    targets = labels.targets
    rows = labels.fitting[np.argsort(targets[labels.fitting], kind="stable")]
    errors = dict.fromkeys([*teachers, "logistic"], 0)
    for held in [labels.stop, *(rows[fold::FOLDS] for fold in range(min(FOLDS, len(rows))))]:
        kept = np.setdiff1d(rows, held)
        if len(np.unique(targets[kept])) < 2:
            continue
        guesses = {name: teacher(kept)[held].argmax(axis=1) for name, teacher in teachers.items()}
        guesses["logistic"] = logistic_classes(inputs[kept], targets[kept], inputs[held])
        for name, classes in guesses.items():
            errors[name] += int(np.sum(classes != targets[held]))
    return errors


def _indicators(labels: LabelSplit, rows: np.ndarray) -> np.ndarray:
    """One at each of these rows' classes, and zero everywhere else."""
    indicators = np.zeros((len(labels.targets), len(labels.classes)), np.float32)
    indicators[rows, labels.targets[rows]] = 1
    return indicators
