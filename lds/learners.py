"""Classic classifiers, which serve as the baselines of every run and as the GCN's teacher.

Each is fitted on `targets`, where -1 marks an unlabelled row. Calling it with any rows,
and the indices of their nearest stored rows, returns their class probabilities.
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.sparse as sp
import torch
from scipy.special import softmax
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from graphopt.graph_data.graph import Features
from graphopt.lds.geometry import Geometry, Points
from graphopt.lds.sparse import CsrMatrix

Classifier = Callable[[Points, np.ndarray], np.ndarray]


class Logistic:
    """Logistic regression."""

    def __init__(
        self, geometry: Geometry, targets: np.ndarray, classes: int, inverse_penalty: float
    ) -> None:
        known, self._classes = np.flatnonzero(targets >= 0), classes
        inputs = geometry.points.take(known).for_comparing()
        # A word that no labelled row has would get a weight of zero, so leaving it out saves time.
        self._used = (
            np.unique(np.r_[0, inputs.nonzero()[1]]) if sp.issparse(inputs) else slice(None)
        )
        self._present = np.unique(targets[known])
        self._model = LogisticRegression(C=inverse_penalty, max_iter=300)
        if len(self._present) > 1:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", ConvergenceWarning)
                self._model.fit(inputs[:, self._used], targets[known])

    def __call__(self, points: Points, neighbours: np.ndarray) -> np.ndarray:
        probabilities = np.zeros((len(neighbours), self._classes))
        probabilities[:, self._present] = (
            self._model.predict_proba(points.for_comparing()[:, self._used].astype(float))
            if len(self._present) > 1
            else 1
        )
        return probabilities


class Forest:
    """Half random forest and half extremely randomised trees. It tolerates irrelevant columns."""

    MAX_ROWS = 5000
    """The largest sample that one tree is trained on."""
    KINDS = RandomForestClassifier, ExtraTreesClassifier
    COMPONENTS = 30
    LEAST_WEIGHT = 0.5

    def __init__(
        self, geometry: Geometry, targets: np.ndarray, classes: int, trees: int, seed: int
    ) -> None:
        known, self._classes = np.flatnonzero(targets >= 0), classes
        sample = {"bootstrap": True, "max_samples": self.MAX_ROWS}
        options = {"random_state": seed % 2**32, **(sample if len(known) > self.MAX_ROWS else {})}
        halves = zip(self._features(geometry.points.take(known)), self.KINDS, strict=True)
        self._halves = [kind(trees // 2, **options).fit(x, targets[known]) for x, kind in halves]

    def __call__(self, points: Points, neighbours: np.ndarray) -> np.ndarray:
        probabilities = np.zeros((points.n, self._classes))
        for half, inputs in zip(self._halves, self._features(points), strict=True):
            probabilities[:, half.classes_] += half.predict_proba(inputs) / 2
        return probabilities

    def _features(self, points: Points) -> tuple[Features, Features]:
        """Return the features of each half.

        The second half leaves out the plain columns to which the metric gives little weight. In a
        mixed table, tokens would crowd out the numbers, so they are reduced to a few components.
        """
        first, *others = parts = list(points.parts)
        for at, block in enumerate(points.blocks if others else ()):
            parts[at] = block.coordinates(parts[at])[:, : block.projection and self.COMPONENTS]
        chosen = list(parts)
        if points.weights and not points.blocks[0].projection:
            squares = points.weights.inputs[: first.shape[1] - 1] ** 2  # Without the constant.
            chosen[0] = first[:, np.r_[squares >= self.LEAST_WEIGHT**2 * squares.mean(), True]]
        return (np.hstack(parts), np.hstack(chosen)) if others else (first, chosen[0])


class LabelSpreading:
    """Label spreading (Zhou et al., 2004), mostly between mutual neighbours.

    It follows curved clusters, such as those of handwritten digits, further than two GCN layers.
    """

    NEIGHBOURS = 10
    ONE_SIDED_WEIGHT = 0.1
    ALPHA = 0.98
    STEPS = 50
    SHARPNESS = 4.0
    FLOOR = 1e-7
    """Added to every class's score, so that a row that no label reaches is uniform."""

    def __init__(self, geometry: Geometry, targets: np.ndarray, classes: int) -> None:
        links = self._links(geometry.neighbours, len(targets))
        links = links.minimum(links.T) + self.ONE_SIDED_WEIGHT * links.maximum(links.T)
        scale = sp.diags_array(links.sum(axis=1) ** -0.5)
        matrix = CsrMatrix.of(sp.csr_array(scale @ links @ scale), torch.device("cpu"))
        spread = sources = torch.from_numpy(one_hot(targets, classes))
        for _ in range(self.STEPS):
            spread = sources.lerp(matrix.times(spread), self.ALPHA)
        self._spread = spread.numpy()

    def __call__(self, points: Points, neighbours: np.ndarray) -> np.ndarray:
        reached = self._links(neighbours, len(self._spread)).power(2) @ self._spread
        return np.asarray(softmax(self.SHARPNESS * np.log(reached + self.FLOOR), axis=1))

    def _links(self, neighbours: np.ndarray, stored: int) -> sp.csr_array:
        nearest = neighbours[:, : self.NEIGHBOURS]
        n, k = nearest.shape
        weights = np.tile(1 / np.arange(1, k + 1), n)
        return sp.csr_array((weights, (np.arange(n).repeat(k), nearest.ravel())), (n, stored))


class GaussianClasses:
    """One Gaussian per class with a shared covariance, fitted to all rows by EM.

    It handles correlated columns, which make distances misleading.
    """

    MAX_COLUMNS = 300
    STEPS = 15
    SHRINKAGE = 0.1
    RIDGE = 1e-3

    def __init__(self, geometry: Geometry, targets: np.ndarray, classes: int) -> None:
        inputs, known = geometry.points.inputs, one_hot(targets, classes)
        self._centre = inputs.mean(axis=0, dtype=float)
        values = inputs - self._centre
        scatter = values.T @ values / len(values)
        ridge = (self.RIDGE * np.diag(scatter).mean() + 1e-12) * np.eye(len(scatter))
        # There are too few labels to estimate a full covariance, so EM starts from a diagonal one.
        self._fit(values, known, np.diag(np.diag(scatter)) + ridge)
        for _ in range(self.STEPS):
            responsibilities = np.where(
                targets[:, None] >= 0, known, self(geometry.points, geometry.neighbours)
            )
            sums = responsibilities.T @ values
            between = (
                sums.T
                @ (sums / (responsibilities.sum(axis=0)[:, None] + 1e-9))
                / len(responsibilities)
            )
            within = scatter - between
            self._fit(
                values, responsibilities, within + self.SHRINKAGE * np.diag(np.diag(within)) + ridge
            )

    def __call__(self, points: Points, neighbours: np.ndarray) -> np.ndarray:
        logits = (points.inputs - self._centre) @ self._weights + self._biases
        return np.asarray(softmax(logits, axis=1))

    def _fit(
        self, values: np.ndarray, responsibilities: np.ndarray, covariance: np.ndarray
    ) -> None:
        sizes = responsibilities.sum(axis=0) + 1e-9
        means = values.T @ responsibilities / sizes
        self._weights = np.linalg.solve(covariance, means)
        self._biases = np.log(sizes) - (means * self._weights).sum(axis=0) / 2


@dataclass(frozen=True, eq=False)
class ClassicClassifiers:
    """All the classic classifiers on one set of labels. They are fitted lazily and not stored."""

    geometry: Geometry
    targets: np.ndarray
    classes: int
    inverse_penalty: float
    trees: int
    seed: int

    @cached_property
    def _fitted(self) -> dict[str, Classifier]:
        data, inputs = (self.geometry, self.targets, self.classes), self.geometry.points.inputs
        learners: dict[str, Classifier] = {
            "logistic regression": Logistic(*data, self.inverse_penalty),
            "random forest": Forest(*data, self.trees, self.seed),
            "label spreading": LabelSpreading(*data),
        }
        if isinstance(inputs, np.ndarray) and inputs.shape[1] <= GaussianClasses.MAX_COLUMNS:
            learners["Gaussian classes"] = GaussianClasses(*data)
        return learners

    def __call__(self, points: Points, neighbours: np.ndarray) -> dict[str, np.ndarray]:
        """Return each classifier's class probabilities, by its name."""
        return {name: learner(points, neighbours) for name, learner in self._fitted.items()}

    def predict_stored(self, rows: np.ndarray | slice = slice(None)) -> dict[str, np.ndarray]:
        """Return each classifier's class probabilities for stored rows."""
        return self(self.geometry.points.take(rows), self.geometry.neighbours[rows])


def one_hot(targets: np.ndarray, classes: int) -> np.ndarray:
    """Return one-hot labels. An unlabelled row (-1) is all zeros."""
    return (targets[:, None] == np.arange(classes)).astype(np.float32)
