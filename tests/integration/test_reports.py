import os
import re
import shutil
import subprocess
import time

import networkx as nx
import pandas as pd
import pytest
from sklearn.datasets import load_wine

import graphopt
from graphopt.common.outputs import writing
from graphopt.reports import tensorboard
from graphopt.runs.results import RUN
from graphopt.runs.store import write_metrics

BROWSERS = ("chromium-headless-shell", "google-chrome", "chromium")
SCRIPT = "<script>document.title='ran'</script>"


@pytest.fixture
def edges(tmp_path, monkeypatch):
    """A report names nodes beside a trained reward, for which the pretrained one stands in."""
    monkeypatch.setattr(graphopt.GraphModel, "has_own_reward", True)
    graph = nx.relabel_nodes(nx.les_miserables_graph(), {"Valjean": SCRIPT})
    nx.to_pandas_edgelist(graph).to_csv(tmp_path / "edges.csv", index=False)
    return tmp_path / "edges.csv"


def titles(folder):
    page = (folder / "report.html").read_text()
    assert "<script" not in page
    assert not re.search(r'(src|href)="(?!data:)', page)
    return re.findall("<h2>(.*)</h2>", page)


def test_a_fit_writes_a_report_that_can_be_written_again(cli, edges, tmp_path):
    assert cli("fit", edges, "-o", tmp_path / "run", "--preset", "quick").status == 0
    expected = ["Result", "Verdict", "Degrees and clustering", "Drawings", "Why ties form"]
    expected += ["Goodness of fit", "What the reward sees that the terms miss"]
    expected += ["How the graph forms"]
    expected += ["Typical and untypical neighbourhoods", "What the reward favours"]
    assert titles(tmp_path / "run") == expected
    first = (tmp_path / "run" / "report.html").read_text()
    assert "&lt;script&gt;document.title=" in first and first.count("<img") == 7
    (tmp_path / "run" / "report.html").unlink()
    assert cli("report", tmp_path / "run").status == 0
    assert (tmp_path / "run" / "report.html").read_text() == first


def test_an_id_stays_text_in_a_browser(edges, tmp_path, unavailable):
    browser = next(filter(None, map(shutil.which, BROWSERS)), None)
    if browser is None:
        unavailable(f"none of these browsers is on PATH: {', '.join(BROWSERS)}")
    page = graphopt.report(graphopt.fit(edges, tmp_path / "run", preset="quick").path)
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    flags += " disable-component-update disable-sync dump-dom"
    flags += " no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = [browser, *(f"--{flag}" for flag in flags.split())]
    command += [f"--user-data-dir={tmp_path / 'profile'}", "--host-resolver-rules=MAP * ~NOTFOUND"]
    shown = subprocess.run([*command, page.as_uri()], capture_output=True, text=True, timeout=120)
    assert "<title>Look-alikes from run</title>" in shown.stdout
    assert "&lt;script&gt;document.title='ran'&lt;/script&gt;" in shown.stdout
    assert shown.stdout.count("<img") == 7


def test_an_evaluation_has_its_curves(cli, edges, tmp_path):
    assert cli("evaluate", edges, "-o", tmp_path / "out", "--method", "embed").status == 0
    assert titles(tmp_path / "out") == ["Result", "ROC and precision-recall"]


def test_triples_have_reports_too(cli, tmp_path):
    triples = [(f"e{i}", f"plus{k}", f"e{(i + k) % 40}") for i in range(40) for k in (1, 2, 3, 39)]
    pd.DataFrame(triples, columns=["head", "relation", "tail"]).to_csv(
        tmp_path / "t.csv", index=False
    )
    assert (
        cli("evaluate", tmp_path / "t.csv", "-o", tmp_path / "out", "--preset", "quick").status == 0
    )
    assert "How often the answer is among the first K" in titles(tmp_path / "out")
    assert "shuffled" in graphopt.report(tmp_path / "out" / "run").read_text()


def test_lds_writes_a_report_and_tensorboard_events(cli, tmp_path):
    wine = load_wine(as_frame=True).frame
    wine["target"] = wine["target"].map({0: SCRIPT, 1: r"$\nothing$", 2: "plain"})
    wine.to_csv(tmp_path / "wine.csv", index=False)
    command = ["lds", tmp_path / "wine.csv", "-o", tmp_path / "run", "--label", "target"]
    assert cli(*command, "--set", "episodes=1", "--set", "trees=2", "--tensorboard").status == 0
    expected = ["Result", "The columns that made the graph", "Edge probabilities by class"]
    assert titles(tmp_path / "run") == [*expected, "Learning curves"]
    (events,) = (tmp_path / "run" / "tensorboard").iterdir()
    assert events.read_bytes().count(b"stop_accuracy") == 2


def test_tensorboard_follows_a_new_run_and_drops_the_old_runs_events(tmp_path, monkeypatch):
    monkeypatch.setattr(tensorboard, "POLL_SECONDS", 0.01)
    rows = [{"epoch": epoch, "loss": 0.5} for epoch in (1, 2)]
    for earlier in (0, 1):
        job = writing(tmp_path, RUN, ["metrics.jsonl", "run.json"], overwrite=True, resumable=True)
        with tensorboard.mirroring(tmp_path), job as folder:
            deadline = time.monotonic() + 30
            while len(list(tmp_path.glob("tensorboard/*"))) == earlier:
                assert time.monotonic() < deadline
                time.sleep(0.02)
                write_metrics(folder, rows[:1])
            write_metrics(folder, rows)
            (folder / "run.json").touch()
    (events,) = (tmp_path / "tensorboard").iterdir()
    assert events.read_bytes().count(b"loss") == 2
