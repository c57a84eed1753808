from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
import torch

from graphopt.common.torch_state import seeded
from graphopt.envs.growth.expert import expert_choices, expert_growth_statistics
from graphopt.envs.growth.features import COUNT, Feature
from graphopt.envs.growth.layout import Schedule
from graphopt.envs.growth.orders import History, experts_of
from graphopt.envs.growth.process import (
    Arrivals,
    ClonedGrowth,
    community_profile,
    community_sizes,
)
from graphopt.envs.growth.statistics import DIRECTIONS, STATISTICS, growth_statistics
from graphopt.graph_data.graph import Graph
from graphopt.graph_data.io.reading import read_graph
from graphopt.graph_data.metrics.statistics import statistics, wl_colours
from graphopt.rllib_models.choice_network import ChoiceNetwork

GRAPH = read_graph(
    nx.disjoint_union(nx.random_partition_graph([50, 90, 60], 0.15, 0.01, 0), nx.empty_graph(3))
)
SCHEDULE = Schedule(np.linspace(0, 1, 6), np.ones(5), np.full(5, 4), np.zeros(1), np.array([64]))
NO_WEIGHTS = np.zeros(COUNT)
AT_ONCE = Schedule(np.arange(2), np.ones(1), np.full(1, 4), np.zeros(1), np.array([64]))


def history(graph, order):
    rng = np.random.default_rng(0)
    return experts_of([graph], order, rng)[0].history(rng)


def untrained(network, communities, schedule=AT_ONCE):
    n = sum(communities)
    profiles = community_profile(np.array(communities))[None]
    return ClonedGrowth(*network.compiled(), np.array([n]), profiles, schedule, 4, 4)


def assert_counted(values, graph):
    found, named = statistics(graph), dict(zip(STATISTICS, values, strict=True))
    # Growth counts the components beyond the first.
    found["components"] = nx.number_connected_components(nx.Graph(graph.adjacency())) - 1
    for name in ("edges", "triangles", "four_cycles", "components"):
        assert named[name] * graph.n == pytest.approx(found[name]), name
    for name in ("clustering", "max_degree"):
        assert named[name] == pytest.approx(found[name]), name


def grown(weights=NO_WEIGHTS):
    with seeded(0):
        arrivals = Arrivals(untrained(ChoiceNetwork(1), [150, 100, 50]), np.random.default_rng(0))
    arrivals.grow(weights)
    return arrivals


@pytest.mark.parametrize("order", ["degree", "shell"])
def test_an_expert_trajectory_ends_at_the_observed_graph(order):
    formation = history(GRAPH, order)
    assert sorted(wl_colours(Graph.numbered(GRAPH.n, formation.edges))) == sorted(wl_colours(GRAPH))
    assert_counted(
        expert_growth_statistics(formation, SCHEDULE, np.random.default_rng(0))[-1], GRAPH
    )


def test_communities_arrive_densest_first_and_only_if_they_are_beyond_chance():
    assert history(GRAPH, "degree").communities == pytest.approx([90, 60, 50, 1, 1, 1], abs=2)
    attached = read_graph(nx.barabasi_albert_graph(500, 4, seed=0))
    assert history(attached, "degree").communities.tolist() == [500]


def test_communities_are_repeated_and_a_graph_without_them_is_scaled_up():
    profile = community_profile(np.array([128, 96, 32]))
    assert community_sizes(profile, 256).tolist() == [128, 96, 32]
    assert community_sizes(profile, 768).tolist() == [128] * 3 + [96] * 3 + [32] * 3
    assert community_sizes(community_profile(np.array([256])), 768).tolist() == [768]


def test_in_shell_order_a_mesh_grows_only_at_its_boundary():
    mesh = history(read_graph(nx.triangular_lattice_graph(8, 12)), "shell")
    picks = expert_choices(mesh, AT_ONCE, 30, 1, np.random.default_rng(0)).features[3:, -1]
    picks = picks[picks[:, Feature.IS_NODE] == 1]
    further = picks[picks[:, Feature.NO_PARTNER_YET] == 0]
    assert not picks[:, Feature.IS_ENCLOSED].any()
    assert further[:, [Feature.BOUNDARY_EDGE, Feature.BARE_EDGE]].any(axis=1).all()


def test_a_grown_graph_is_simple_and_its_counts_are_right():
    arrivals = grown()
    edges, graph = arrivals.edges, Graph.numbered(300, arrivals.edges)
    assert len(edges) == graph.m > 300 and statistics(graph)["four_cycles"] > 0
    assert (edges[:, 1] < edges[:, 0]).all() and np.bincount(edges[:, 0]).max() == 4
    assert_counted(growth_statistics(arrivals.graph), graph)


@pytest.mark.parametrize("total", range(len(STATISTICS)), ids=STATISTICS)
def test_each_action_direction_raises_its_statistic(total):
    lower, higher = (
        growth_statistics(grown(size * DIRECTIONS[total]).graph)[total] for size in (-2, 2)
    )
    assert lower < higher


@pytest.mark.parametrize("feature", ["IS_NODE", "CLOSES_TRIANGLE", "DEGREE", "IS_OUTSIDE"])
def test_a_few_weighted_candidates_represent_all_nodes(feature):
    def total(draws):
        choices = expert_choices(
            history(GRAPH, "degree"), AT_ONCE, draws, 1, np.random.default_rng(0)
        )
        return (choices.mass * choices.features[..., Feature[feature]])[:, :-1].sum()

    assert total(6) == pytest.approx(total(100), rel=0.05)


def test_the_compiled_network_chooses_as_the_trained_one_would():
    """The second node, in the fourth step, has one choice: to join the first, or to stop."""
    with seeded(1):
        network = ChoiceNetwork(5).requires_grad_(False)
        network.step_bias.normal_()
        network.step_readout.normal_(std=20)
    rng, joins = np.random.default_rng(0), History(np.array([[1, 0]]), np.array([2]))
    first = [torch.tensor(column[:1]) for column in expert_choices(joins, SCHEDULE, 4, 1, rng)]
    chance, clone = network.log_likelihood(*first).exp().item(), untrained(network, [2], SCHEDULE)

    def share_joined(clone):
        graphs = [Arrivals(clone, rng) for _ in range(2000)]
        for one in graphs * clone.steps:
            one.grow(NO_WEIGHTS)
        return np.mean([len(one.edges) for one in graphs])

    assert abs(chance - 0.5) > 0.1 and share_joined(clone) == pytest.approx(chance, abs=0.03)
    assert share_joined(replace(clone, readout=0 * clone.readout)) == pytest.approx(0.5, abs=0.03)
