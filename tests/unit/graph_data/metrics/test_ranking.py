import numpy as np
import pytest

from graphopt.graph_data.metrics.ranking import filtered_ranks, rank_metrics


def test_other_true_answers_are_filtered_from_the_rank():
    scores = np.array([9.0, 8, 7, 6, 5])
    assert filtered_ranks(scores, np.array([2, 4]), np.array([0, 2, 4])).tolist() == [2, 3]


@pytest.mark.parametrize("value", [0.0, -np.inf])
def test_a_constant_scorer_gets_the_middle_rank(value):
    assert filtered_ranks(np.full(10, value), np.array([3]), np.array([3, 4])).tolist() == [5]


def test_a_nan_score_is_not_ranked_first():
    with pytest.raises(FloatingPointError):
        filtered_ranks(np.array([np.nan, 1]), np.array([0]), np.array([0]))


def test_mrr_and_hits_at_k():
    expected = {
        "mrr": (1 + 1 / 1.5 + 0.1 + 0.05) / 4,
        "hits@1": 0.25,
        "hits@3": 0.5,
        "hits@10": 0.75,
    }
    assert rank_metrics(np.array([1, 1.5, 10, 20])) == pytest.approx(expected)
