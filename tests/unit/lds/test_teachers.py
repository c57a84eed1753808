import numpy as np

from graphopt.graph_data.graph import id_array
from graphopt.graph_data.splits.labels import split_labels
from graphopt.lds.bilevel import Bilevel
from graphopt.lds.logistic import logistic_classes
from graphopt.lds.problem import Problem
from graphopt.lds.settings import LDSSettings
from graphopt.lds.teachers import Gaussians, Spreading

TRUTH = np.arange(600) % 2
LABELS = split_labels(id_array(str(c) if i < 20 else "" for i, c in enumerate(TRUTH)), None, 0)


def test_spreading_is_chosen_for_rings_and_teaches_them():
    rng = np.random.default_rng(0)
    turn = rng.uniform(0, 2 * np.pi, 600)
    rings = (1 + TRUTH[:, None]) * np.c_[np.cos(turn), np.sin(turn)]
    problem = Problem(rings + 0.05 * rng.normal(size=(600, 2)), LABELS, np.empty((0, 2), int))
    run = Bilevel(problem, LDSSettings(episodes=0, refits=1), 0)
    (start,) = run.episodes()
    assert isinstance(run.teacher, Spreading) and start.start == "tight"
    assert np.mean(run.finish().class_probabilities().argmax(axis=1) == TRUTH) > 0.9


def test_gaussians_gain_from_the_unlabelled_rows():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(600, 20)) + 0.7 * rng.normal(size=(600, 1))
    rows += TRUTH[:, None] * np.resize([0.9, -0.9], 20)
    known = LABELS.fitting
    taught = Gaussians(rows, LABELS)(known).argmax(axis=1)
    linear = logistic_classes(rows[known], TRUTH[known], rows)
    assert np.mean(taught == TRUTH) > max(0.95, np.mean(linear == TRUTH))
