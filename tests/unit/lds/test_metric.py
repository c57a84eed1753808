import numpy as np
import pytest

from graphopt.graph_data.graph import NO_EDGES, id_array
from graphopt.graph_data.splits.labels import split_labels
from graphopt.lds.bilevel import Bilevel
from graphopt.lds.final_fit import fit_final_model
from graphopt.lds.problem import Problem
from graphopt.lds.settings import LDSSettings

TRUTH = np.arange(400) % 2
QUICK = {"inner_steps": 60, "samples": 4, "refits": 1, "teacher": False}


def train(rows, labelled, **settings):
    labels = id_array(str(c) if row < labelled else "" for row, c in enumerate(TRUTH))
    problem = Problem(rows, split_labels(labels, None, 0), NO_EDGES)
    run = Bilevel(problem, LDSSettings(**QUICK | settings), 0)
    list(run.episodes())
    return run, fit_final_model(run)


@pytest.mark.parametrize("metric", ["spectral", "euclidean"])
def test_the_metric_finds_the_useful_columns_and_the_neighbours_move(metric):
    rows = np.random.default_rng(0).normal(size=(400, 60))
    rows[:, :2] += 2.5 * TRUTH[:, None]
    (run, learned), (_, frozen) = (
        train(rows, 40, metric=metric, episodes=e, folds=2) for e in (3, 0)
    )
    shares = run.edges.views.shares(learned.fitted.points.weights)
    assert sorted([*shares][:2]) == ["feature 0", "feature 1"]
    assert sum(shares.values()) == pytest.approx(1)
    before, after = (
        np.mean(TRUTH[geometry.neighbours] == TRUTH[:, None])
        for geometry in (run.initial, run.edges.geometry)
    )
    assert after > before + 0.15
    right = [np.mean(f.fitted.class_probabilities().argmax(1) == TRUTH) for f in (learned, frozen)]
    assert right[0] > right[1] + 0.03


def test_cross_validation_does_not_credit_weights_that_memorise_the_labels():
    rows = np.random.default_rng(0).normal(size=(400, 250))
    _, result = train(rows, 80, keep_start=False, episodes=1, outer_rate=0.15)
    assert np.mean(result.held_out.argmax(1) == TRUTH[result.validation.rows]) < 0.65
