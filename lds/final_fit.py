"""Train the final classifier on the learned graph: cross-validate, then fit on all labels.

The teacher is an addition to the paper. It is an ensemble of classic classifiers that is distilled
into the GCN and blended with it, unless the GCN alone is clearly better.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from graphopt.lds.bilevel import Bilevel
from graphopt.lds.fitted import Teacher, TrainedModel
from graphopt.lds.learners import ClassicClassifiers
from graphopt.lds.validation import Validation

# The prior blend weights, which cross-validation then adjusts.
TEACHER_PRIOR = {
    "random forest": 0.55,
    "logistic regression": 0.2,
    "label spreading": 0.15,
    "Gaussian classes": 0.1,
}
RESULT_PRIOR = {"GCN": 0.3, "teacher": 0.7}


@dataclass(frozen=True, eq=False)
class FinalFit:
    """The final model, with the cross-validation results that the report needs."""

    fitted: TrainedModel
    validation: Validation
    held_out: np.ndarray
    """The out-of-fold class probabilities of `validation.rows`."""
    rows: np.ndarray
    """The rows whose labels the model was trained on."""
    learners: ClassicClassifiers
    """The classic classifiers, for comparison."""
    without_teacher: np.ndarray | None = None
    """The out-of-fold class probabilities of the GCN alone, if the model has a teacher."""


def fit_final_model(run: Bilevel) -> FinalFit:
    """Restore the best graph of a finished `run`, and fit the final model on it."""
    settings, labels = run.settings, run.labels
    validation = Validation(run.initial, labels, settings, run.seed)
    best = run.restore_best()
    if settings.edge_model == "free" and not settings.refits:  # As in the paper.
        members = {"GCN": run.class_probabilities(best)[validation.rows]}
        blend, held_out = validation.blend(members, RESULT_PRIOR)
        fitted = replace(run.to_model([best]), blend=blend)
        rows = labels.fitting if run.best.epoch else labels.train
        learners = validation.learners(labels.fitting, run.initial)
        return FinalFit(fitted, validation, held_out, rows, learners)

    runs = [run.for_fold(fold.kept) for fold in validation.folds]
    alone = _cross_validate_gcn(runs, validation, [None] * len(runs))
    blend, held_out = validation.blend({"GCN": alone}, RESULT_PRIOR)
    learners, teacher = validation.learners(labels.known, run.initial), None
    if settings.teacher and settings.consistency:
        # The teacher shares the learned weights of the columns, if there are any.
        geometries = [run.initial if one is run else one.edges.geometry for one in runs]
        teacher_blend, predictions = validation.blend(validation.classic(geometries), TEACHER_PRIOR)
        if not validation.is_clearly_better(held_out, predictions):
            own = learners if runs[0] is run else replace(learners, geometry=run.edges.geometry)
            teacher = Teacher(own, teacher_blend)
            targets = [
                teacher_blend(validation.fold_learners(*fold).predict_stored())
                for fold in enumerate(geometries)
            ]
            # The GCN may be worse than its teacher, so the predictions blend the two.
            members = {
                "GCN": _cross_validate_gcn(runs, validation, targets),
                "teacher": predictions,
            }
            blend, held_out = validation.blend(members, RESULT_PRIOR)
    soft_targets = teacher.stored_probabilities if teacher else None
    networks = [
        run.fit(labels.known, number, soft_targets) for number in range(max(settings.refits, 1))
    ]
    fitted = replace(run.to_model(networks), teacher=teacher, blend=blend)
    return FinalFit(
        fitted, validation, held_out, labels.known, learners, alone if teacher else None
    )


def _cross_validate_gcn(
    runs: Sequence[Bilevel], validation: Validation, soft_targets: Sequence[np.ndarray | None]
) -> np.ndarray:
    """Return a GCN's out-of-fold predictions, given each fold's run and teacher's probabilities."""
    folds = enumerate(zip(runs, validation.folds, soft_targets, strict=True))
    return np.vstack(
        [
            run.class_probabilities(run.fit(fold.kept, number, targets))[fold.held]
            for number, (run, fold, targets) in folds
        ]
    )
