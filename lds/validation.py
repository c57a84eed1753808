"""Cross-validation on the known labels, used to weight, calibrate and score the classifiers."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from graphopt.graph_data.splits.labels import Fold, LabelSplit, folds_of
from graphopt.lds.blend import Blend, Members, squared_errors
from graphopt.lds.geometry import Geometry
from graphopt.lds.learners import ClassicClassifiers, Logistic, one_hot
from graphopt.lds.settings import LDSSettings

INVERSE_PENALTIES = (1.0, 10.0, 100.0)
MIN_GAIN = 3.0
"""In summed squared error. One confident mistake adds two."""


class Validation:
    """The folds of a run. Out-of-fold predictions are in the order of `rows`."""

    def __init__(
        self, geometry: Geometry, labels: LabelSplit, settings: LDSSettings, seed: int
    ) -> None:
        self.geometry, self.labels, self.settings, self.seed = geometry, labels, settings, seed
        if settings.edge_model == "free":
            # Free probabilities memorise their labels, so only the early-stop rows are held out.
            self.folds = [Fold(labels.fitting, labels.stop)]
        else:
            rng = np.random.default_rng(seed)
            self.folds = folds_of(labels.known, labels.targets, settings.folds, rng)
        self.rows = np.concatenate([fold.held for fold in self.folds])
        self.truth = one_hot(labels.targets[self.rows], len(labels.classes))
        self._fold_learners: dict[tuple[int, Geometry], ClassicClassifiers] = {}

    def learners(self, rows: np.ndarray, geometry: Geometry) -> ClassicClassifiers:
        """Return the classic classifiers for the labels of `rows`, under a metric."""
        data = geometry, self.labels.only(rows), len(self.labels.classes)
        return ClassicClassifiers(*data, self._inverse_penalty, self.settings.trees, self.seed)

    def fold_learners(self, fold: int, geometry: Geometry) -> ClassicClassifiers:
        """Return a fold's classifiers. They use half the trees, which costs little accuracy."""
        if (fold, geometry) not in self._fold_learners:
            learners = self.learners(self.folds[fold].kept, geometry)
            self._fold_learners[fold, geometry] = replace(
                learners, trees=max(2, learners.trees // 2)
            )
        return self._fold_learners[fold, geometry]

    def classic(self, geometries: Sequence[Geometry] | None = None) -> Members:
        """Return the classic classifiers' out-of-fold predictions, under each fold's metric.

        By default all have the initial metric, which makes them the run's baselines.
        """
        predictions = [
            self.fold_learners(number, geometry).predict_stored(self.folds[number].held)
            for number, geometry in enumerate(geometries or [self.geometry] * len(self.folds))
        ]
        return {name: np.vstack([part[name] for part in predictions]) for name in predictions[0]}

    def blend(self, members: Members, prior: Mapping[str, float]) -> tuple[Blend, np.ndarray]:
        """Return a blend fitted on all folds, and out-of-fold predictions for such a blend."""
        predictions = []
        for fold in self.folds:
            held = np.isin(self.rows, fold.held)
            others = Blend.fit(_rows_of(members, ~held), self.truth[~held], prior)
            predictions.append(others(_rows_of(members, held)))
        return Blend.fit(members, self.truth, prior), np.vstack(predictions)

    def is_clearly_better(self, predictions: np.ndarray, others: np.ndarray) -> bool:
        """Test whether `predictions` beat `others` by both a standard error and `MIN_GAIN`."""
        gains = squared_errors(others, self.truth) - squared_errors(predictions, self.truth)
        return bool(gains.sum() > max(gains.std() * len(gains) ** 0.5, MIN_GAIN))

    @cached_property
    def _inverse_penalty(self) -> float:
        geometry, labels = self.geometry, self.labels

        def error(inverse_penalty: float) -> float:
            predictions = [
                Logistic(geometry, labels.only(kept), len(labels.classes), inverse_penalty)(
                    geometry.points.take(held), geometry.neighbours[held]
                )
                for kept, held in self.folds
            ]
            return float(squared_errors(np.vstack(predictions), self.truth).sum())

        return min(INVERSE_PENALTIES, key=error)


def _rows_of(members: Members, rows: np.ndarray) -> Members:
    return {name: probabilities[rows] for name, probabilities in members.items()}
