"""Cross-validation on the known labels: what weighs, calibrates and scores every classifier."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property

import numpy as np

from graphopt.graph_data.splits.labels import Fold, LabelSplit, folds_of
from graphopt.lds.blend import Blend, Members, squared_errors
from graphopt.lds.geometry import Geometry
from graphopt.lds.learners import Learners, Logistic, indicators
from graphopt.lds.settings import LDSSettings

INVERSE_PENALTIES = (1.0, 10.0, 100.0)
LEAST_GAIN = 3.0
"""In summed squared error, to which a sure mistake adds two."""


class Validation:
    """The folds of a run. Held-out answers have a row for each of `rows`, in that order."""

    def __init__(
        self, geometry: Geometry, labels: LabelSplit, settings: LDSSettings, seed: int
    ) -> None:
        self.geometry, self.labels, self.settings, self.seed = geometry, labels, settings, seed
        if settings.edge_model == "free":
            # Free probabilities know their labels by heart, so only the others can judge them.
            self.folds = [Fold(labels.fitting, labels.stop)]
        else:
            rng = np.random.default_rng(seed)
            self.folds = folds_of(labels.known, labels.targets, settings.folds, rng)
        self.rows = np.concatenate([fold.held for fold in self.folds])
        self.truth = indicators(labels.targets[self.rows], len(labels.classes))

    def learners(self, rows: np.ndarray) -> Learners:
        """The classic classifiers, on the labels of these rows."""
        lesson = self.geometry, self.labels.only(rows), len(self.labels.classes)
        return Learners(*lesson, self._inverse_penalty, self.settings.trees, self.seed)

    @cached_property
    def fold_learners(self) -> list[Learners]:
        """With half the trees, which costs little accuracy."""
        trees = max(2, self.settings.trees // 2)
        return [replace(self.learners(fold.kept), trees=trees) for fold in self.folds]

    @cached_property
    def classic(self) -> Members:
        """The held-out answers of each classic classifier."""
        answers = [
            learners.of_stored(fold.held)
            for learners, fold in zip(self.fold_learners, self.folds, strict=True)
        ]
        return {name: np.vstack([answer[name] for answer in answers]) for name in answers[0]}

    def blend(self, members: Members, prior: Mapping[str, float]) -> tuple[Blend, np.ndarray]:
        """A blend, and held-out answers for it: each fold's come from a blend of the others."""
        answers = []
        for fold in self.folds:
            held = np.isin(self.rows, fold.held)
            others = Blend.fit(_rows_of(members, ~held), self.truth[~held], prior)
            answers.append(others(_rows_of(members, held)))
        return Blend.fit(members, self.truth, prior), np.vstack(answers)

    def is_clearly_better(self, answers: np.ndarray, others: np.ndarray) -> bool:
        """By more than the standard error of the difference, and than luck with a few rows."""
        gains = squared_errors(others, self.truth) - squared_errors(answers, self.truth)
        return bool(gains.sum() > max(gains.std() * len(gains) ** 0.5, LEAST_GAIN))

    @cached_property
    def _inverse_penalty(self) -> float:
        geometry, labels = self.geometry, self.labels

        def error(inverse_penalty: float) -> float:
            answers = [
                Logistic(geometry, labels.only(kept), len(labels.classes), inverse_penalty)(
                    geometry.points.inputs[held], geometry.neighbours[held]
                )
                for kept, held in self.folds
            ]
            return float(squared_errors(np.vstack(answers), self.truth).sum())

        return min(INVERSE_PENALTIES, key=error)


def _rows_of(members: Members, rows: np.ndarray) -> Members:
    return {name: chances[rows] for name, chances in members.items()}
