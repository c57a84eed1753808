"""What pretraining is worth: `python -m benchmarks.pretraining [PART...]`.

Parts: scores, nothing, explain. They score corpus/test, or
the SPLIT named. A graph's score is its samples' mean % error over eight statistics.
"""

import os
import sys
from dataclasses import replace

import numpy as np

import graphopt
from benchmarks.cells import run_cells
from benchmarks.formation_runs import EIGHT, corpus_names, load_graph, quality
from benchmarks.planted import FAMILIES, UNKNOWN, planted
from graphopt.envs.process import rollout
from graphopt.graph_data.graph import Graph
from graphopt.graph_data.metrics.comparison import compare_samples
from graphopt.graph_data.metrics.model_check import NONE

SPLIT = os.environ.get("SPLIT", "test")
FITS = {"quick": {}, "from nothing": {"start_from": "none"}}


def measure_score(graph, variant):
    model = graphopt.fit(load_graph(graph), preset="quick", **FITS[variant])
    found = quality(model.graph, model.samples(1, 0))
    score = np.nanmean([found.get(name, np.nan) for name in EIGHT])
    return {"score": score, "auc": max(found["tell_apart_auc"], 0.5), "overlap": found["overlap"]}


def scores():
    cells = [{"graph": graph, "variant": v} for graph in corpus_names(SPLIT) for v in FITS]
    results = run_cells("pretraining-scores", measure_score, cells)
    print(results.pivot(index="graph", columns="variant").round(2).to_string())
    print(results.groupby("variant")[["score", "auc", "overlap"]].median().round(2), "\n")


def measure_nothing(graph):
    """The control shares the choice network, without moment matching or a policy."""
    model = graphopt.fit(load_graph(graph), given="nothing", start_from="builtin", epochs=0)
    process, rng, row = model.process.env, np.random.default_rng(0), {}
    for name, (env, act) in {
        "pretrained": (process, model.policy),
        "moment matching": (process, None),
        "likelihood": (replace(process, offsets=0 * process.offsets), None),
    }.items():
        episodes = (rollout(env, act, rng) for _ in range(5))
        samples = [Graph.numbered(episode.n, episode.edges) for episode in episodes]
        table = compare_samples(model.graph, samples, examine=True)
        row[f"{name} AUC"], row[f"{name} overlap"] = table["mean"][["tell_apart_auc", "overlap"]]
        row[f"{name} score"] = table["error"][EIGHT].mean()
    return row


def nothing():
    results = run_cells(
        "pretraining-nothing", measure_nothing, [{"graph": g} for g in corpus_names(SPLIT)]
    )
    print(results.round(2).to_string(), results.median(numeric_only=True).round(3), sep="\n")
    print("Lower AUC on", (results["pretrained AUC"] < results["likelihood AUC"]).sum(), "\n")


def measure_explain(family, seed):
    mechanism = graphopt.fit(planted(family, seed), preset="quick").explain().mechanism
    return {"mechanism": mechanism, "right": family in mechanism, "none": mechanism == NONE}


def explain():
    cells = [{"family": family, "seed": seed} for family in FAMILIES | UNKNOWN for seed in range(5)]
    results = run_cells("pretraining-explain", measure_explain, cells)
    print(results.groupby("family", sort=False)[["right", "none"]].sum(), "\n")


PARTS = {part.__name__: part for part in (scores, nothing, explain)}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
