"""From the graph to the classifier: cross-validate, choose the teacher, fit on all labels."""

from dataclasses import dataclass, replace

import numpy as np

from graphopt.lds.bilevel import Bilevel
from graphopt.lds.blend import Blend
from graphopt.lds.fitted import Fitted, Teacher
from graphopt.lds.learners import Learners
from graphopt.lds.validation import Validation

# The shares of a blend before any label is seen.
TEACHER_PRIOR = {
    "random forest": 0.55,
    "logistic regression": 0.2,
    "label spreading": 0.15,
    "Gaussian classes": 0.1,
}
RESULT_PRIOR = {"GCN": 0.3, "teacher": 0.7}


@dataclass(frozen=True, eq=False)
class Conclusion:
    fitted: Fitted
    validation: Validation
    held_out: np.ndarray
    """Class probabilities for the rows of `validation`, each made without its label."""
    rows: np.ndarray
    """Those whose labels the result has learned from."""
    learners: Learners
    """On the same labels."""


def conclude(run: Bilevel) -> Conclusion:
    """Fit the result on the run's best graph."""
    settings, labels = run.settings, run.labels
    validation = Validation(run.geometry, labels, settings, run.seed)
    best = run.rewind()
    if settings.edge_model == "free" and not settings.refits:  # As published.
        members = {"GCN": run.chances(best)[validation.rows]}
        blend, held_out = validation.blend(members, RESULT_PRIOR)
        fitted = replace(run.fitted([best]), blend=blend)
        rows = labels.fitting if run.best.epoch else labels.train
        learners = validation.learners(labels.fitting)
        return Conclusion(fitted, validation, held_out, rows, learners)

    members = {"GCN": _held_out(run, validation, None)}
    blend, held_out = validation.blend(members, RESULT_PRIOR)
    learners, teacher = validation.learners(labels.known), None
    if settings.teacher and settings.consistency:
        mix, answers = validation.blend(validation.classic, TEACHER_PRIOR)
        if not validation.is_clearly_better(held_out, answers):
            teacher = Teacher(learners, mix)
            # A GCN may fall short of its teacher, so the teacher keeps a say in the result.
            members = {"GCN": _held_out(run, validation, mix), "teacher": answers}
            blend, held_out = validation.blend(members, RESULT_PRIOR)
    taught = teacher.of_stored if teacher else None
    networks = [run.fit(labels.known, number, taught) for number in range(max(settings.refits, 1))]
    fitted = replace(run.fitted(networks), teacher=teacher, blend=blend)
    return Conclusion(fitted, validation, held_out, labels.known, learners)


def _held_out(run: Bilevel, validation: Validation, mix: Blend | None) -> np.ndarray:
    """The answers of a GCN for each fold, whose teacher has not seen that fold either."""
    answers = []
    for number, fold in enumerate(validation.folds):
        taught = mix(validation.fold_learners[number].of_stored()) if mix else None
        answers.append(run.chances(run.fit(fold.kept, number, taught))[fold.held])
    return np.vstack(answers)
