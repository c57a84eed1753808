import pytest

import graphopt

RING = [(f"e{i}", f"plus{k}", f"e{(i + k) % 30}") for i in range(30) for k in (1, 2)]
LOOPS = [(f"e{i}", "campus", f"e{i}") for i in range(20)]
SMALL = {"preset": "quick", "embedding_size": 4, "calibration_rounds": 1}


@pytest.fixture(scope="module")
def looped(tmp_path_factory):
    return graphopt.load(graphopt.fit(LOOPS + RING, tmp_path_factory.mktemp("run"), **SMALL).path)


@pytest.mark.parametrize("method", ["ranker", "policy", "embed"])
def test_a_relation_of_self_loops_is_completed_with_one(looped, method):
    queries = [("e25", "campus", "?"), ("?", "campus", "e26"), ("e0", "campus", "?")]
    best = looped.complete(queries, 1, method)
    assert (best["head"] == best["tail"]).tolist() == [True, True, False]


def test_samples_keep_the_self_loops(looped):
    (sample,) = looped.generate(anonymous=False)
    assert looped.summary()["triples"] == len(sample) == 80
    assert set(sample.itertuples(index=False, name=None)) >= set(LOOPS)


def test_a_test_self_loop_can_be_a_hit():
    result = graphopt.evaluate(LOOPS + RING, test=[("e25", "campus", "e25")], **SMALL)
    assert (result.metrics["mrr"] == 1).all()


def test_an_unknown_name_can_be_skipped(looped):
    queries = [("e0", "minus", "?"), ("e0", "plus1", "?"), ("nobody", "plus1", "?")]
    with pytest.warns(graphopt.GraphOptWarning, match="Skipped 2 of 3 queries.*'minus'"):
        assert len(looped.complete(queries, 2, skip_unknown=True)) == 2
    with pytest.raises(graphopt.InputError, match="Each of the queries"):
        looped.complete(queries[0], skip_unknown=True)
