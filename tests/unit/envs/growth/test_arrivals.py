import networkx as nx
import numpy as np
import pytest
import torch

from graphopt.common.torch_state import seeded
from graphopt.envs.growth.arrivals import grow, new_candidates
from graphopt.envs.growth.expert import ORDERS, arrival_edges, expert_choices, expert_trajectory
from graphopt.envs.growth.features import Feature
from graphopt.envs.growth.layout import SQUARES, empty_graph
from graphopt.envs.growth.process import REPORTED, reported
from graphopt.envs.kernel import layout as at
from graphopt.graph_data.graph import Graph
from graphopt.graph_data.io.reading import read_graph
from graphopt.graph_data.metrics.statistics import colours, statistics
from graphopt.rllib_models.choice_network import ChoiceNetwork

GRAPH = read_graph(nx.disjoint_union(nx.powerlaw_cluster_graph(200, 3, 0.5, 0), nx.empty_graph(3)))


def recount(graph):
    found = statistics(graph)
    by_node = ("edges", "triangles", "largest_component")
    return [found[name] / (graph.n if name in by_node else 1) for name in REPORTED]


@pytest.mark.parametrize("order", ORDERS)
def test_an_expert_trajectory_ends_at_the_observed_graph(order):
    snapshots, values = expert_trajectory(GRAPH, order, 5, np.random.default_rng(0))
    grown = Graph.numbered(GRAPH.n, snapshots[-1].edges)
    assert sorted(colours(grown)) == sorted(colours(GRAPH))
    assert values == pytest.approx(recount(GRAPH))


def test_a_grown_graph_is_simple_and_its_counts_are_right():
    with seeded(0):
        network, readout = ChoiceNetwork().compiled()
    graph = empty_graph(300, 1200, np.random.default_rng(0))
    grow(graph, new_candidates(4), network, readout, 4, 300)
    edges = graph.edges[: graph.cursor[at.EDGES]]
    assert len(edges) == Graph.numbered(300, edges).m > 300
    assert (edges[:, 1] < edges[:, 0]).all() and np.bincount(edges[:, 0]).max() == 4
    grown = Graph.numbered(300, edges)
    assert reported(graph) == pytest.approx(recount(grown))
    assert graph.node[:, SQUARES].sum() == 3 * statistics(grown)["four_cycles"] > 0


def test_a_few_weighted_candidates_stand_in_for_all_nodes():
    edges = arrival_edges(GRAPH, "degree", np.random.default_rng(0))
    few, every = (expert_choices(GRAPH.n, edges, d, 1, np.random.default_rng(0)) for d in (6, 100))
    for column in (Feature.IS_NODE, Feature.CLOSES_TRIANGLE, Feature.DEGREE):
        estimate, exact = ((one.mass * one.features[..., column]).sum() for one in (few, every))
        assert estimate == pytest.approx(exact, rel=0.05)


def test_the_compiled_network_chooses_as_the_trained_one_would():
    """The second node has one choice: to join the first, or to stop."""
    with seeded(1):
        network = ChoiceNetwork().requires_grad_(False)
    network.readout.weight *= 30
    choice = expert_choices(2, np.array([[1, 0]]), 2, 1, np.random.default_rng(0))
    logits = network(torch.tensor(choice.features[0]), torch.tensor(choice.mass[0]).log())
    rng, joined, chance = np.random.default_rng(0), 0, logits.softmax(0)[0].item()
    for _ in range(2000):
        graph = empty_graph(2, 1, rng)
        grow(graph, new_candidates(2), *network.compiled(), 1, 2)
        joined += graph.cursor[at.EDGES]
    assert abs(chance - 0.5) > 0.1 and joined / 2000 == pytest.approx(chance, abs=0.03)
