import json

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import graphopt
from graphopt.graph_data.io.reading import read_graph
from graphopt.link_models.pairs import ranker
from graphopt.models.link_methods import METHODS

ROWS = [*METHODS, "common neighbours", "Adamic-Adar", "resource allocation", "VGAE"]
NEARBY = nx.random_geometric_graph(200, 0.13, seed=0)


@pytest.fixture(scope="module", autouse=True)
def brief_training():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ranker, "MOST_FOLDS", 8)
        yield


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("evaluation") / "out"
    return graphopt.evaluate(NEARBY, folder, preset="quick", rollout=True, top=50), folder


def test_every_method_and_baseline_finds_real_structure(saved):
    metrics = saved[0].metrics
    assert list(metrics.index) == [*ROWS, "policy rollout"]
    assert (metrics.auc[ROWS] > 90).all()
    assert (metrics["precision@50"][["ranker", "policy"]] > 25).all()


def test_a_rollout_creates_held_out_edges_far_above_chance(saved):
    details = saved[0].details
    assert details["rollout"]["created"] == details["held_out_edges"]
    assert details["rollout"]["held_out_created"] > 10 * details["rollout"]["by_chance"]


def test_a_random_graph_cannot_be_predicted():
    result = graphopt.evaluate(nx.gnm_random_graph(600, 3000, seed=0), preset="quick", hold_out=0.3)
    assert result.metrics.auc.between(45, 55).all(), result


def test_the_folder_backs_up_its_figures_and_its_run_never_saw_the_test(saved):
    result, folder = saved
    scores = pd.read_csv(folder / "scores.tsv", sep="\t")
    written = json.loads((folder / "metrics.json").read_text())["metrics"]
    for name in ROWS:
        assert written[name]["auc"] == pytest.approx(
            100 * roc_auc_score(scores.label, scores[name])
        )
    pairs = list(zip(scores.source, scores.target, strict=True))
    assert [NEARBY.has_edge(*pair) for pair in pairs] == list(scores.label == 1)
    model = graphopt.load(folder / "run")
    assert not model.graph.adjacency()[scores.source, scores.target].any()
    assert list(model.predict(pairs).score) == pytest.approx(list(scores.ranker))
    assert result.model.path == folder / "run"


def test_the_saved_split_can_be_evaluated_again_by_the_command(cli, saved, tmp_path):
    result, folder = saved
    words = ["--method", "Ranker", "--no-baselines", "--json", "-o", tmp_path / "again"]
    again = json.loads(cli("evaluate", folder / "split", *words).out)
    assert (again["split"], again["preset"], list(again["metrics"])) == (
        "given",
        "quick",
        ["ranker"],
    )
    assert again["metrics"]["ranker"]["auc"] == pytest.approx(result.metrics.auc["ranker"])


def test_the_command_checks_own_files_and_reports_new_nodes(cli, tmp_path):
    train, test, output = tmp_path / "known.csv", tmp_path / "new.csv", tmp_path / "out"
    nx.to_pandas_edgelist(nx.cycle_graph(30)).to_csv(train, index=False)
    words = ["evaluate", train, "--test", test, "--method", "embed", "-o", output]
    test.write_text("source,target\n0,2\n4,3\n")
    refused = cli(*words)
    assert refused.status == 1 and "line 3: '4' - '3' is also among the training" in refused.err
    assert not output.exists()
    test.write_text("source,target\n0,2\n4,stranger\n")
    printed = cli(*words).out
    assert "Adamic-Adar" in printed and "scored as having no edge: 1 ('stranger')" in printed


@pytest.mark.parametrize(
    ("graph", "arguments", "words"),
    [
        (nx.complete_graph(20), {}, "too dense"),
        (NEARBY, {"hold_out": 0.2, "test": [(0, 1)]}, "Leave out --hold-out"),
        (NEARBY, {"preset": "paper", "methods": "policy"}, "--rollout"),
        (NEARBY, {"methods": ["seal"]}, "Unknown method"),
        (NEARBY, {"epocs": 3}, "Did you mean 'epochs'"),
    ],
)
def test_mistakes_stop_it_before_training(graph, arguments, words):
    with pytest.raises(graphopt.InputError, match=words):
        graphopt.evaluate(graph, **arguments)


@pytest.mark.parametrize("preset", ["paper", "published"])
def test_the_papers_process_rolls_out_from_the_observed_graph(preset):
    club = nx.karate_club_graph()
    model = graphopt.fit(club, preset=preset, epochs=0, max_steps=20)
    created = read_graph(club).ids[
        model.process.next_edges(model.policy, 5, np.random.default_rng(0))
    ]
    assert len(created) <= 5 and not any(club.has_edge(*edge) for edge in created)
