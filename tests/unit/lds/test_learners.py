import numpy as np
import pytest

from graphopt.graph_data.graph import id_array
from graphopt.graph_data.splits.labels import split_labels
from graphopt.lds.bilevel import Bilevel
from graphopt.lds.blend import Blend
from graphopt.lds.final_fit import TEACHER_PRIOR, fit_final_model
from graphopt.lds.learners import one_hot
from graphopt.lds.problem import Problem
from graphopt.lds.settings import LDSSettings
from graphopt.lds.validation import Validation

TRUTH = np.arange(600) % 2
SETTINGS = LDSSettings(episodes=0, refits=1, folds=3, trees=20, inner_steps=60, samples=4)


def table(rows, labelled):
    labels = id_array(str(c) if i < labelled else "" for i, c in enumerate(TRUTH))
    return Problem(rows, split_labels(labels, None, 0), np.empty((0, 2), int))


def fit_model(problem):
    run = Bilevel(problem, SETTINGS, 0)
    list(run.episodes())
    return fit_final_model(run)


def accuracy(probabilities, truth=TRUTH):
    return np.mean(probabilities.argmax(axis=1) == truth)


def rings(rng):
    turn = rng.uniform(0, 2 * np.pi, 600)
    return (1 + TRUTH[:, None]) * np.c_[np.cos(turn), np.sin(turn)] + rng.normal(0, 0.05, (600, 2))


def one_useful_column(rng):
    return np.c_[
        rng.choice([-2, 2], 600) * TRUTH + rng.normal(0, 0.2, 600), rng.normal(size=(600, 20))
    ]


@pytest.mark.parametrize(
    ("make", "teacher"), [(rings, "label spreading"), (one_useful_column, "random forest")]
)
def test_the_teacher_favours_the_classifier_that_suits_the_data(make, teacher):
    fitted = fit_model(table(make(np.random.default_rng(0)), 60)).fitted
    assert fitted.teacher.blend.shares[teacher] > TEACHER_PRIOR[teacher] + 0.1
    assert accuracy(fitted.class_probabilities()) > 0.9


def test_a_good_graph_needs_no_teacher(make_problem):
    assert fit_model(make_problem(signal=0.6, true_edges=900)[0]).fitted.teacher is None


def test_out_of_fold_predictions_do_not_leak_random_labels():
    conclusion = fit_model(table(np.random.default_rng(0).normal(size=(600, 30)), 200))
    assert sorted(conclusion.validation.rows) == list(range(200))
    assert accuracy(conclusion.held_out, TRUTH[conclusion.validation.rows]) < 0.62
    assert conclusion.fitted.class_probabilities()[200:].max(axis=1).mean() < 0.62


def test_gaussians_gain_from_the_unlabelled_rows():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(600, 20)) + 0.7 * rng.normal(size=(600, 1))
    problem = table(rows + TRUTH[:, None] * np.resize([0.9, -0.9], 20), 14)
    validation = Validation(problem.geometry(SETTINGS), problem.labels, SETTINGS, 0)
    predictions = validation.learners(problem.labels.known, validation.geometry).predict_stored()
    linear = accuracy(predictions["logistic regression"])
    assert accuracy(predictions["Gaussian classes"]) > max(0.95, linear)


def test_a_blend_calibrates_an_overconfident_member_and_ignores_a_random_one():
    rng = np.random.default_rng(0)
    guesses = np.where(rng.random(600) < 0.8, TRUTH, 1 - TRUTH)
    members = {
        "overconfident": 0.98 * one_hot(guesses, 2) + 0.01,
        "random": rng.dirichlet([1, 1], 600),
    }
    blend = Blend.fit(members, one_hot(TRUTH, 2), {"overconfident": 0.5, "random": 0.5})
    assert blend.shares["overconfident"] > 0.8
    assert blend(members).max(axis=1).mean() == pytest.approx(np.mean(guesses == TRUTH), abs=0.02)
