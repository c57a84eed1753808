"""Growth, its export, and collections."""

import json
from dataclasses import replace

import networkx as nx
import numpy as np
import pytest

import graphopt
from graphopt.envs.growth.statistics import MAX_DEGREE, STATISTICS
from graphopt.envs.process import final_distance, rollout
from graphopt.envs.revision.reward import untrained_reward
from graphopt.graph_data.metrics.statistics import component_sizes

GRAPH = nx.relabel_nodes(nx.powerlaw_cluster_graph(300, 3, 0.7, seed=0), "secret{}".format)
CLUB = nx.karate_club_graph()
BRIEF = {"given": "nothing"}


def quick(data, *output, **settings):
    return graphopt.fit(data, *output, **{"preset": "quick", **BRIEF, **settings})


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return quick(GRAPH, tmp_path_factory.mktemp("run"), cloning_updates=600)


def test_it_learns_the_graph_and_keeps_its_clustering_at_another_size(model):
    errors = graphopt.compare(GRAPH, model.generate(2))["error"]
    assert errors["edges"] < 5 and errors["clustering"] < 5 and errors["triangles"] < 10
    (large,) = model.generate(nodes=3000)
    assert list(large) == list(range(3000))
    assert nx.average_clustering(large) == pytest.approx(nx.average_clustering(GRAPH), rel=0.1)


def test_the_pull_closes_the_gap_to_the_expert(model, monkeypatch):
    def miss():
        episodes = (rollout(model.process.env, None, np.random.default_rng(i)) for i in range(16))
        return final_distance(model.process.env, np.array([one.observe() for one in episodes]))

    pulled = miss()
    monkeypatch.setattr("graphopt.envs.growth.process.FEEDBACK_GAIN", 0)
    assert pulled < 0.7 * miss()


def test_revision_keeps_degrees_and_components_and_mends_the_totals(model):
    def sample(sweeps):
        episode = rollout(model.process.env, None, np.random.default_rng(0))
        return episode.finish(untrained_reward(), sweeps)

    grown, revised = sample(0), sample(40)
    assert np.array_equal(grown.degrees, revised.degrees)
    assert np.array_equal(*(component_sizes(one.adjacency()) for one in (grown, revised)))
    before, after = (graphopt.compare(GRAPH, one)["error"] for one in (grown, revised))
    cycles = ["triangles", "clustering", "four_cycles"]
    assert after[cycles].mean() < 0.5 * before[cycles].mean()


def test_the_greatest_degree_is_not_steered_at_another_size(model):
    same, larger = (model.process.env.with_nodes(n).tolerance for n in (300, 3000))
    assert np.isfinite(same).all() and np.flatnonzero(np.isinf(larger)).tolist() == [MAX_DEGREE]


def test_a_seed_repeats():
    first, again, other = (quick(CLUB, seed=seed, cloning_updates=6) for seed in (1, 1, 2))
    assert first.generate()[0].edges == again.generate()[0].edges != other.generate()[0].edges


def test_an_export_generates_the_same_and_holds_nothing_of_the_graph(model, cli, tmp_path):
    assert cli("export", model.path, "-o", tmp_path / "small").status == 0
    assert graphopt.load(tmp_path / "small").generate()[0].edges == model.generate()[0].edges
    quick(nx.barabasi_albert_graph(1500, 1, 0), cloning_updates=6).export(tmp_path / "large")
    small, large = (
        b"".join(file.read_bytes() for file in (tmp_path / name).iterdir())
        for name in ("small", "large")
    )
    assert b"secret" not in small and len(small) == pytest.approx(len(large), rel=0.01)
    assert len(small) < 150_000
    assert cli("generate", tmp_path / "small", "--nodes", 50, "-o", tmp_path / "out").status == 0
    refused = cli("predict", tmp_path / "small", "--top", 3, "-o", tmp_path / "links.tsv")
    assert "not an export" in refused.err


def test_a_model_that_was_given_degrees_cannot_be_exported(tmp_path):
    with pytest.raises(graphopt.InputError, match="--given nothing"):
        graphopt.fit(GRAPH, preset="quick", encoder_updates=0).export(tmp_path / "out")


def test_a_collection_of_trees_gives_trees_of_its_sizes(cli, tmp_path):
    trees = [nx.random_labeled_tree(20 + seed % 8, seed=seed) for seed in range(40)]
    (tmp_path / "trees.g6").write_bytes(b"".join(map(nx.to_graph6_bytes, trees)))
    brief = "--preset", "quick", "--set", "cloning_updates=300"
    assert cli("fit", tmp_path / "trees.g6", "-o", tmp_path / "run", *brief).status == 0
    assert "orbit_mmd" in (tmp_path / "run" / "report.html").read_text()
    samples = graphopt.load(tmp_path / "run").generate(20)
    assert np.mean([*map(nx.is_tree, samples)]) >= 0.9 and len({*map(len, samples)}) > 3

    assert cli("generate", tmp_path / "run", "-n", 20, "-o", tmp_path / "out").status == 0
    files = sorted((tmp_path / "out").glob("graph-*"))
    table = json.loads(cli("compare", tmp_path / "trees.g6", *files, "--json").out)["mean"]
    assert table == pytest.approx(graphopt.compare(trees, samples)["mean"].to_dict(), abs=0.01)
    assert (tmp_path / "out" / "nodes-19.tsv").exists() and table["novel"] == 100


def test_a_graph_column_splits_a_table_only_when_asked(cli, tmp_path):
    table = tmp_path / "paths.csv"
    rows = (f"{i},{i + 1},{name}" for name in "abc" for i in range(12))
    table.write_text("\n".join(["source,target,Graph", *rows]))
    merged = cli("compare", table, table, "--json")
    split = cli("compare", table, table, "--json", "--collections")
    assert "--collections" in merged.err and json.loads(merged.out)["mean"]["overlap"] == 100
    assert "Dropped" not in split.err and json.loads(split.out)["real"]["graphs"] == 3
    assert len(quick(table, cloning_updates=6).graph.members()) == 3


@pytest.mark.ray
def test_sac_and_the_reward_train_on_growth(local_ray, tmp_path):
    brief = BRIEF | {"cloning_updates": 50, "epochs": 2, "episodes": 2, "updates": 5}
    trained = graphopt.fit(CLUB, tmp_path / "run", **brief)
    trained.export(tmp_path / "model")
    exported = graphopt.load(tmp_path / "model")
    assert np.isfinite(trained.metrics[-1]["reward_loss"])
    trained.best_epoch = 0
    assert trained.summary()["errors"] == trained.metrics[0]["start_errors"]
    assert exported.generate()[0].edges == trained.generate()[0].edges
    np.testing.assert_equal(exported.policy.arrays, trained.policy.arrays)
    for other in (
        replace(exported, policy=lambda _: np.ones(len(STATISTICS))),
        replace(exported, reward=None),
    ):
        assert other.generate()[0].edges != trained.generate()[0].edges
