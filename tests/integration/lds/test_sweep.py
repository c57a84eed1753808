import json
from pathlib import Path

import pandas as pd
import pytest


@pytest.mark.ray
def test_the_best_run_repeats_its_trial(cli, local_ray, plant_file, quick_words, monkeypatch):
    monkeypatch.chdir(plant_file.parent)
    Path("space.yaml").write_text("tau: [0, 3]\nouter_rate: {low: 1e-2, high: 1, log: true}\n")
    data = "plants.csv", "--label", "species"
    words = "sweep", "lds", *data, "-o", "out", "--space", "space.yaml", "--json", *quick_words
    first = json.loads(cli(*words, "--trials", 2).out)
    assert "--resume" in cli(*words, "--trials", 3).err
    assert "seed=0" in cli(*words, "--trials", 3, "--resume", "--seed", 1).err
    result = json.loads(cli(*words, "--trials", 3, "--resume").out)
    assert result["trials"][:2] == first["trials"]
    trials = pd.read_csv("out/trials.tsv", sep="\t")
    assert trials["outer_rate"].nunique() == 3 and set(trials["tau"]) <= {0, 3}

    assert "logistic regression" in Path("out/report.html").read_text()

    score = result["best"]["metrics"]["early_stop_accuracy"]
    assert score == pytest.approx(trials["early_stop_accuracy"].max())
    again = json.loads(cli("lds", *data, "-o", "again", "--config", "out/best.yaml", "--json").out)
    assert again["methods"]["LDS"]["early_stop_accuracy"] == score
    assert Path("again/predictions.tsv").read_text() == Path("out/best/predictions.tsv").read_text()


@pytest.mark.parametrize(
    ("space", "message"),
    [
        ("tua: [1]", "Did you mean 'tau'"),
        ("tau: [5, -1]", "tau = -1"),
        ("k: {low: 9, high: 3}", "low below high"),
        ("outer_decay: {low: 0, high: 1, log: true}", "above 0"),
        ("k: {min: 1, max: 3}", "{low: 0.1, high: 10"),
        ("fill_missing: [true]", "cannot be swept"),
        ("", "no setting"),
        ("self_supervision: [0, 1]", "no longer exist"),
    ],
)
def test_a_bad_space_is_refused_before_any_work(cli, plant_file, tmp_path, space, message):
    (tmp_path / "space.yaml").write_text(space)
    words = "-o", tmp_path / "out", "--space", tmp_path / "space.yaml"
    outcome = cli("sweep", "lds", plant_file, "--label", "species", *words)
    assert outcome.status == 1 and "space.yaml" in outcome.err and message in outcome.err
    assert not (tmp_path / "out").exists()
