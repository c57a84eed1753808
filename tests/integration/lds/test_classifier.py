import random

import networkx as nx
import numpy as np
import pytest
import scipy.sparse as sp
import torch
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from graphopt import InputError, LDSClassifier

TRUTH = np.array([2, 10, 33])[np.arange(300) % 3]
X = np.random.default_rng(0).normal(size=(300, 6)) + 2 * (
    np.arange(6) % 3 == np.arange(300)[:, None] % 3
)
Y = np.where(np.arange(300) < 60, TRUTH, -1)


@pytest.fixture
def model(quick):
    return LDSClassifier(settings=quick)


def test_follows_scikit_learn(model):
    with pytest.raises(NotFittedError):
        model.predict(X)
    pipeline = make_pipeline(StandardScaler(), clone(model).set_params(k=7)).fit(X[:200], Y[:200])
    fitted = pipeline[-1]
    assert fitted.settings_.k == 7 and fitted.n_features_in_ == 6
    assert fitted.classes_.tolist() == [2, 10, 33]
    assert np.mean(fitted.transduction_ == TRUTH[:200]) > 0.9
    assert np.array_equal(
        fitted.classes_[fitted.label_distributions_.argmax(1)], fitted.transduction_
    )
    assert np.allclose(pipeline.predict_proba(X[200:]).sum(axis=1), 1)
    assert pipeline.score(X[200:], TRUTH[200:]) > 0.9


@pytest.mark.parametrize("preset", ["default", "paper"])
@pytest.mark.parametrize("sparse", [False, True])
def test_survives_save_and_load(tmp_path, quick, preset, sparse):
    rows = sp.csr_array(X * (X > 1.8)) if sparse else X
    if sparse:
        rows.indices, rows.indptr = rows.indices.astype(np.int64), rows.indptr.astype(np.int64)
    model = LDSClassifier(preset, settings=quick).fit(rows[:200], Y[:200])
    model.save(tmp_path / "run")
    loaded = LDSClassifier.load(tmp_path / "run")
    assert np.array_equal(loaded.predict_proba(rows[200:]), model.predict_proba(rows[200:]))
    assert loaded.predictions_.equals(model.predictions_) and loaded.edges_.equals(model.edges_)
    assert loaded.next_.equals(model.next_) and loaded.doubted_.equals(model.doubted_)
    assert loaded.score(rows[200:], TRUTH[200:]) > 0.7


def test_new_rows_are_labelled_as_in_training_and_each_alone(model):
    inside = clone(model).fit(X, Y).transduction_[200:]
    model.fit(X[:200], Y[:200])
    assert np.mean(model.predict(X[200:]) == inside) > 0.93
    assert np.allclose(model.predict_proba(X[200:])[7], model.predict_proba(X[207:208]), atol=1e-5)


def test_test_labels_never_affect_a_prediction(model):
    split = np.repeat(["train", "", "val", "test"], [20, 10, 60, 210])
    shuffled = np.r_[TRUTH[:90], np.random.default_rng(0).permutation(TRUTH[90:])]
    shuffled[100] = 77
    first, second = (clone(model).fit(X, y, split=split) for y in (TRUTH, shuffled))
    assert np.array_equal(first.label_distributions_, second.label_distributions_)
    assert first.edges_.equals(second.edges_)
    for name, honest in first.report_["methods"].items():
        other = second.report_["methods"][name]
        assert honest["early_stop_accuracy"] == other["early_stop_accuracy"]
        assert honest["cross_validated_accuracy"] == other["cross_validated_accuracy"]
        assert honest["test_accuracy"] > 0.85 > 0.5 > other["test_accuracy"]
        assert honest["labels_learned_from"] == 90


def test_any_form_of_graph_is_the_same_start_and_reaches_new_rows(model, tmp_path):
    noise = np.random.default_rng(1).normal(size=(300, 6)) + 0.3 * X
    pairs = [(i, j) for i in range(300) for j in (i - 3, i - 30, i - 57, i - 111) if j >= 0]
    old = nx.Graph(pair for pair in pairs if pair[0] < 240)
    forms = old, nx.to_scipy_sparse_array(old, range(240)), list(old.edges)
    fits = [clone(model).fit(noise[:240], Y[:240], graph=form) for form in forms]
    assert all(fit.edges_.equals(fits[0].edges_) for fit in fits)
    assert fits[0].report_["given_edges"] == old.number_of_edges()
    links = nx.to_scipy_sparse_array(nx.Graph(pairs), range(300))
    linked = np.mean(fits[0].predict(noise[240:], graph=links) == TRUTH[240:])
    assert linked > fits[0].score(noise[240:], TRUTH[240:]) + 0.15
    fits[0].save(tmp_path / "run")
    again = LDSClassifier.load(tmp_path / "run").predict_proba(noise[240:], graph=links)
    assert np.array_equal(again, fits[0].predict_proba(noise[240:], graph=links))


def test_every_given_edge_is_listed_however_unlikely(model):
    edges = np.random.default_rng(0).integers(300, size=(600, 2))
    fitted = model.fit(X, Y, graph=edges).run_.outcome.fitted
    fitted.probabilities[fitted.given] = 0
    listed = {frozenset(pair) for pair in model.edges_[["source", "target"]].to_numpy()}
    assert listed >= {frozenset(pair) for pair in edges if pair[0] != pair[1]}


def test_a_data_frame_keeps_its_index_and_labels(model, plants):
    frame = plants.set_index("id")
    model.fit(
        frame.assign(species=frame["species"].where(plants.index.to_numpy() < 45)), label="species"
    )
    assert list(model.feature_names_in_) == ["height", "width", "planet", "soil"]
    assert list(model.predictions_["node"]) == list(frame.index)
    assert model.score(frame[frame.columns[::-1]], frame["species"]) > 0.9


def test_leaves_global_state_alone(model):
    def state():
        numpy_state = np.random.get_state()
        streams = random.getstate(), numpy_state[1].tolist(), numpy_state[2]
        return streams, torch.get_rng_state().tolist(), torch.get_num_threads()

    before = state()
    with torch.no_grad():
        model.fit(X, Y).predict(X[:5])
    assert state() == before


def test_blank_features_are_named_or_filled(model):
    holed = X.copy()
    holed[17, 4] = np.nan
    with pytest.raises(InputError, match="Row 17, column 4"):
        model.fit(holed, Y)
    assert np.isfinite(model.set_params(fill_missing=True).fit(holed, Y).label_distributions_).all()
    with pytest.raises(InputError, match=r"5 features.*expecting 6"):
        model.predict(X[:, :5])


@pytest.mark.parametrize("preset", ["default", "paper"])
@pytest.mark.parametrize(
    "rows", [np.zeros((6, 2)), np.ones((6, 1)), np.eye(6), np.arange(6.0)[:, None]]
)
def test_the_smallest_inputs_work(quick, preset, rows):
    model = LDSClassifier(preset, settings=quick | {"inner_steps": 5}).fit(rows, [0, 0, 0, 1, 1, 1])
    assert np.allclose(model.predict_proba(rows).sum(axis=1), 1)
