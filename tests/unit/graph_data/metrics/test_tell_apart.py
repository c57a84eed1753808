import networkx as nx

from graphopt.graph_data.io.reading import read_graph
from graphopt.graph_data.metrics.tell_apart import tell_apart


def test_another_draw_passes_and_a_rewired_graph_does_not():
    real, twin = (nx.watts_strogatz_graph(600, 6, 0.2, seed=seed) for seed in (0, 1))
    rewired = nx.double_edge_swap(real.copy(), 3000, 10**6, seed=0)
    alike, unlike = tell_apart(read_graph(real), [read_graph(twin), read_graph(rewired)])
    assert 0.4 < alike < 0.6 and unlike > 0.9
