import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba import njit

from graphopt.envs.degrees.expert import add_edges, expert_order
from graphopt.envs.kernel import features
from graphopt.envs.kernel import layout as at
from graphopt.envs.kernel.candidates import describe_candidate, weigh_groups
from graphopt.envs.kernel.choice import logit
from graphopt.envs.kernel.conditioning import Conditioning
from graphopt.envs.kernel.layout import NO_ORIGINAL
from graphopt.envs.kernel.partial_graph import STATISTICS, PartialGraph, no_encoder
from graphopt.envs.kernel.turns import choose
from graphopt.graph_data.io.reading import read_graph
from graphopt.graph_data.metrics.statistics import statistics


def begin(graph, seed, draws=8):
    rng = np.random.default_rng(seed)
    return PartialGraph(Conditioning.of(graph, rng), rng, draws), rng


def running(partial):
    values = dict(zip(STATISTICS, partial.statistics(), strict=True))
    n, m = partial.conditioning.n, partial.conditioning.m
    scale = {"triangles": m, "four_cycles": m, "largest_component": n, "components": n}
    return {name: value * scale.get(name, 1) for name, value in values.items()}


@given(st.integers(0, 10_000), st.floats(0.3, 1))
def test_running_statistics_equal_a_recount(seed, progress):
    graph = read_graph(nx.powerlaw_cluster_graph(60, 3, 0.5, seed=seed))
    partial, rng = begin(graph, seed)
    partial.grow(rng.normal(size=features.COUNT), int(progress * graph.m))
    grown = nx.empty_graph(graph.n)
    grown.add_edges_from(partial.edges.tolist())
    assert grown.number_of_edges() == len(partial.edges) == int(progress * graph.m)
    assert nx.number_of_selfloops(grown) == 0

    kept, recount = running(partial), statistics(read_graph(grown))
    for name in ("triangles", "four_cycles", "largest_component"):
        assert kept[name] == pytest.approx(recount[name])
    assert kept["components"] == pytest.approx(nx.number_connected_components(grown))
    pairs = graph.degrees * (graph.degrees - 1) / 2
    closed = np.array(list(nx.triangles(grown).values()))
    assert kept["clustering"] == pytest.approx(np.mean(closed / pairs.clip(1)), rel=1e-5)


def test_an_expert_trajectory_ends_at_the_observed_graph():
    graph = read_graph(nx.davis_southern_women_graph().to_undirected())
    graph = graph.with_edges(np.vstack([graph.edges, [[0, 1], [1, 2], [20, 21]]]))
    partial, rng = begin(graph, 0)
    add_edges(partial, expert_order(graph.edges, partial.arrays, rng))
    partial.refresh(no_encoder)
    assert np.array_equal(graph.with_edges(partial.edges).edges, graph.edges)
    kept, real = running(partial), statistics(graph)
    for name in ("triangles", "clustering", "four_cycles", "assortativity", "path_length"):
        assert kept[name] == pytest.approx(real[name], rel=1e-5)


def test_triangles_stay_exact_and_cycles_approximate_at_a_large_hub():
    hubs = nx.gnm_random_graph(1500, 1500, seed=0)
    hubs.add_edges_from((hub, v) for hub in (0, 1) for v in range(2, 1400))
    graph = read_graph(hubs)
    partial, rng = begin(graph, 0)
    add_edges(partial, expert_order(graph.edges, partial.arrays, rng))
    kept, real = running(partial), statistics(graph)
    assert kept["triangles"] == pytest.approx(real["triangles"])
    assert kept["four_cycles"] == pytest.approx(real["four_cycles"], rel=0.05)


@pytest.mark.parametrize(
    "source",
    [nx.complete_graph(12), nx.star_graph(40), nx.path_graph(40), nx.gnm_random_graph(20, 170, 0)],
    ids=["complete", "star", "path", "dense"],
)
def test_extreme_graphs_get_all_their_edges(source):
    graph = read_graph(source)
    for seed in range(5):
        partial, _ = begin(graph, seed)
        partial.grow(np.zeros(features.COUNT), graph.m)
        assert graph.with_edges(partial.edges).m >= 0.99 * graph.m


@njit
def exact_and_sampled(arrays, scoring, candidates, original, trials):
    u, n = arrays.cursor[at.ACTIVE], len(arrays.node)
    exact, counts = np.zeros(n), np.zeros(n)
    weigh_groups(arrays, candidates)
    for x in range(n):
        if arrays.node[x, at.OPEN] > 0 and arrays.node[x, at.ADJACENT] != u:
            describe_candidate(arrays, scoring, candidates, np.int64(0), x)
            exact[x] = candidates.mass[0] * np.exp(logit(candidates.features, 0, scoring.weights))
    for _ in range(trials):
        counts[choose(arrays, scoring, candidates, original, False)] += 1
    return exact / exact.sum(), counts / trials


@pytest.mark.parametrize(("draws", "distance"), [(4, 0.15), (128, 0.025)])
def test_choices_follow_the_exact_softmax(draws, distance):
    graph = read_graph(nx.planted_partition_graph(3, 25, 0.25, 0.02, seed=0))
    partial, rng = begin(graph, 0, draws)
    weights = 0.3 * rng.normal(size=features.COUNT)
    partial.grow(weights, graph.m // 3)
    arguments = partial.arrays, partial.scoring(weights), partial.candidates, NO_ORIGINAL, 40_000
    exact, sampled = exact_and_sampled(*arguments)
    prior = exact_and_sampled(partial.arrays, partial.scoring(0 * weights), *arguments[2:])[0]
    assert np.abs(exact - sampled).sum() / 2 < distance < np.abs(exact - prior).sum() / 2
    assert sampled[exact == 0].sum() == 0
