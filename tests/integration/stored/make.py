"""Write small runs in today's format: python tests/integration/stored/make.py

Run it once when a new format is released, and add that format to `test_promises.py`. The folders
of earlier formats stay as they are.
"""

import json
import shutil
from contextlib import suppress
from pathlib import Path
from unittest import mock

import networkx as nx
import numpy as np
import pandas as pd

import graphopt
from graphopt.cluster.session import ray_session
from graphopt.lds.bilevel import Bilevel
from graphopt.runs.checkpoints import Journal
from graphopt.runs.store import FORMAT
from graphopt.sweeps.lds import sweep_lds
from graphopt.sweeps.search import SweepRequest

TINY = {"epochs": 2, "episodes": 2, "updates": 4, "width": 4, "reward_width": 4}
GRAPH = nx.relabel_nodes(nx.karate_club_graph(), "member {}".format)
TRIPLES = [(f"e{i}", f"plus{k}", f"e{(i + k) % 30}") for i in range(30) for k in (1, 2, 3)]
# A run resumes only on the very same numbers, and processors differ in the last bit of `np.exp`.
MEASURED = pd.read_csv(Path(__file__).with_name("measurements.csv"), float_precision="round_trip")
ROWS = pd.DataFrame(
    {
        "size": MEASURED["size"],
        "soil": ["clay", "sand", "sand"] * 20,
        "kind": ["oak", "elm"] * 10 + [None] * 40,
    }
)
GAPPY = ROWS.assign(mass=MEASURED["mass"])
NUMBERED = ROWS.assign(
    row=range(60),
    name=[f"tree {row % 57}" for row in range(60)],
    planted=["2001-03-01", "2002-03-01", "2003-03-01", "2005-03-01"] * 15,
)
LINKS = [(row, (row + step) % 60) for row in range(60) for step in (2, 7)]

LATER = {"growth": {"given": "nothing", "cloning_updates": 60}, "paper": {"preset": "paper"}}
LATER["started"] = {}
"""Runs that format 1 did not have. Format 2 lacks the last, which starts from a pretrained one."""


def action(run):
    """What the policy does about the state of the graph that it starts from."""
    model = graphopt.load(run)
    return model.policy(model.process.env.episode(np.random.default_rng(0)).observe() + 1).tolist()


def answers(folder):
    """What the stored runs say, in so far as that takes no random draw."""
    graph, triples = graphopt.load(folder / "graph"), graphopt.load(folder / "knowledge")
    pairs, query = [("member 0", "member 33"), ("member 4", "member 5")], ("e0", "plus2", "?")
    later = {name: action(folder / name) for name in LATER if (folder / name).exists()}
    return later | {
        "embed": graph.predict(pairs, method="embed")["score"].tolist(),
        "reward": [row["if_lower"] for row in graph.explain().reward],
        "complete": triples.complete(query, top=3, method="policy")["score"].tolist(),
        "confidence": graphopt.load(folder / "sweep/best").predictions_["confidence"][:5].tolist(),
    }


def interrupt_after_one_epoch(folder):
    def add(journal, row):
        if row["epoch"] == 2:
            raise KeyboardInterrupt
        original(journal, row)

    original = Journal.add
    with mock.patch.object(Journal, "add", add), suppress(KeyboardInterrupt):
        graphopt.fit(GRAPH, folder, **TINY)


def fit_later(folder):
    graphopt.pretrain([GRAPH, nx.wheel_graph(20)], folder / "pretrained", encoder_updates=2, **TINY)
    for name, settings in LATER.items():
        start = (
            {"start_from": folder / "pretrained"} if name == "started" else {"encoder_updates": 2}
        )
        graphopt.fit(GRAPH, folder / name, **start, **TINY, **settings)
    graphopt.load(folder / "growth").export(folder / "export")
    for name in (*LATER, "pretrained"):
        shutil.rmtree(folder / name / "checkpoint")


def fit_flagged(folder):
    """With all that format 3 added to a graph."""
    rows = nx.to_pandas_edgelist(GRAPH).assign(day=pd.date_range("2024-01-01", periods=78))
    people = pd.DataFrame(GRAPH.nodes(data="club"), columns=["node", "club"])
    flags = {"directed": True, "weight": "weight", "time": "day", "node_table": people}
    graphopt.fit(rows, folder / "flagged", preset="quick", start_from="none", **flags)


def fit_labels(output, rows=GAPPY, **options):
    """LDS with a given graph."""
    model = graphopt.LDSClassifier(
        episodes=2, settings={"hidden": 4, "refits": 1}, fill_missing=True
    )
    return model.fit(rows, label="kind", graph=LINKS, output=output, **options)


def interrupt_labels(folder, rows=GAPPY):
    def learn(run, number):
        if number == 2:
            raise KeyboardInterrupt
        return original(run, number)

    original = Bilevel._learn
    with mock.patch.object(Bilevel, "_learn", learn), suppress(KeyboardInterrupt):
        fit_labels(folder, rows)


def main():
    folder = Path(__file__).parent / f"format-{FORMAT}"
    with ray_session():
        graphopt.fit(GRAPH, folder / "graph", **TINY)
        interrupt_after_one_epoch(folder / "interrupted")
        fit_later(folder)
        fit_flagged(folder)
        graphopt.fit(TRIPLES, folder / "knowledge", embedding_size=4, **TINY)
        model = graphopt.LDSClassifier(episodes=1, settings={"hidden": 4, "refits": 1})
        sweep_lds(SweepRequest(folder / "sweep", trials=1), model, ROWS, "kind")
    fit_labels(folder / "labels")
    interrupt_labels(folder / "interrupted-labels")
    interrupt_labels(folder / "interrupted-numbered", NUMBERED)
    shutil.rmtree(folder / "knowledge" / "checkpoint")
    for log in folder.glob("*/ray.log"):
        log.unlink()
    (folder / "answers.json").write_text(json.dumps(answers(folder), indent=2) + "\n")


if __name__ == "__main__":
    main()
