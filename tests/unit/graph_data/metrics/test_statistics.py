import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphopt.graph_data.io.reading import read_graph
from graphopt.graph_data.metrics.communities import louvain
from graphopt.graph_data.metrics.statistics import errors, overlap, statistics, structural_copying


def by_networkx(graph):
    lengths = [d for _, row in nx.shortest_path_length(graph) for d in row.values() if d]
    return {
        "nodes": len(graph),
        "edges": graph.number_of_edges(),
        "triangles": sum(nx.triangles(graph).values()) / 3,
        "clustering": nx.average_clustering(graph),
        "largest_component": max(map(len, nx.connected_components(graph))),
        "max_degree": max(d for _, d in graph.degree),
        "four_cycles": sum(len(cycle) == 4 for cycle in nx.simple_cycles(graph, 4)),
        "path_length": np.mean(lengths),
        "spectral_radius": np.linalg.eigvalsh(nx.to_numpy_array(graph, weight=None)).max(),
        "mean_core": np.mean(list(nx.core_number(graph).values())),
        "assortativity": nx.degree_assortativity_coefficient(graph),
    }


@given(st.integers(15, 90), st.integers(20, 100), st.integers(0, 1000))
def test_statistics_agree_with_networkx(n, m, seed):
    graph = nx.gnm_random_graph(n, m, seed=seed)
    assert statistics(read_graph(graph)) == pytest.approx(by_networkx(graph), rel=1e-4, abs=1e-9)


def test_statistics_of_a_real_graph():
    graph = nx.les_miserables_graph()
    assert statistics(read_graph(graph)) == pytest.approx(by_networkx(graph), rel=1e-4)


def test_cora_matches_its_published_figures(benchmark_data):
    measured = statistics(read_graph(benchmark_data / "cora"))
    expected = {"triangles": 1630, "max_degree": 168, "largest_component": 2485, "nodes": 2708}
    assert expected.items() <= measured.items()


def test_an_error_against_zero_is_undefined_and_not_zero():
    gaps = errors({"triangles": 0, "edges": 10}, {"triangles": 3, "edges": 11})
    assert np.isnan(gaps["triangles"])
    assert gaps["edges"] == 10


def test_overlap_matches_nodes_by_id():
    real = read_graph(nx.Graph([("a", "b"), ("b", "c"), ("c", "d"), ("d", "a")]))
    other = read_graph(nx.Graph([("z", "a"), ("c", "b"), ("a", "c")]))
    assert overlap(real, other) == 25


def test_structural_copying_catches_a_copy_with_shuffled_ids():
    real = read_graph(nx.powerlaw_cluster_graph(300, 3, 0.5, seed=0))
    disguised = real.with_edges(np.random.default_rng(0).permutation(real.n)[real.edges])
    fresh = read_graph(nx.powerlaw_cluster_graph(300, 3, 0.5, seed=1))
    assert overlap(real, disguised) < 5
    assert structural_copying(real, disguised) == 100
    assert structural_copying(real, fresh) < 2


def test_louvain_finds_planted_communities():
    graph = nx.planted_partition_graph(4, 30, 0.4, 0.01, seed=0)
    community, modularity = louvain(read_graph(graph).adjacency(), np.random.default_rng(0))
    found = [set(np.flatnonzero(community == c)) for c in np.unique(community)]
    assert sorted(map(sorted, found)) == sorted(map(sorted, graph.graph["partition"]))
    assert modularity == pytest.approx(nx.community.modularity(graph, found))
