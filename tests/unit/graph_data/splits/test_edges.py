from collections import Counter
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from graphopt.common.errors import InputError
from graphopt.graph_data.graph import Graph
from graphopt.graph_data.io.flags import Flags
from graphopt.graph_data.io.reading import read_graph
from graphopt.graph_data.splits.edges import (
    among,
    could_link,
    count_non_edges,
    sample_non_edges,
    split_edges,
)


@st.composite
def graphs(draw):
    """Any density, from pairs that repeat, come either way round, and loop."""
    n = draw(st.integers(2, 30))
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    return Graph.numbered(n, rng.integers(n, size=(draw(st.integers(0, n * n)), 2)))


def unordered(pairs):
    return {frozenset(pair) for pair in pairs.tolist()}


@given(graphs(), st.floats(0.05, 0.6), st.integers(0, 1000))
def test_a_split_partitions_the_edges_and_its_negatives_are_non_edges(graph, share, seed):
    count = round(share * graph.m)
    assume(0 < count < graph.m and count <= count_non_edges(graph))
    split = split_edges(graph, share, seed)
    train, held_out, negatives = map(
        unordered, (split.train.edges, split.held_out, split.non_edges)
    )
    assert train | held_out == unordered(graph.edges)
    assert not train & held_out
    assert len(held_out) == len(negatives) == len(split.non_edges) == count
    assert not negatives & unordered(graph.edges)
    assert all(len(pair) == 2 for pair in negatives)
    u, v = split.pairs.T
    adjacency = split.train.adjacency().toarray()
    assert not adjacency[u, v].any() and not adjacency[v, u].any()
    assert split.train.n == graph.n


@given(graphs())
def test_asking_for_every_non_edge_gives_the_complement(graph):
    drawn = sample_non_edges(graph, count_non_edges(graph), np.random.default_rng(0))
    everything = set(map(frozenset, combinations(range(graph.n), 2)))
    assert unordered(drawn) == everything - unordered(graph.edges)


@given(graphs())
def test_among_finds_edges_either_way_round(graph):
    pairs = np.indices((graph.n, graph.n)).reshape(2, -1).T
    expected = graph.adjacency().toarray().ravel() > 0
    assert np.array_equal(among(pairs, graph.edges, graph.n), expected)


def test_non_edges_are_uniform():
    star = Graph.numbered(5, np.array([[0, 1], [0, 2], [0, 3], [0, 4]]))
    rng = np.random.default_rng(0)
    counts = Counter(tuple(sample_non_edges(star, 1, rng)[0]) for _ in range(3000))
    assert len(counts) == 6
    assert all(420 < count < 580 for count in counts.values())


def test_a_million_nodes_need_no_list_of_pairs():
    graph = Graph.numbered(10**6, np.array([[0, 10**6 - 1]]))
    drawn = sample_non_edges(graph, 1000, np.random.default_rng(0))
    assert (drawn[:, 0] < drawn[:, 1]).all() and drawn.max() < graph.n


def test_the_split_depends_only_on_the_seed():
    graph = Graph.numbered(50, np.random.default_rng(0).integers(50, size=(200, 2)))
    first, again, other = (split_edges(graph, 0.1, seed).pairs for seed in (1, 1, 2))
    assert np.array_equal(first, again) and not np.array_equal(first, other)


def test_too_few_non_edges_is_an_error():
    nearly_complete = Graph.numbered(20, np.array(list(combinations(range(20), 2))[2:]))
    with pytest.raises(InputError, match="19 non-edges are needed, but only 2"):
        split_edges(nearly_complete, 0.1, 0)


@pytest.mark.parametrize(
    ("share", "words"), [(0.1, "none to test"), (0.9, "none to train"), (10, "between 0 and 1")]
)
def test_a_share_that_leaves_a_part_empty_is_an_error(share, words):
    with pytest.raises(InputError, match=words):
        split_edges(Graph.numbered(5, np.array([[0, 1], [1, 2]])), share, 0)


@pytest.mark.parametrize("flags", [Flags(directed=True), Flags(bipartite=True)])
def test_all_non_edges_are_drawn_where_order_matters(flags):
    rows = pd.DataFrame(np.random.default_rng(0).integers(7, size=(20, 2)))
    graph = read_graph(rows, flags)
    drawn = sample_non_edges(graph, count_non_edges(graph), np.random.default_rng(0))
    pairs = np.indices((graph.n, graph.n)).reshape(2, -1).T
    assert sorted(drawn.tolist()) == pairs[could_link(graph, pairs)].tolist()
