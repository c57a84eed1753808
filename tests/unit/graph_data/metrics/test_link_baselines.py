import networkx as nx
import numpy as np
import pytest

from graphopt.graph_data.io.reading import read_graph
from graphopt.graph_data.metrics import link_baselines


def test_scores_agree_with_networkx_across_blocks(monkeypatch):
    monkeypatch.setattr(link_baselines, "BLOCK_ENTRIES", 100)
    club = nx.karate_club_graph()
    pairs = list(nx.non_edges(club))
    ours = link_baselines.neighbour_baselines(read_graph(club), np.array(pairs))
    assert list(ours["common neighbours"]) == [len(nx.common_neighbors(club, *p)) for p in pairs]
    theirs = {
        "Adamic-Adar": nx.adamic_adar_index,
        "resource allocation": nx.resource_allocation_index,
    }
    for name, index in theirs.items():
        assert ours[name] == pytest.approx([score for *_, score in index(club, pairs)])
