import json

import numpy as np
import pandas as pd
import pytest

import graphopt


def test_own_test_triples_are_ranked_beside_the_baseline(town, small, tmp_path):
    strangers = pd.DataFrame([("new", "in", "001"), ("p1", "likes", "p2")], columns=town.columns)
    test = pd.concat([town[:100], strangers])
    result = graphopt.evaluate(
        town[100:], tmp_path, test=test, preset="quick", rollout=True, **small
    )

    mrr = result.metrics["mrr"]
    assert min(mrr["ranker"], mrr["policy"]) > 0.7 and mrr["relation frequency"] < 0.2
    assert result.details["test_triples"] == 102
    assert result.details["unseen_test_triples"] == 2
    assert result.details["rollout"]["held_out_created"] > 5
    ranks = pd.read_csv(tmp_path / "scores.tsv", sep="\t")
    assert (1 / ranks["embed tail rank"]).mean() == pytest.approx(
        result.metrics["tail_mrr"]["embed"]
    )
    assert ranks["ranker head rank"].iloc[-1] == (len(result.model.graph.entities) + 1) / 2


def test_a_random_graph_scores_at_chance(cli, tmp_path):
    rows = np.random.default_rng(0).integers((200, 3, 200), size=(2000, 3))
    pd.DataFrame(rows, columns=["head", "relation", "tail"]).to_csv(
        tmp_path / "kg.csv", index=False
    )
    settings = ("--set", "embedding_size=16", "--set", "calibration_rounds=0", "--preset", "quick")
    done = cli("evaluate", tmp_path / "kg.csv", "-o", tmp_path / "out", "--json", *settings)
    for metrics in json.loads(done.out)["metrics"].values():
        assert metrics["hits@10"] == pytest.approx(10 / 200, abs=0.04)
