from dataclasses import replace

import networkx as nx
import numpy as np
import pytest

import graphopt
from graphopt.graph_data.graph import pair_keys
from graphopt.graph_data.io.flags import PLAIN
from graphopt.graph_data.io.reading import read_graph
from graphopt.graph_data.splits.edges import could_link, count_non_edges, sample_non_edges
from graphopt.link_models.pairs import paths
from graphopt.link_models.pairs.evidence import Evidence
from graphopt.link_models.pairs.examples import ExampleSource, informative_nodes, walk_ends

NO_PAIRS = np.empty((0, 2), np.int64)


@pytest.fixture(scope="module")
def club():
    graph = read_graph(nx.karate_club_graph(), PLAIN)
    return graph, sample_non_edges(graph, count_non_edges(graph), np.random.default_rng(0))


def counts_of(graph, pairs):
    adjacency = graph.adjacency()
    table = paths.path_counts(adjacency.indptr, adjacency.indices, pairs)[0]
    return dict(zip(paths.COLUMNS, table.T, strict=True))


def test_path_counts_are_matrix_powers(club):
    graph, pairs = club
    a, counts = graph.adjacency().toarray(), counts_of(graph, pairs)
    step = a / graph.degrees
    powers = {
        "common": a @ a,
        "allocation": step @ a,
        "three_paths": a @ a @ a,
        "three_walk": step @ step @ a,
    }
    for name, matrix in powers.items():
        assert counts[name] == pytest.approx(matrix[tuple(pairs.T)], rel=1e-5)


def test_a_list_gets_the_same_counts_as_single_pairs():
    adjacency = read_graph(nx.powerlaw_cluster_graph(80, 4, 0.5, seed=0)).adjacency()
    pairs = np.array([(u, v) for u in (0, 50) for v in range(80) if u != v])
    together = paths.path_counts(adjacency.indptr, adjacency.indices, pairs)
    alone = [paths.path_counts(adjacency.indptr, adjacency.indices, pair[None]) for pair in pairs]
    assert np.array_equal(together, np.hstack(alone)) and together[1].any(axis=0).all()


def test_shortest_paths_agree_with_networkx():
    grid = nx.convert_node_labels_to_integers(nx.grid_2d_graph(5, 6))
    graph = read_graph(grid)
    pairs, adjacency = sample_non_edges(graph, 60, np.random.default_rng(0)), graph.adjacency()
    found = paths.shortest_paths(adjacency.indptr, adjacency.indices, pairs)
    for (u, v), (distance, chance) in zip(pairs, found, strict=True):
        routes = list(nx.all_shortest_paths(grid, u, v))
        assert distance == len(routes[0]) - 1
        assert chance == pytest.approx(sum(1 / graph.degrees[r[1:-1]].prod() for r in routes))


@pytest.mark.parametrize(("steps", "column"), [(2, "allocation"), (3, "three_walk")])
def test_hard_negatives_are_drawn_at_the_rate_that_training_corrects_for(club, steps, column):
    graph, pairs = club
    draws = 400_000
    ends = walk_ends(graph.adjacency(), steps, draws, np.random.default_rng(0))
    seen = np.bincount(pair_keys(ends, graph.n), minlength=graph.n**2)[pair_keys(pairs, graph.n)]
    expected = draws * counts_of(graph, pairs)[column] / graph.m
    assert (np.abs(seen - expected) <= 5 * np.sqrt(expected)).all()


def test_no_feature_sees_a_hidden_edge(club):
    graph, _ = club
    embedded_features = np.random.default_rng(0).normal(size=(graph.n, 4)).astype(np.float32)
    hidden = np.arange(0, graph.m, 7)
    formation = graphopt.fit(graph, preset="quick").process.pair_evidence(None)
    source = ExampleSource(
        graph, embedded_features, NO_PAIRS, np.random.default_rng(0), [formation]
    )
    source.rng = np.random.default_rng(1)
    fold = source.fold(hidden, limit=5)
    never_had_them = replace(graph, edges=np.delete(graph.edges, hidden, axis=0))
    expected = Evidence(
        never_had_them, embedded_features, np.random.default_rng(1), [formation]
    ).columns(fold.pairs)
    assert all(np.array_equal(fold.columns[name], values) for name, values in expected.items())
    assert expected["policy"].std() > 0 and expected["encoder_ours"].std() > 0
    assert np.array_equal(fold.pairs[fold.is_edge], graph.edges[hidden[:5]])
    assert could_link(graph, fold.pairs[~fold.is_edge]).all()


def test_a_huge_hub_is_subsampled_but_still_counts():
    star = read_graph(nx.star_graph(3 * paths.HUB_DEGREE))
    counts = counts_of(star, np.array([[1, 2]]))
    assert counts["common"] == [1] and counts["three_paths"] == [0]


def test_only_as_many_isolated_nodes_are_left_out_as_missing_edges_explain():
    pairs_and_lone = nx.Graph((2 * i, 2 * i + 1) for i in range(50))
    pairs_and_lone.add_nodes_from(range(100, 130))
    nodes = informative_nodes(read_graph(pairs_and_lone), np.random.default_rng(0))
    assert len(nodes) == 120 and set(range(100)) <= set(nodes)
