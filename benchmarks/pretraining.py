"""What pretraining is worth: `python -m benchmarks.pretraining [PART...]`.

Parts: scores, explain. They score corpus/test, or
the SPLIT named. A graph's score is its samples' mean % error over eight statistics.
"""

import os
import sys

import numpy as np

import graphopt
from benchmarks.cells import run_cells
from benchmarks.formation_runs import EIGHT, corpus_names, load_graph, quality
from benchmarks.planted import FAMILIES, UNKNOWN, planted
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


def measure_explain(family, seed):
    mechanism = graphopt.fit(planted(family, seed), preset="quick").explain().mechanism
    return {"mechanism": mechanism, "right": family in mechanism, "none": mechanism == NONE}


def explain():
    cells = [{"family": family, "seed": seed} for family in FAMILIES | UNKNOWN for seed in range(5)]
    results = run_cells("pretraining-explain", measure_explain, cells)
    print(results.groupby("family", sort=False)[["right", "none"]].sum(), "\n")


PARTS = {part.__name__: part for part in (scores, explain)}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
