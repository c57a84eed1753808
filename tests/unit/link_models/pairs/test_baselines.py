import networkx as nx
import numpy as np
import pytest

from graphopt.graph_data.io.reading import read_graph
from graphopt.link_models.pairs.baselines import NEIGHBOUR_WEIGHTS, NeighbourScorer


def test_scores_agree_with_networkx():
    club = nx.karate_club_graph()
    pairs = list(nx.non_edges(club))
    graph = read_graph(club)
    ours = {name: NeighbourScorer(graph, name).score(np.array(pairs)) for name in NEIGHBOUR_WEIGHTS}
    assert list(ours["common neighbours"]) == [len(nx.common_neighbors(club, *p)) for p in pairs]
    theirs = {
        "Adamic-Adar": nx.adamic_adar_index,
        "resource allocation": nx.resource_allocation_index,
    }
    for name, index in theirs.items():
        assert ours[name] == pytest.approx([score for *_, score in index(club, pairs)])
