"""Train the final classifier on the learned graph: cross-validate, then fit on all labels.

The teacher is an addition to the paper. It is an ensemble of classic classifiers that is distilled
into the GCN and blended with it, unless the GCN alone is clearly better.
"""

from dataclasses import dataclass, replace

import numpy as np

from graphopt.lds.bilevel import Bilevel
from graphopt.lds.blend import Blend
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


def fit_final_model(run: Bilevel) -> FinalFit:
    """Restore the best graph of a finished `run`, and fit the final model on it."""
    settings, labels = run.settings, run.labels
    validation = Validation(run.geometry, labels, settings, run.seed)
    best = run.restore_best()
    if settings.edge_model == "free" and not settings.refits:  # As in the paper.
        members = {"GCN": run.class_probabilities(best)[validation.rows]}
        blend, held_out = validation.blend(members, RESULT_PRIOR)
        fitted = replace(run.to_model([best]), blend=blend)
        rows = labels.fitting if run.best.epoch else labels.train
        learners = validation.learners(labels.fitting)
        return FinalFit(fitted, validation, held_out, rows, learners)

    members = {"GCN": _cross_validate_gcn(run, validation, None)}
    blend, held_out = validation.blend(members, RESULT_PRIOR)
    learners, teacher = validation.learners(labels.known), None
    if settings.teacher and settings.consistency:
        teacher_blend, predictions = validation.blend(validation.classic, TEACHER_PRIOR)
        if not validation.is_clearly_better(held_out, predictions):
            teacher = Teacher(learners, teacher_blend)
            # The GCN may be worse than its teacher, so the predictions blend the two.
            members = {
                "GCN": _cross_validate_gcn(run, validation, teacher_blend),
                "teacher": predictions,
            }
            blend, held_out = validation.blend(members, RESULT_PRIOR)
    soft_targets = teacher.stored_probabilities if teacher else None
    networks = [
        run.fit(labels.known, number, soft_targets) for number in range(max(settings.refits, 1))
    ]
    fitted = replace(run.to_model(networks), teacher=teacher, blend=blend)
    return FinalFit(fitted, validation, held_out, labels.known, learners)


def _cross_validate_gcn(
    run: Bilevel, validation: Validation, teacher_blend: Blend | None
) -> np.ndarray:
    """Return a GCN's out-of-fold predictions. Its teacher does not see the fold either."""
    predictions = []
    for number, fold in enumerate(validation.folds):
        soft_targets = (
            teacher_blend(validation.fold_learners[number].predict_stored())
            if teacher_blend
            else None
        )
        predictions.append(
            run.class_probabilities(run.fit(fold.kept, number, soft_targets))[fold.held]
        )
    return np.vstack(predictions)
