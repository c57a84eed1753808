"""Revision keeps its sums exact, obeys its rules, and ends at its goal."""

from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
import torch

from graphopt.envs.kernel.conditioning import PERIODS, Conditioning
from graphopt.envs.revision.chain import Chain
from graphopt.envs.revision.goal import Goal
from graphopt.envs.revision.layout import GraphSum, Input
from graphopt.envs.revision.revising import revise_graph
from graphopt.envs.revision.reward import Reward, untrained_reward
from graphopt.graph_data.io.reading import read_graph
from graphopt.graph_data.metrics.statistics import component_sizes, overlap, statistics
from graphopt.irl_service.node_reward import NodeRewardNetwork

CLUSTERED = nx.powerlaw_cluster_graph(200, 3, 0.6, seed=0)


def graph_and_conditioning(network, **more):
    graph = read_graph(network)
    return graph, replace(Conditioning.of(graph, np.random.default_rng(0)), **more)


def randomise(graph, given):
    """Randomise the graph by running the chain without a reward."""
    chain = Chain(graph.edges, given, np.random.default_rng(1))
    size = len(chain.sums)
    chain.run(np.zeros(size), np.zeros((size, size)), 40 * graph.m, 10**9)
    return chain


def revise(start, given, goal, seed=0, sweeps=60):
    reward = Reward.of(untrained_reward(), goal.inputs)
    return revise_graph(start, given, goal, reward, sweeps, np.random.default_rng(seed))


def test_the_running_sums_equal_a_recount():
    rng = np.random.default_rng(0)
    attributes = np.c_[rng.integers(-1, 3, 200), rng.normal(size=200)].astype(np.float32)
    graph, given = graph_and_conditioning(
        CLUSTERED, encoded_attributes=attributes, categories=1, periods=np.ones(1)
    )
    goal = Goal.of(graph, given)
    chain = revise(randomise(graph, given).edges, given, goal, sweeps=20)
    sample, network = graph.with_edges(chain.edges), nx.Graph(chain.edges.tolist())
    counted, sums = statistics(sample), chain.sums
    assert sums[GraphSum.TRIANGLES] == sum(nx.triangles(network).values()) / 3
    assert sums[GraphSum.FOUR_CYCLES] == counted["four_cycles"]
    assert 100 * sums[GraphSum.COPIES] / graph.m == pytest.approx(overlap(graph, sample))
    for name in ("clustering", "assortativity"):
        assert chain.statistics()[name] == pytest.approx(counted[name], abs=1e-5)
    ours, theirs = attributes[chain.edges].transpose(1, 2, 0)
    alike = (ours[0] == theirs[0]) & (ours[0] >= 0), 1 - (ours[1] - theirs[1]) ** 2 / 2
    assert sums[chain.similarity_sums] == pytest.approx(np.sum(alike, axis=1), 1e-3)
    half = nx.Graph(chain.edges[chain.adjacency.period <= PERIODS // 2].tolist())
    assert sums[chain.closing_sums][: PERIODS // 2].sum() == sum(nx.triangles(half).values()) / 3
    early = sums[chain.early_sums][PERIODS // 2 - 1] / given.n
    assert early == pytest.approx(nx.average_clustering(half), 1e-3)
    cycles = np.bincount(np.ravel([c for c in nx.simple_cycles(network, 4) if len(c) == 4]))
    assert np.expm1(chain.inputs[: len(cycles), Input.LOG_FOUR_CYCLES]) == pytest.approx(
        cycles, 1e-4
    )
    features = Reward.of(untrained_reward(), goal.inputs).features(
        Chain(chain.edges, given, rng).inputs
    )
    assert sums[chain.similarity_sums.stop :] == pytest.approx(features.sum(axis=0), abs=0.05)


@pytest.mark.parametrize(
    "network",
    [
        nx.random_labeled_tree(150, seed=0),
        nx.disjoint_union(CLUSTERED, nx.cycle_graph(40)),
        nx.bipartite.gnmk_random_graph(40, 60, 300, seed=0),
    ],
    ids=["tree", "two components", "two sides"],
)
def test_swaps_keep_degrees_components_groups_and_sides(network):
    graph, given = graph_and_conditioning(nx.Graph(network.edges))
    sample = graph.with_edges(randomise(graph, given).edges)
    assert overlap(graph, sample) < 70
    assert np.array_equal(sample.degrees, graph.degrees)
    assert np.array_equal(component_sizes(sample.adjacency()), given.target_size)
    assert np.array_equal(given.with_groups(sample, given.group).links, given.links)
    assert nx.is_bipartite(nx.Graph(sample.edges.tolist())) == nx.is_bipartite(network)


def test_swaps_keep_each_nodes_degree_in_each_period():
    graph, given = graph_and_conditioning(CLUSTERED, periods=np.ones(1))
    chain = randomise(graph, given)
    for period in range(1, PERIODS + 1):
        ours, theirs = (
            edges[chain.adjacency.period == period] for edges in (chain.edges, graph.edges)
        )
        assert sorted(ours.ravel()) == sorted(theirs.ravel())
    assert overlap(graph, graph.with_edges(chain.edges)) < 90


def test_a_shuffled_graph_regains_its_statistics_without_more_copied_edges():
    graph, given = graph_and_conditioning(CLUSTERED)
    start, real = graph.with_edges(randomise(graph, given).edges), statistics(graph)
    sample = graph.with_edges(revise(start.edges, given, Goal.of(graph, given)).edges)
    assert statistics(start)["clustering"] < 0.7 * real["clustering"]
    for name in ("triangles", "clustering", "four_cycles", "path_length"):
        assert statistics(sample)[name] == pytest.approx(real[name], rel=0.05), name
    assert overlap(graph, sample) <= overlap(graph, start)


def test_the_edges_between_groups_go_back_to_the_given_counts():
    graph, given = graph_and_conditioning(nx.planted_partition_graph(4, 40, 0.2, 0.01, seed=0))
    strayed = nx.double_edge_swap(nx.Graph(graph.edges.tolist()), 30, 1000, seed=0)
    start = np.array(strayed.edges, np.int32)

    def group_error(edges):
        return abs(
            given.with_groups(graph.with_edges(edges), given.group).links - given.links
        ).sum()

    chain = revise(start, given, Goal.of(graph, given))
    assert group_error(start) > 100 and group_error(chain.edges) <= 0.1 * group_error(start)
    assert 2 * chain.sums[GraphSum.GROUP_ERROR] == group_error(chain.edges)


def test_a_graph_without_triangles_ends_with_none():
    network = nx.gnm_random_graph(100, 300, seed=0)
    network.remove_edges_from([c[:2] for c in nx.enumerate_all_cliques(network) if len(c) == 3])
    graph, given = graph_and_conditioning(network)
    start = randomise(graph, given)
    assert given.colour is None and start.sums[GraphSum.TRIANGLES] > 5
    assert revise(start.edges, given, Goal.of(graph, given)).sums[GraphSum.TRIANGLES] == 0


def test_the_same_seed_gives_the_same_graph():
    graph, given = graph_and_conditioning(CLUSTERED)
    start, goal = randomise(graph, given).edges, Goal.of(graph, given)
    first, again, other = (revise(start, given, goal, seed, 4).edges for seed in (0, 0, 1))
    assert np.array_equal(first, again) and not np.array_equal(first, other)


def test_revision_reads_the_network_that_inverse_rl_trains():
    network, inputs = NodeRewardNetwork(0), Goal.of(*graph_and_conditioning(CLUSTERED)).inputs
    with torch.no_grad():
        network.last.copy_(torch.linspace(-1, 1, len(network.last)))
        reward = Reward.of(
            {name: one.numpy() for name, one in network.state_dict().items()}, inputs
        )
        theirs = network(torch.tensor(reward.standardised(inputs))).numpy()
    assert reward.of_nodes(inputs) == pytest.approx(theirs - theirs.mean(), abs=1e-3)
