import networkx as nx
import numpy as np

from graphopt.graph_data.io.reading import read_graph
from graphopt.graph_data.metrics.tell_apart import _walks, tell_apart


def test_auc_is_near_chance_for_the_same_model_and_high_for_a_rewired_graph():
    real, twin = (nx.watts_strogatz_graph(600, 6, 0.2, seed=seed) for seed in (0, 1))
    rewired = nx.double_edge_swap(real.copy(), 3000, 10**6, seed=0)
    alike, unlike = tell_apart(read_graph(real), [read_graph(twin), read_graph(rewired)])
    assert 0.4 < alike < 0.6 and unlike > 0.9


def test_walk_features_are_those_of_matrix_powers(monkeypatch):
    monkeypatch.setattr("graphopt.graph_data.metrics.tell_apart.BATCH", 3)
    graph = nx.disjoint_union(nx.barabasi_albert_graph(60, 2, seed=0), nx.path_graph(9))
    adjacency, nodes = read_graph(graph).adjacency(), np.random.default_rng(0).permutation(69)[:40]
    dense, power = adjacency.toarray().astype(float), np.linalg.matrix_power
    returns = [power(dense / dense.sum(axis=0), k).diagonal() for k in range(1, 9)]
    reach = [(power(dense + np.eye(69), k) > 0).sum(axis=0) for k in range(1, 4)]
    found = _walks(adjacency, nodes)
    np.testing.assert_allclose(found, np.stack(returns + reach, axis=1)[nodes], rtol=1e-5)
