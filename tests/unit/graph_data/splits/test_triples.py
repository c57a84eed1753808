import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphopt.common.errors import InputError
from graphopt.graph_data.io.reading import read_input
from graphopt.graph_data.io.triple_tables import named_triples
from graphopt.graph_data.splits.triples import split_for_test


def split(data, share, rng=None):
    source = read_input(data)
    test = source.test and named_triples(source.test)
    return split_for_test(source.graph, test, share, 0.1, rng or np.random.default_rng(0))


def pairs(triples):
    return {frozenset((head, tail)) for head, _, tail in triples.tolist()}


@given(st.integers(0, 1000), st.integers(8, 30), st.integers(1, 6))
def test_no_held_out_pair_reaches_training_either_way_round(seed, entities, relations):
    rng = np.random.default_rng(seed)
    rows = rng.integers((entities, relations, entities), size=(200, 3))
    frame = pd.DataFrame(rows, columns=["head", "relation", "tail"])
    graph, (_, test) = split(frame, 0.1, rng)

    assert len(test) and len(graph.valid)
    assert pairs(test).isdisjoint(pairs(graph.known))
    assert pairs(graph.valid).isdisjoint(pairs(graph.train))
    assert set(test[:, ::2].flat) <= set(graph.train[:, ::2].flat)
    assert set(test[:, 1]) <= set(graph.train[:, 1])
    everything = graph.frame(np.concatenate([graph.known, test])).to_numpy().tolist()
    assert sorted(everything) == np.unique(rows, axis=0).tolist()


def test_too_few_triples_is_an_error():
    with pytest.raises(InputError, match="Too few triples"):
        split([("a", "r", "b"), ("c", "r", "d")], 0.5)


def test_given_test_triples_are_checked_for_overlap_and_keep_unseen_names(tmp_path):
    (tmp_path / "train.tsv").write_text("a\tr\tb\nb\tr\tc\n")
    (tmp_path / "test.tsv").write_text("a\tr\tz\nb\tr\ta\n")
    _, (_, test) = split(tmp_path, None)
    assert test.tolist() == [[0, 0, -1], [1, 0, 0]]

    (tmp_path / "test.tsv").write_text("a\tr\tc\nb\tr\tc\n")
    with pytest.raises(InputError, match=r"test.tsv, line 2: \(b, r, c\) is also"):
        split(tmp_path, None)
