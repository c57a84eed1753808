import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphopt.common.errors import InputError
from graphopt.graph_data.graph import id_array
from graphopt.graph_data.splits.labels import folds_of, hold_out, split_labels


@given(st.lists(st.integers(3, 30), min_size=2, max_size=5), st.integers(0, 99))
def test_every_class_is_in_each_of_three_disjoint_sets(sizes, seed):
    labels = id_array([f"c{i}" for i, size in enumerate(sizes) for _ in range(size)] + [""] * 4)
    split = split_labels(labels, None, seed)
    parts = split.train, split.outer, split.stop
    assert sorted(np.concatenate(parts)) == list(range(sum(sizes)))
    assert all(set(split.targets[part]) == set(range(len(sizes))) for part in parts)


def test_val_rows_are_halved_and_other_labels_are_not_seen():
    labels = id_array("ab" + "aabb" + "zz" + "q")
    parts = id_array(["train"] * 2 + ["val"] * 4 + ["test"] * 2 + [""])
    split = split_labels(labels, parts, 0)
    assert list(split.classes) == ["a", "b"]
    assert list(split.train) == [0, 1]
    assert list(labels[split.outer]) == list(labels[split.stop]) == ["a", "b"]
    assert list(split.targets[6:]) == [-1] * 3


def test_without_val_rows_all_sets_come_from_train():
    split = split_labels(id_array("aaabbbab"), id_array(["train"] * 6 + ["test"] * 2), 0)
    assert sorted([*split.fitting, *split.stop]) == list(range(6))


@pytest.mark.parametrize(
    ("labels", "message"),
    [("aaabbcc", "'b' has too few labels"), ("aaaa", "one class, 'a'"), ([""] * 3, "no label")],
)
def test_too_few_labels_is_an_error(labels, message):
    with pytest.raises(InputError, match=message):
        split_labels(id_array(labels), None, 0)


def test_holding_out_keeps_the_class_shares():
    targets = np.repeat([0, 1], [30, 10])
    kept, held = hold_out(np.arange(40), targets, 0.4, np.random.default_rng(0))
    assert np.bincount(targets[held]).tolist() == [12, 4]
    assert sorted([*kept, *held]) == list(range(40))


def test_a_rare_class_is_in_the_training_set():
    split = split_labels(id_array("aaaaabbc"), None, 0)
    assert set(split.targets[split.train]) == {0, 1, 2} and set(split.targets[split.stop]) == {0}


def test_folds_hold_each_row_once_and_each_class_evenly():
    targets = np.repeat([0, 1], [30, 10])
    folds = folds_of(np.arange(40), targets, 5, np.random.default_rng(0))
    assert sorted(row for fold in folds for row in fold.held) == list(range(40))
    for kept, held in folds:
        assert np.bincount(targets[held]).tolist() == [6, 2] and len({*kept, *held}) == 40
