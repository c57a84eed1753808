import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from graphopt.graph_data.metrics.triple_patterns import pattern_rates, shuffle_tails


@given(st.integers(0, 1000), st.integers(10, 80))
def test_rates_equal_their_definitions(seed, count):
    triples = np.unique(np.random.default_rng(seed).integers((14, 3, 14), size=(count, 3)), axis=0)
    triples = triples[triples[:, 0] != triples[:, 2]]
    heads, relations, tails = triples.T
    typed = np.zeros((3, 14, 14))
    typed[relations, heads, tails] = 1
    directed = typed.sum(axis=0)
    either = directed + directed.T
    matrices = [directed.T, directed - 1, directed @ directed, either @ either]
    flags = [matrix[heads, tails] > 0 for matrix in matrices]
    flags.insert(1, typed[relations, tails, heads] > 0)

    rates = pattern_rates(triples, 14, 3)
    for relation in set(relations):
        np.testing.assert_allclose(
            rates[relation], [f[relations == relation].mean() for f in flags]
        )


def test_the_control_shuffles_tails_within_each_relation():
    triples = np.array([(i, i % 2, 100 + i) for i in range(40)])
    shuffled = shuffle_tails(triples, np.random.default_rng(0))
    assert (shuffled[:, :2] == triples[:, :2]).all()
    assert (shuffled[:, 2] % 2 == shuffled[:, 1]).all()
    assert sorted(shuffled[:, 2]) == list(triples[:, 2]) != list(shuffled[:, 2])
