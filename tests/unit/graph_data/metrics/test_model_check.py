import networkx as nx
import numpy as np
import pytest

from benchmarks.planted import FAMILIES, UNKNOWN, planted
from graphopt.graph_data.io.reading import read_graph
from graphopt.graph_data.metrics.generators import rewire
from graphopt.graph_data.metrics.model_check import NONE, check_models
from graphopt.graph_data.metrics.profile import Profile
from graphopt.graph_data.metrics.statistics import overlap


def profiled(graph):
    rng = np.random.default_rng(0)
    return Profile(read_graph(graph), rng), rng


@pytest.mark.parametrize("family", FAMILIES | UNKNOWN)
def test_a_planted_model_is_named_and_an_unknown_one_is_not(family):
    mechanism, ruled_out = check_models(*profiled(planted(family, 100)))
    assert family in mechanism if family in FAMILIES else mechanism == NONE
    assert mechanism not in ruled_out


@pytest.mark.parametrize("keep_degrees", [True, False])
def test_rewiring_keeps_the_edges_between_blocks(keep_degrees):
    graph, block = read_graph(nx.barabasi_albert_graph(300, 4, seed=0)), np.arange(300) % 3
    mixed = rewire(graph, block, keep_degrees, np.random.default_rng(0))

    def links(one):
        return sorted(map(sorted, block[one.edges].tolist()))

    assert links(mixed) == links(graph)
    assert np.array_equal(mixed.degrees, graph.degrees) == keep_degrees
    assert overlap(graph, mixed) < 15
