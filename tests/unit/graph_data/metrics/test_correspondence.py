"""When the ids of two graphs are taken to name the same nodes."""

from dataclasses import replace

import networkx as nx
import numpy as np
import pytest

from graphopt.graph_data.graph import Graph, id_array
from graphopt.graph_data.metrics.correspondence import have_same_nodes
from graphopt.graph_data.metrics.generators import configuration_model

REAL = Graph.numbered(80, np.array(nx.powerlaw_cluster_graph(80, 3, 0.3, seed=1).edges))


@pytest.mark.parametrize("seed", range(6))
def test_integer_ids_match_only_if_degrees_or_edges_agree(seed):
    rng = np.random.default_rng(seed)
    rewired = configuration_model(REAL, rng)
    renumbered = Graph.numbered(80, rng.permutation(80)[rewired.edges])
    sparse = replace(REAL, ids=id_array([3, 40, *range(1000, 1078)]))
    assert have_same_nodes(REAL, rewired)
    assert not have_same_nodes(REAL, renumbered) and not have_same_nodes(sparse, renumbered)
