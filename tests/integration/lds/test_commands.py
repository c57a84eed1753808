import json

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

from graphopt.lds.bilevel import Bilevel


def table(path):
    return pd.read_csv(path, sep="\t", dtype={"node": str, "source": str, "target": str})


@pytest.fixture
def lds(cli, plant_file, quick_words, tmp_path):
    def run(name, *more):
        return cli(
            "lds", plant_file, "--label", "species", "-o", tmp_path / name, *quick_words, *more
        )

    return run


def test_labels_a_csv_and_then_new_rows(cli, lds, plants, plant_file, tmp_path):
    outcome = lds("run")
    assert outcome.status == 0
    assert all(word in outcome.out for word in ("logistic regression", "kNN-GCN", "Kept the"))
    predictions, edges = table(tmp_path / "run/predictions.tsv"), table(tmp_path / "run/edges.tsv")
    assert list(predictions) == ["node", "label", "confidence"]
    assert list(predictions["node"]) == list(plants["id"][:180])
    assert (predictions["label"] == plants["species"][:180]).mean() > 0.9
    assert list(edges) == ["source", "target", "probability"]
    assert edges["probability"].between(0, 1).all() and edges["source"].isin(plants["id"]).all()
    lines = (tmp_path / "run/metrics.jsonl").read_text().splitlines()
    assert [json.loads(line)["epoch"] for line in lines] == [0, 1]

    plant_file.unlink()
    (tmp_path / "run").rename(tmp_path / "moved")
    plants[180:].drop(columns="species").to_csv(tmp_path / "new.csv", index=False)
    assert (
        cli("classify", tmp_path / "moved", tmp_path / "new.csv", "-o", tmp_path / "new.tsv").status
        == 0
    )
    labelled = table(tmp_path / "new.tsv")
    assert list(labelled["node"]) == list(plants["id"][180:])
    assert np.mean(labelled["label"].to_numpy() == plants["species"][180:].to_numpy()) > 0.85


def test_a_table_as_it_comes_keeps_its_labels_and_lists_the_wrong_one(lds, plants, plant_file):
    given = plants["species"].where(plants.index < 90)
    given[[0, 5]] = "ash", "yew"
    messy = plants.assign(species=given, nr=plants.index + 1, age=["<100", ">=100"] * 120)
    messy.loc[::7, ["planet", "age"]] = None
    messy.astype({"planet": "Int64"}).to_csv(plant_file, index=False)
    outcome, run = lds("run"), plant_file.parent / "run"
    assert "identify the rows: nr." in outcome.err and "hard to learn: 'yew'" in outcome.err
    assert all(word in outcome.out for word in ("cross-validated", "forest", "spreading"))
    predictions, doubted = table(run / "predictions.tsv"), table(run / "doubted.tsv")
    assert list(predictions["label"][:90]) == list(given[:90])
    assert (predictions["label"] == plants["species"])[90:].mean() > 0.9
    assert list(doubted) == ["node", "label", "predicted", "confidence"] and len(doubted) < 8
    assert ["000", "ash", "oak"] in doubted.iloc[:, :3].to_numpy().tolist()
    suggested = table(run / "next.tsv")["node"]
    assert suggested.is_unique and len(suggested) == 100 and suggested.isin(plants["id"][90:]).all()


def test_a_run_says_when_a_baseline_is_better(lds):
    assert (
        "is better than LDS" in lds("run", "--set", "teacher=false", "--set", "inner_rate=1e-9").out
    )


def test_sheets_of_one_workbook_train_and_are_classified(cli, plants, quick_words, tmp_path):
    book, run, labels = tmp_path / "plants.xlsx", tmp_path / "run", tmp_path / "new.tsv"
    with pd.ExcelWriter(book) as writer:
        plants[:180].to_excel(writer, sheet_name="Known", index=False)
        plants[180:].assign(species="").to_excel(writer, sheet_name="New", index=False)
    command = ["lds", book, "--label", "species", "-o", run, "--no-report", *quick_words]
    assert "--sheet" in cli(*command).err
    assert cli(*command, "--sheet", "known").status == 0
    assert cli("classify", run, book, "--sheet", "New", "-o", labels).status == 0
    assert list(table(labels)["node"]) == list(plants["id"][180:])


def test_a_folder_with_edges_and_a_split(cli, plants, quick_words, tmp_path):
    split = np.repeat(["train", "val", "test"], [30, 60, 150])
    nodes = pd.DataFrame({"node": plants["id"], "label": plants["species"], "split": split})
    nodes.to_csv(tmp_path / "nodes.tsv", sep="\t", index=False)
    sp.save_npz(tmp_path / "features.npz", sp.csr_array(plants[["height", "width"]].to_numpy()))
    (tmp_path / "edges.tsv").write_text("source\ttarget\n000\t003\n003\t000\n001\t004\n")
    outcome = cli("lds", tmp_path, "-o", tmp_path / "run", "--json", *quick_words)
    report = json.loads(outcome.out)
    assert report["labels"] == {"train": 30, "outer": 30, "early_stop": 30, "test": 150}
    assert report["given_edges"] == 2 and "other direction (1)" in outcome.err
    assert report["methods"]["LDS"]["test_accuracy"] > 0.85
    assert cli("classify", tmp_path / "run", tmp_path, "-o", tmp_path / "again.tsv").status == 0
    assert (table(tmp_path / "again.tsv")["label"] == plants["species"]).mean() > 0.85


def test_an_interrupted_run_resumes_to_the_same_result(lds, tmp_path, monkeypatch):
    more = "--set", "episodes=2", "--set", "keep_start=false"
    lds("whole", *more)
    learn, learned = Bilevel._learn, []

    def interrupt_the_second_once(run, number):
        learned.append(number)
        if learned == [1, 2]:
            raise KeyboardInterrupt
        return learn(run, number)

    monkeypatch.setattr(Bilevel, "_learn", interrupt_the_second_once)
    assert lds("run", *more).status != 0
    assert "--resume" in lds("run", *more).err
    assert "tau=5" in lds("run", *more, "--resume", "--set", "tau=1").err
    assert lds("run", *more, "--resume").status == 0
    assert lds("run", *more, "--resume").status == 0
    assert learned == [1, 2, 2]
    for name in ("predictions.tsv", "edges.tsv", "metrics.jsonl"):
        assert (tmp_path / "run" / name).read_bytes() == (tmp_path / "whole" / name).read_bytes()
    assert "--overwrite" in lds("run").err
    assert not (tmp_path / "run/checkpoint.safetensors").exists()


@pytest.mark.parametrize(
    ("more", "message"),
    [
        (["--set", "tua=3"], "Did you mean 'tau'"),
        (["--preset", "fast"], "default, paper"),
        (["--label", "id2"], "no column 'id2'"),
        (["--set", "device=cuda:99"], "no GPU"),
    ],
)
def test_mistakes_leave_nothing_behind(lds, tmp_path, more, message):
    outcome = lds("run", *more)
    assert outcome.status == 1 and message in outcome.err
    assert not (tmp_path / "run").exists()


def test_false_edges_are_listed_apart_from_the_learned_ones(lds, tmp_path):
    rng = np.random.default_rng(0)
    true = 3 * rng.integers(60, size=(700, 2)) + rng.integers(3, size=(700, 1))
    false = 3 * rng.integers(60, size=(60, 2)) + [0, 1]
    links = pd.DataFrame(np.r_[true, false], columns=["source", "target"]).map("{:03}".format)
    links.to_csv(tmp_path / "links.csv", index=False)
    assert "doubted-edges.tsv lists" in lds("run", "--edges", tmp_path / "links.csv").out
    edges, doubted = (table(tmp_path / f"run/{name}.tsv") for name in ("edges", "doubted-edges"))
    given = {frozenset(pair) for pair in edges[edges["given"]].iloc[:, :2].to_numpy()}
    assert given == {frozenset(pair) for pair in links.to_numpy() if pair[0] != pair[1]}
    assert list(doubted) == ["source", "target", "probability"] and len(doubted) >= 30
    assert doubted["probability"].is_monotonic_increasing
    kinds = doubted[["source", "target"]].astype(int) % 3
    assert (kinds["source"] != kinds["target"])[:30].mean() > 0.8
    assert lds("run", "--overwrite").status == 0
    assert not (tmp_path / "run/doubted-edges.tsv").exists()
