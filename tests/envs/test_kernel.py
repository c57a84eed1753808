import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba import njit

from envs.blueprint import Blueprint
from envs.construction import STATISTICS, Construction, no_encoder
from envs.expert import add_edges, expert_order
from envs.kernel import features
from envs.kernel import layout as at
from envs.kernel.candidates import enter, logit, weigh_groups
from envs.kernel.growth import choose
from envs.kernel.layout import NO_ORIGINAL
from graph_data.reading import read_graph
from graph_data.statistics import statistics


def begin(graph, seed, draws=8):
    rng = np.random.default_rng(seed)
    return Construction(Blueprint.of(graph, rng), rng, draws), rng


def running(building):
    values = dict(zip(STATISTICS, building.statistics(), strict=True))
    n, m = building.plan.n, building.plan.m
    scale = {"triangles": m, "four_cycles": m, "largest_component": n, "components": n}
    return {name: value * scale.get(name, 1) for name, value in values.items()}


@given(st.integers(0, 10_000), st.floats(0.3, 1))
def test_running_statistics_equal_a_recount(seed, progress):
    graph = read_graph(nx.powerlaw_cluster_graph(60, 3, 0.5, seed=seed))
    building, rng = begin(graph, seed)
    building.grow(rng.normal(size=features.COUNT), int(progress * graph.m))
    partial = nx.empty_graph(graph.n)
    partial.add_edges_from(building.edges.tolist())
    assert partial.number_of_edges() == len(building.edges) == int(progress * graph.m)
    assert nx.number_of_selfloops(partial) == 0

    kept, recount = running(building), statistics(read_graph(partial))
    for name in ("triangles", "four_cycles", "largest_component"):
        assert kept[name] == pytest.approx(recount[name])
    assert kept["components"] == pytest.approx(nx.number_connected_components(partial))
    pairs = graph.degrees * (graph.degrees - 1) / 2
    closed = np.array(list(nx.triangles(partial).values()))
    assert kept["clustering"] == pytest.approx(np.mean(closed / pairs), rel=1e-5)


def test_an_expert_trajectory_ends_at_the_observed_graph():
    graph = read_graph(nx.davis_southern_women_graph().to_undirected())
    graph = graph.with_edges(np.vstack([graph.edges, [[0, 1], [1, 2], [20, 21]]]))
    building, rng = begin(graph, 0)
    add_edges(building, expert_order(graph.edges, building.site, rng))
    building.refresh(no_encoder)
    assert np.array_equal(graph.with_edges(building.edges).edges, graph.edges)
    kept, real = running(building), statistics(graph)
    for name in ("triangles", "clustering", "four_cycles", "assortativity", "path_length"):
        assert kept[name] == pytest.approx(real[name], rel=1e-5)


def test_triangles_stay_exact_and_cycles_close_past_a_large_hub():
    hubs = nx.gnm_random_graph(1500, 1500, seed=0)
    hubs.add_edges_from((hub, v) for hub in (0, 1) for v in range(2, 1400))
    graph = read_graph(hubs)
    building, rng = begin(graph, 0)
    add_edges(building, expert_order(graph.edges, building.site, rng))
    kept, real = running(building), statistics(graph)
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
        building, _ = begin(graph, seed)
        building.grow(np.zeros(features.COUNT), graph.m)
        assert graph.with_edges(building.edges).m >= 0.99 * graph.m


@njit
def exact_and_sampled(site, taste, slate, original, trials):
    u, n = site.cursor[at.ACTIVE], len(site.node)
    exact, counts = np.zeros(n), np.zeros(n)
    weigh_groups(site, slate)
    for x in range(n):
        if site.node[x, at.OPEN] > 0 and site.node[x, at.BESIDE] != u:
            enter(site, taste, slate, np.int64(0), x)
            exact[x] = slate.mass[0] * np.exp(logit(slate, 0, taste.weights))
    for _ in range(trials):
        counts[choose(site, taste, slate, original)] += 1
    return exact / exact.sum(), counts / trials


@pytest.mark.parametrize(("draws", "distance"), [(4, 0.15), (128, 0.025)])
def test_choices_follow_the_exact_softmax(draws, distance):
    graph = read_graph(nx.planted_partition_graph(3, 25, 0.25, 0.02, seed=0))
    building, rng = begin(graph, 0, draws)
    weights = 0.3 * rng.normal(size=features.COUNT)
    building.grow(weights, graph.m // 3)
    arguments = building.site, building.taste(weights), building.slate, NO_ORIGINAL, 40_000
    exact, sampled = exact_and_sampled(*arguments)
    prior = exact_and_sampled(building.site, building.taste(0 * weights), *arguments[2:])[0]
    assert np.abs(exact - sampled).sum() / 2 < distance < np.abs(exact - prior).sum() / 2
    assert sampled[exact == 0].sum() == 0
