from dataclasses import replace
from itertools import combinations
from types import SimpleNamespace

import networkx as nx
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import graphopt
from graphopt.common.errors import InputError
from graphopt.envs.degrees.process import ACTION_SCALES
from graphopt.envs.degrees.resizing import resample, resize_process
from graphopt.envs.degrees.settings import DegreeSettings
from graphopt.envs.gym_env import FormationEnv
from graphopt.envs.kernel.features import Feature
from graphopt.envs.kernel.layout import Original
from graphopt.envs.process import final_distance, rollout
from graphopt.envs.single_edge.process import EMBEDDING_SIZE, SingleEdgeProcess, node_inputs
from graphopt.envs.view import View
from graphopt.graph_data.graph import Graph
from graphopt.graph_data.io.reading import read_graph
from graphopt.graph_data.metrics.statistics import overlap, statistics
from graphopt.rllib_models.behaviour_cloning import fit_degree_process
from graphopt.rllib_models.settings import CloningSettings


def sample(formation, graph, action=None, seed=0):
    act = None if action is None else lambda _: action
    return graph.with_edges(rollout(formation, act, np.random.default_rng(seed)).edges)


def single_edge(steps=50, repeats=3):
    graph = read_graph(nx.karate_club_graph())
    process = SingleEdgeProcess(graph, node_inputs(np.zeros((34, 0)), 0), steps, repeats, 0)
    return process.with_encoder(lambda inputs, edges: np.tile(inputs, 2) + len(edges) / 100)


def test_envs_pass_gymnasiums_checker(formation):
    viewed = single_edge()
    for env in (FormationEnv(formation), FormationEnv(viewed, viewed.view.size)):
        check_env(env, skip_render_check=True)


def test_an_episode_ends_with_the_sources_edges_and_degrees(formation, clustered):
    env = FormationEnv(formation)
    env.reset(seed=0)
    ends = [env.step(np.zeros(formation.action_size))[2] for _ in range(formation.steps)]
    assert ends == [False] * (formation.steps - 1) + [True]
    made = sample(formation, clustered)
    assert made.m == clustered.m
    assert np.mean(made.degrees == clustered.degrees) > 0.97


def test_the_action_steers_the_triangles(formation, clustered):
    push = np.eye(formation.action_size)[list(ACTION_SCALES).index(Feature.CLOSES_TRIANGLE)]
    counts = [statistics(sample(formation, clustered, a))["triangles"] for a in (-push, None, push)]
    assert 1.2 * counts[0] < counts[1] < counts[2] / 1.1


def test_overlapping_cliques_are_reproduced():
    rng, cliques = np.random.default_rng(0), nx.Graph()
    for size in rng.integers(3, 8, 80):
        cliques.add_edges_from(combinations(rng.choice(1200, size, replace=False), 2))
    graph = read_graph(cliques)
    formation = fit_degree_process(graph, DegreeSettings(), CloningSettings(encoder_updates=0), 0)
    made = sample(formation, graph)
    assert made.m == graph.m
    assert statistics(made)["triangles"] == pytest.approx(statistics(graph)["triangles"], rel=0.05)
    assert overlap(graph, made) < 60


def test_shortcuts_shorten_long_paths():
    graph = read_graph(nx.watts_strogatz_graph(2000, 4, 0, seed=0))
    formation = fit_degree_process(
        graph, DegreeSettings(keep_shape=False), CloningSettings(encoder_updates=0), 0
    )
    push = np.eye(formation.action_size)[-2]
    fewest, most = (
        np.mean([statistics(sample(formation, graph, a, s))["path_length"] for s in range(4)])
        for a in (-push, push)
    )
    assert most < 0.9 * fewest


def test_expert_states_end_at_zero(formation):
    states = formation.expert_states()
    assert states.shape[1:] == (formation.steps + 1, formation.state_size)
    assert np.abs(states[:, -1, :4]).max() < 1e-3
    assert not np.allclose(states[0], states[1])


@pytest.mark.parametrize("limit", [0, 4])
def test_a_limit_on_overlap_holds(formation, clustered, limit):
    assert overlap(clustered, sample(formation, clustered)) > 6
    limited = replace(formation, original=Original.of(clustered, clustered.m * limit // 100))
    assert max(overlap(clustered, sample(limited, clustered, seed=s)) for s in range(4)) <= limit


def test_a_limit_that_cannot_be_met_is_reported():
    with pytest.raises(InputError, match=r"cannot be met.*100%"):
        graphopt.fit(nx.complete_graph(12), preset="quick", max_overlap=50)
    two_sided = graphopt.fit(nx.complete_bipartite_graph(8, 8), preset="quick", max_overlap=60)
    assert two_sided.generate()[0].number_of_edges() > 60


@pytest.mark.parametrize("n", [12, 100, 300, 3000])
def test_resampled_degrees_sum_to_the_requested_edges(formation, n):
    conditioning, template = resample(formation.conditioning, n, 3 * n, np.random.default_rng(0))
    assert (conditioning.n, conditioning.m, len(template)) == (n, 3 * n, n)
    assert 1 <= conditioning.degree.min() <= conditioning.degree.max() < n


def test_a_larger_graph_has_a_longer_tail_and_keeps_its_clustering(formation, clustered):
    larger, _ = resize_process(formation, 3000, 10 * clustered.m, np.random.default_rng(0))
    big = statistics(sample(larger, Graph.numbered(3000, clustered.edges)))
    small = statistics(sample(formation, clustered))
    assert big["max_degree"] > 2 * small["max_degree"]
    assert big["clustering"] == pytest.approx(small["clustering"], rel=0.4)


def test_repeated_communities_keep_their_chance_clustering():
    graph = read_graph(nx.planted_partition_graph(3, 40, 0.3, 0.02, seed=0))
    formation = fit_degree_process(graph, DegreeSettings(), CloningSettings(encoder_updates=0), 0)
    larger, _ = resize_process(formation, 1200, 10 * graph.m, np.random.default_rng(0))
    big = statistics(sample(larger, Graph.numbered(1200, graph.edges)))
    assert np.bincount(larger.conditioning.group).tolist() == [40] * 30
    assert big["clustering"] == pytest.approx(statistics(graph)["clustering"], rel=0.15)
    assert big["largest_component"] == 1200


def test_the_papers_process_rejects_loops_and_ends_on_repeats():
    process = single_edge(repeats=3)
    episode, one = process.episode(np.random.default_rng(0)), np.eye(EMBEDDING_SIZE)
    assert episode.advance(np.append(one[0], one[0])) is False
    assert len(episode.edges) == 0
    ends = [episode.advance(np.append(one[0], -one[0])) for _ in range(4)]
    assert ends == [False, False, False, True]
    column = process.inputs[:, 0]
    assert set(episode.edges[0]) == {column.argmax(), column.argmin()}


def test_drawn_ends_make_a_new_edge_until_the_graph_is_complete():
    graph, inputs = read_graph(nx.path_graph(4)), node_inputs(np.zeros((4, 0)), 0)
    process = SingleEdgeProcess(graph, inputs, 8, 1, 0, draw_ends=True)
    episode = rollout(process, None, np.random.default_rng(0))
    assert episode.step == 8 and sorted(map(tuple, episode.edges)) == [*combinations(range(4), 2)]


def test_a_view_holds_the_newest_edges_that_fit():
    view, inputs = View(nodes=3, edges=4, inputs=1, width=2), np.arange(10.0)[:, None]
    row = view.pack(inputs, np.array([[0, 1], [5, 7], [7, 9]]))
    assert row.tolist() == [3, 2, 5, 7, 9, 1, 2, 0, 1, 0, 0, 0, 0]


def test_samples_of_a_collection_should_vary_as_its_graphs_do():
    def distance(experts, ends):
        states = np.c_[experts, np.ones(2)][:, None]
        process = SimpleNamespace(expert_states=lambda: states)
        return final_distance(process, np.c_[ends, np.ones(2)])

    assert distance([0, 0], [1, 3]) == (1**2 + 3**2) / 2
    assert distance([-1, 1], [1, -1]) == 0 < distance([-1, 1], [0, 0])
