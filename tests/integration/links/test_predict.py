import random
import shutil

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch

import graphopt
from graphopt.link_models.pairs import embedding, ranker
from graphopt.models.link_methods import METHODS

CAST = nx.les_miserables_graph()


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("links") / "run"
    graphopt.fit(CAST, folder, preset="quick")
    return folder


@pytest.fixture(scope="module")
def model(run):
    return graphopt.load(run)


@pytest.mark.parametrize("method", METHODS)
def test_top_lists_the_best_of_all_non_edges_by_name(model, method):
    top = model.predict(top=20, method=method)
    assert list(top.columns) == ["source", "target", "score"]
    assert not any(CAST.has_edge(u, v) for u, v in zip(top.source, top.target, strict=True))
    everything = model.predict(nx.non_edges(CAST), method=method)
    assert list(top.score) == pytest.approx(list(everything.score.nlargest(20)), rel=1e-4)


@pytest.mark.parametrize("method", METHODS)
def test_a_score_is_symmetric_and_ignores_the_other_rows(model, method):
    pair = ("Napoleon", "Cosette")
    asked = [pair, ("Valjean", "Javert"), pair[::-1], ("Cosette", "Cosette")]
    scored = model.predict(asked, method=method)
    assert list(zip(scored.source, scored.target, strict=True)) == asked
    alone = model.predict([pair], method=method).score[0]
    assert list(scored.score[[0, 2]]) == pytest.approx([alone, alone], rel=1e-4)
    assert scored.score[1] > alone > scored.score[3]


def test_policy_scores_are_probabilities_of_the_next_edge(model):
    scores = model.predict(nx.non_edges(CAST), method="policy").score
    assert np.exp(scores).sum() == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("method", METHODS)
def test_one_nodes_partners(model, method):
    partners = model.predict(top=500, node="Valjean", method=method)
    assert set(partners.source) == {"Valjean"}
    assert sorted(partners.target) == sorted(nx.non_neighbors(CAST, "Valjean"))
    assert partners.score.is_monotonic_decreasing


@pytest.mark.parametrize("method", METHODS)
def test_a_moved_run_gives_the_same_scores_without_training(
    model, run, tmp_path, monkeypatch, method
):
    before = model.predict(top=10, method=method)
    monkeypatch.setattr(ranker, "train_ranker", None)
    monkeypatch.setattr(embedding, "train_embedding", None)
    moved = graphopt.load(shutil.copytree(run, tmp_path / "moved"))
    pd.testing.assert_frame_equal(moved.predict(top=10, method=method), before)


def test_ids_keep_their_type_and_the_callers_random_state_is_left_alone():
    model = graphopt.fit(nx.grid_2d_graph(5, 5), preset="quick")
    states = random.getstate(), np.random.get_state()[1].copy(), torch.get_rng_state()
    with torch.no_grad():
        for method in METHODS:
            assert model.predict([((0, 0), (1, 1))], method=method).target[0] == (1, 1)
    assert random.getstate() == states[0]
    assert np.array_equal(np.random.get_state()[1], states[1])
    assert torch.equal(torch.get_rng_state(), states[2])


def test_features_are_used_unless_switched_off():
    from torch_geometric.utils import from_networkx

    data = from_networkx(nx.cycle_graph(30))
    data.x = torch.arange(90.0).reshape(30, 3).sin()
    for use, layers in ((True, 4), (False, 0)):
        model = graphopt.fit(data, preset="quick", use_features=use)
        assert (
            sum("features" in t for t in model.scorer("ranker").evidence.vectors.tables) == layers
        )


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"pairs": [("Valjean", "Javert"), ("Valjean", "Jarvet")]}, "Pair 2: .* no node 'Jarvet'"),
        ({"top": 3, "node": "Jarvet"}, "no node 'Jarvet'"),
        ({}, "either the pairs"),
        ({"pairs": [], "top": 3}, "either the pairs"),
        ({"pairs": [], "node": "Javert"}, "needs --top"),
        ({"top": 0}, "from 1 to"),
        ({"top": 10**9}, "from 1 to"),
        ({"top": 3, "method": "seal"}, "Choose from: ranker, policy, embed"),
    ],
)
def test_mistakes_are_named(model, arguments, words):
    with pytest.raises(graphopt.InputError, match=words):
        model.predict(**arguments)


def test_the_command_writes_what_python_returns(cli, run, model, tmp_path):
    pairs, output = tmp_path / "pairs.csv", tmp_path / "links.tsv"
    pairs.write_text("Pairs to check\n\nTarget;Source\nCosette;Napoleon\nJavert;Myriel\n")
    outcome = cli("predict", run, "--pairs", pairs, "-o", output)
    assert outcome.status == 0 and "the probability that the pair is a missing link" in outcome.err
    expected = model.predict([("Napoleon", "Cosette"), ("Myriel", "Javert")])
    pd.testing.assert_frame_equal(pd.read_csv(output, sep="\t"), expected)

    assert "--overwrite" in cli("predict", run, "--top", 5, "-o", output).err
    again = cli("predict", run, "--top", 5, "--node", "Myriel", "-o", output, "--overwrite")
    assert again.status == 0 and list(pd.read_csv(output, sep="\t").source) == ["Myriel"] * 5


def test_the_command_names_the_line_of_an_unknown_id(cli, run, tmp_path):
    pairs = tmp_path / "pairs.tsv"
    pairs.write_text("source\ttarget\nValjean\tJavert\nValjean\tJarvet\n")
    outcome = cli("predict", run, "--pairs", pairs, "-o", tmp_path / "links.tsv")
    assert outcome.status == 1 and "line 3: the graph has no node 'Jarvet'" in outcome.err
    assert not (tmp_path / "links.tsv").exists()
