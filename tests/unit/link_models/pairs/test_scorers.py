from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
from sklearn.preprocessing import normalize

from graphopt.graph_data.graph import simple_edges
from graphopt.graph_data.io.reading import read_graph
from graphopt.graph_data.metrics.links import link_metrics
from graphopt.graph_data.splits.edges import among, could_link, split_edges
from graphopt.link_models.pairs.embedding import Embedding, train_embedding
from graphopt.link_models.pairs.lists import top_partners
from graphopt.link_models.pairs.ranker import Ranker, train_ranker
from graphopt.link_models.pairs.scorer import score_pairs
from graphopt.link_models.pairs.search import top_links
from graphopt.link_models.pairs.vgae import train_vgae


def no_features(graph):
    return np.zeros((graph.n, 0), np.float32)


def ranker(graph, embedded_features, seed=0):
    return Ranker(graph, train_ranker(graph, embedded_features, seed))


def embed(graph, embedded_features, seed=0):
    return Embedding(graph, train_embedding(graph, embedded_features, seed, "cpu"))


def vgae(graph, embedded_features, seed=0):
    return train_vgae(
        replace(graph, features=embedded_features if embedded_features.size else None), seed, "cpu"
    )


def auc_of(scorer, split):
    return link_metrics(score_pairs(scorer, split.pairs), split.truth)["auc"]


@pytest.fixture(scope="module")
def nearby():
    return split_edges(read_graph(nx.random_geometric_graph(300, 0.1, seed=0)), 0.1, 0)


@pytest.fixture(scope="module")
def trained(nearby):
    return ranker(nearby.train, no_features(nearby.train))


@pytest.mark.parametrize("train", [ranker, embed, vgae])
def test_it_learns_and_repeats_with_a_seed(nearby, train):
    graph = nearby.train
    first, again = (train(graph, no_features(graph)) for _ in range(2))
    assert auc_of(first, nearby) > 93
    assert np.array_equal(first.score(nearby.pairs), again.score(nearby.pairs))


@pytest.mark.parametrize("train", [ranker, embed])
def test_node_features_find_links_that_structure_cannot(train):
    rng = np.random.default_rng(0)
    topic = np.arange(600) // 20
    sparse = nx.planted_partition_graph(30, 20, 0.07, 0, seed=0)
    embedded_features = normalize(
        rng.normal(size=(30, 16))[topic] + 0.2 * rng.normal(size=(600, 16))
    )
    split = split_edges(read_graph(sparse), 0.2, 0)
    blind = auc_of(train(split.train, no_features(split.train)), split)
    assert auc_of(train(split.train, embedded_features.astype(np.float32)), split) > max(
        blind + 15, 92
    )


def test_the_top_scores_are_calibrated(nearby, trained):
    pairs, scores = top_links(trained, 100)
    precision = among(pairs, simple_edges(nearby.held_out, 300), 300).mean()
    assert precision > 0.4
    assert scores.mean() == pytest.approx(precision, abs=0.15)


def test_the_shortlist_holds_the_best_of_all_pairs(trained):
    exact, _ = top_links(trained, 100)
    pairs, scores = top_links(trained, 100, budget=1)
    assert among(exact, simple_edges(pairs, 300), 300).mean() >= 0.98
    assert could_link(trained.graph, pairs).all() and (np.diff(scores) <= 0).all()


def test_a_shortlist_without_near_pairs_is_still_filled():
    graph = read_graph(nx.Graph((2 * i, 2 * i + 1) for i in range(1000)))
    flat = Embedding(graph, {"vectors": np.ones((graph.n, 1), np.float32)})
    pairs, _ = top_links(flat, 20_000, budget=1)
    assert len(simple_edges(pairs, graph.n)) == 20_000 and could_link(graph, pairs).all()


def test_one_node_is_scored_against_all_others(trained):
    pairs, _ = top_partners(trained, np.array([7]), 10_000)
    assert (pairs[:, 0] == 7).all() and len(pairs) == 299 - trained.graph.degrees[7]


@pytest.mark.parametrize("train", [ranker, embed])
@pytest.mark.parametrize(
    "tiny", [nx.path_graph(2), nx.path_graph(3), nx.complete_graph(5), nx.star_graph(6)]
)
def test_tiny_and_complete_graphs_give_finite_scores(train, tiny):
    graph = read_graph(tiny)
    pairs, scores = top_links(train(graph, no_features(graph)), 100)
    assert len(pairs) == len(list(nx.non_edges(tiny))) and np.isfinite(scores).all()
