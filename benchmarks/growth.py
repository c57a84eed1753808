"""Samples with nothing given: `python -m benchmarks.growth [PART...] [NAME...]`.

`ablations` refits the graphs without one part. A `quick` cell is the same fit as the `default` one,
without its policy. SEEDS=1 runs one seed.
"""

import os
import sys
import time

import networkx as nx
import numpy as np

import graphopt
from benchmarks.cells import DATA, WORK, run_cells
from benchmarks.formation_runs import SAMPLES, VARIANTS, keep_ray, show
from graphopt.graph_data.io.reading import read_graph
from graphopt.graph_data.metrics.statistics import statistics

GRAPHS = ["cora", "citeseer", "power", "polblogs", "yeast", "euroroad", "ca-GrQc", "pubmed"]
COLLECTIONS = ["planar", "tree", "sbm", "enzymes"]
SCALED = ["cora", "polblogs", "email_eu", "collegemsg"]
COLUMNS = ["edges", "triangles", "clustering", "largest_component", "max_degree", "path_length"]
COLUMNS += ["four_cycles", "structural_copying", "overlap", "tell_apart_auc", "minutes"]
MMDS = ["degree_mmd", "clustering_mmd", "orbit_mmd", "spectral_mmd"]
VALID = {"tree": nx.is_tree, "planar": lambda g: nx.is_connected(g) and nx.is_planar(g)}


def source(name, part="train"):
    paths = DATA / name / f"{part}.g6", DATA / name, DATA / "corpus" / "val" / f"{name}.tsv.gz"
    return next(path for path in paths if path.exists())


def fitted(name, seed, variant):
    trained = "default" if variant == "quick" else variant
    folder, settings = WORK / "growth" / f"{name} {trained} {seed}", VARIANTS[trained]
    if not (folder / "minutes").exists():
        keep_ray()
        began = time.monotonic()
        graphopt.fit(source(name), folder, given="nothing", seed=seed, overwrite=True, **settings)
        (folder / "minutes").write_text(str((time.monotonic() - began) / 60))
    model, minutes = graphopt.load(folder), float((folder / "minutes").read_text())
    if variant == "quick":
        model.policy = None
    return model, minutes if model.policy else np.nan


def measure_graph(graph, seed, variant):
    model, minutes = fitted(graph, seed, variant)
    table = graphopt.compare(source(graph), model.generate(SAMPLES))
    return table["error"].fillna(table["mean"]).to_dict() | {"minutes": minutes}


def measure_collection(graph, seed, variant):
    """The MMD ratio is the mean of the samples' over the training set's, against the test set."""
    model, minutes = fitted(graph, seed, variant)
    samples = model.generate(200)
    result = graphopt.compare(source(graph), samples)["mean"].to_dict() | {"minutes": minutes}
    if source(graph, "test") != source(graph):
        ours, floor = (
            graphopt.compare(source(graph, "test"), graphs)["mean"][MMDS]
            for graphs in (samples, source(graph))
        )
        result["mmd_ratio"] = (ours / floor)[floor > 1e-9].mean()
    if graph in VALID:
        result["valid"] = 100 * np.mean([*map(VALID[graph], samples)])
    return result


def measure_scale(graph, seed, variant):
    model, _ = fitted(graph, seed, variant)
    real = read_graph(source(graph))
    (large,) = model.samples(1, seed, nodes=20 * real.n)
    ours, theirs = (statistics(one)["clustering"] for one in (large, real))
    return {"clustering": 100 * abs(ours / theirs - 1)}


PARTS = {
    "graphs": (GRAPHS, measure_graph, ("default", "quick")),
    "ablations": (GRAPHS, measure_graph, ("no GNN", "fixed distance")),
    "collections": (COLLECTIONS, measure_collection, ("default", "quick")),
    "scale": (SCALED, measure_scale, ("default", "quick")),
}

if __name__ == "__main__":
    seeds = range(int(os.environ.get("SEEDS", 3)))
    for part in [word for word in sys.argv[1:] if word in PARTS] or PARTS:
        names, measure, variants = PARTS[part]
        names = [name for name in names if name in sys.argv] or names
        for variant in variants:
            cells = [
                {"graph": name, "seed": s, "variant": variant} for s in seeds for name in names
            ]
            results = run_cells(f"growth-{part}", measure, cells)
            wanted = [*COLUMNS, "valid", "unique", "novel", "mmd_ratio"]
            show(results, ["graph", "variant"], [name for name in wanted if name in results])
