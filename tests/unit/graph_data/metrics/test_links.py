import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score, roc_auc_score

from graphopt.graph_data.metrics.links import hits_at, link_metrics, list_metrics, reciprocal_ranks

tied_scores = st.lists(st.integers(0, 5), min_size=1, max_size=40)


@given(tied_scores, tied_scores)
def test_auc_and_ap_agree_with_scikit_learn(edges, non_edges):
    scores = np.array(edges + non_edges, float)
    truth = np.arange(len(scores)) < len(edges)
    metrics = link_metrics(scores, truth)
    assert metrics["auc"] == pytest.approx(100 * roc_auc_score(truth, scores))
    assert metrics["ap"] == pytest.approx(100 * average_precision_score(truth, scores))


def test_a_constant_scorer_gets_chance():
    metrics = link_metrics(np.zeros(120), np.arange(120) < 60)
    chance = {"auc": 50, "ap": 50, "hits@20": 100 * 20 / 61, "hits@50": 100 * 50 / 61}
    assert metrics == pytest.approx(chance)


def test_hits_at_k_matches_a_worked_example():
    non_edges = np.array([9.0, 7, 5, 5, 1])
    assert hits_at(np.array([10.0, 8, 6, 0]), non_edges, 2) == 0.5
    assert hits_at(np.array([5.0]), non_edges, 3) == pytest.approx(1 / 3)


def test_a_nan_score_is_refused():
    with pytest.raises(ValueError, match="not numbers"):
        link_metrics(np.array([np.nan, 1]), np.array([True, False]))


def test_list_metrics_match_a_worked_example():
    owner, rank = np.array([0, 0, 1, 1]), np.array([1, 2, 1, 2])
    found = list_metrics(owner, rank, np.array([0, 1, 0, 0], bool), np.array([3, 1]), 2)
    gain = 1 / np.log2(3)
    assert found == pytest.approx(
        {"mrr": 25, "recall@2": 100 / 6, "ndcg@2": 50 * gain / (1 + gain)}
    )
    rivals = np.array([2.0, 1.0, 0.0, 0.0])
    assert reciprocal_ranks(np.ones(2), rivals, owner).tolist() == [1 / 2.5, 1]
