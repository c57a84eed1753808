"""Assigning drawn rows of attributes to a sample's nodes."""

from dataclasses import replace

import networkx as nx
import numpy as np
import pytest

from graphopt.envs.revision.attributes import assign_rows, fit_mixing
from graphopt.graph_data.attributes import Attribute, mixing
from graphopt.graph_data.graph import Graph


def test_mixing_is_averaged_over_the_edges_and_over_the_nodes():
    path = Graph.numbered(5, np.array([[0, 1], [1, 2], [2, 3]]))
    team = Attribute("team", np.array([0, 0, 1, 1, np.nan]), np.array(["red", "blue"]))
    age = Attribute("age", np.array([20, 30, 50, np.nan, 40]))
    found = fit_mixing(path, [team, age])
    assert found[0] == pytest.approx([2 / 3, (1 + 0.5 + 0.5 + 1) / 4])
    assert found[1, 0] == pytest.approx(mixing(age, path.edges))


def test_leaves_are_like_their_neighbours_where_hubs_are_not():
    hubs, leaves = np.array(nx.gnm_random_graph(40, 400, seed=0).edges), np.arange(40, 440)
    graph = Graph.numbered(440, np.vstack([hubs, np.stack([leaves % 40, leaves], axis=1)]))
    team, rng = Attribute("team", np.arange(440) % 4 * 1.0, np.arange(4)), np.random.default_rng(0)
    drawn = replace(team, values=np.r_[rng.permutation(40), rng.permutation(leaves)] % 4 * 1.0)
    rows = assign_rows(graph, [drawn], fit_mixing(graph, [team]), rng)
    ours = replace(drawn, values=drawn.values[rows])
    assert sorted(rows) == [*range(440)]
    assert mixing(ours, graph.edges) == pytest.approx(mixing(team, graph.edges), abs=0.02)
    assert np.mean(ours.values[leaves] == ours.values[leaves % 40]) > 0.95
