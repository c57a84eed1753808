"""One policy for many graphs, on a real Ray."""

import json
from dataclasses import replace

import networkx as nx
import numpy as np
import pytest

import graphopt
from graphopt.runs.checkpoints import Journal

pytestmark = [pytest.mark.ray, pytest.mark.usefixtures("local_ray")]

SMALL = {"encoder_updates": 8, "width": 32, "batch_size": 64}
BRIEF = SMALL | {"epochs": 2, "episodes": 2, "updates": 4, "reward_updates": 2, "judge_every": 1}
WORDS = [word for pair in BRIEF.items() for word in ("--set", "{}={}".format(*pair))]


def clustered(seed):
    return nx.powerlaw_cluster_graph(120 + 20 * seed, 3, 0.7, seed=seed)


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpus")
    for seed in range(2):
        nx.write_edgelist(clustered(seed), folder / f"graph {seed}.txt", data=False)
    nx.write_edgelist(nx.path_graph(3), folder / "tiny.txt", data=False)
    (folder / "README.md").write_text("Some graphs.")
    return folder


@pytest.fixture(scope="module")
def brief(local_ray, corpus, tmp_path_factory):
    return graphopt.pretrain(corpus, tmp_path_factory.mktemp("run"), **BRIEF)


def test_what_is_learned_on_some_graphs_helps_on_another():
    schedule = {"epochs": 12, "episodes": 8, "updates": 100, "average_rate": 0.01, "judge_every": 4}
    graphs = [clustered(seed) for seed in range(3)]
    pretrained = graphopt.pretrain(graphs, sweeps=0, **SMALL, **schedule)
    other = clustered(9)
    model = graphopt.fit(other, start_from=pretrained, epochs=0, sweeps=0)
    ours, cloned = (
        graphopt.compare(other, one.generate(8))["error"][["triangles", "clustering"]].mean()
        for one in (model, replace(model, policy=None))
    )
    assert ours < 0.7 * cloned


def test_an_interrupted_run_resumes_to_the_same_weights(corpus, brief, cli, tmp_path, monkeypatch):
    def add(journal, row):
        if row["epoch"] == 2:
            raise KeyboardInterrupt
        original(journal, row)

    original = Journal.add
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Journal, "add", add)
        graphopt.pretrain(corpus, tmp_path, **BRIEF)
    resumed = cli("pretrain", corpus, "-o", tmp_path, "--resume", *WORDS)
    assert "Resuming from epoch 1" in resumed.err and "such as tiny" in resumed.err
    assert "cloned" not in resumed.err
    np.testing.assert_equal(graphopt.load(tmp_path).arrays, brief.arrays)
    assert "graph 0, graph 1" in (tmp_path / "report.html").read_text()


def test_a_fit_goes_on_from_it_and_needs_it_no_longer(brief, cli, tmp_path):
    brief.save(tmp_path / "start")
    schedule = {"epochs": 1, "updates": 2, "judge_every": 0}
    model = graphopt.fit(clustered(5), tmp_path / "run", start_from=tmp_path / "start", **schedule)
    assert "a pretrained run" in cli("generate", tmp_path / "start", "-o", tmp_path / "out").err
    (tmp_path / "start").rename(tmp_path / "gone")
    name = "head.layers.0.weight"
    assert 0 < abs(model.policy.arrays[name] - brief.arrays[f"policy/{name}"]).max() < 0.01
    assert graphopt.load(tmp_path / "run").generate()[0].edges == model.generate()[0].edges
    with pytest.raises(graphopt.InputError, match="pretrained with --given degrees"):
        graphopt.fit(clustered(5), start_from=brief, given="nothing")


def test_a_model_given_nothing_can_be_pretrained_and_started_from():
    pretrained = graphopt.pretrain([clustered(0)], given="nothing", cloning_updates=30, **BRIEF)
    model = graphopt.fit(clustered(1), start_from=pretrained, epochs=0, cloning_updates=30)
    np.testing.assert_equal(model.reward["last"], pretrained.arrays["reward/last"])
    assert len(model.generate()[0]) == 140 and model.start_from


@pytest.mark.drill
def test_a_sweep_keeps_the_best_pretrained_run(corpus, cli, tmp_path):
    command = ["sweep", "pretrain", corpus, "-o", tmp_path / "sweep", "--validate", corpus, *WORDS]
    result = json.loads(cli(*command, "--trials", 1, "--json").out)
    best = graphopt.load(tmp_path / "sweep" / "best")
    scores = [row["trial_score"] for row in best.metrics]
    assert min(scores) == result["best"]["metrics"]["final_distance"]
    assert "Scores against settings" in (tmp_path / "sweep" / "report.html").read_text()
    (tmp_path / "space.yaml").write_text("encoder_updates: [4, 8]")
    assert "cannot be swept" in cli(*command, "--space", tmp_path / "space.yaml").err
