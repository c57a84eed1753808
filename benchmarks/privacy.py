"""Private fits: `python -m benchmarks.privacy [samples] [audit]`."""

import sys
import time

import numpy as np
from sklearn.metrics import adjusted_rand_score

from benchmarks.cells import DATA, WORK, run_cells
from benchmarks.commands import command
from graphopt.graph_data.io.reading import read_graph
from graphopt.graph_data.metrics.communities import louvain
from graphopt.graph_data.metrics.statistics import ks_distance, measure, overlap

FOLDER, GRAPHS = WORK / "privacy", ("facebook", "chameleon")
FITS = {0.5: 2, 1: 5, 2: 2, 4: 2}


def fit(graph, *options):
    began = time.process_time()
    command("fit", DATA / graph, "-o", FOLDER / "run", "--overwrite", *options)
    return time.process_time() - began


def describe(graph):
    communities, modularity = louvain(graph.adjacency(), np.random.default_rng(0))
    wedges = (graph.degrees * (graph.degrees - 1) / 2).sum()
    totals = {"transitivity": 3 * measure(graph, "triangles") / wedges, "modularity": modularity}
    return communities, totals | {"edges": graph.m}


def samples(graph, epsilon, repeat):
    """Fit, draw one sample with the real ids, and compare Louvain communities and totals."""
    fit(graph, "--epsilon", epsilon, "--no-report")
    (record,) = command(
        "generate", FOLDER / "run", "--keep-ids", "-o", FOLDER / "out", "--overwrite"
    )
    real, sample = read_graph(DATA / graph), read_graph(record["file"])
    sample = real.with_edges(real.find(sample.ids)[sample.edges])
    (theirs, truth), (ours, totals) = describe(real), describe(sample)
    return {name: abs(totals[name] / truth[name] - 1) for name in truth} | {
        "rand_index": adjusted_rand_score(theirs, ours),
        "ks_degrees": ks_distance(real.degrees, sample.degrees),
        "overlap": overlap(real, sample),
    }


def audit(graph):
    """Audit a fit at epsilon 1, and compare its CPU seconds with those of a quick plain fit."""
    seconds = {"plain": fit(graph, "--preset", "quick"), "private": fit(graph, "--epsilon", 1)}
    found = command("audit", FOLDER / "run", "--canary", DATA / graph, "-n", 3)
    return seconds | {name: found[name] for name in found if name != "note"}


CELLS = [
    {"graph": graph, "epsilon": epsilon, "repeat": repeat}
    for epsilon, count in sorted(FITS.items(), key=lambda pair: -pair[1])
    for repeat in range(count)
    for graph in GRAPHS
]
PARTS = {"samples": (samples, CELLS), "audit": (audit, [{"graph": graph} for graph in GRAPHS])}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        results = run_cells(f"privacy-{part}", *PARTS[part], workers=1)
        if part == "samples":
            results = results.groupby(["graph", "epsilon"]).mean().round(3)
        print(results.to_string())
