"""Samples with nothing given: `python -m benchmarks.growth [PART...] [NAME...]`.

Each control shares the choice network of the default fit. SEEDS=3 runs three seeds.
"""

import os
import sys
import time
from dataclasses import replace

import numpy as np

import graphopt
from benchmarks.cells import DATA, WORK, run_cells
from benchmarks.formation_runs import keep_ray, load_graph, show
from benchmarks.validity import VALID
from graphopt.graph_data.io.reading import read_graph
from graphopt.graph_data.metrics.comparison import compare_samples
from graphopt.graph_data.metrics.statistics import statistics

GRAPHS = ["pubmed", "polblogs", "yeast", "ca-GrQc", "cora", "citeseer", "power", "euroroad"]
COLLECTIONS = ["planar", "tree", "sbm", "enzymes"]
SCALED = ["cora", "polblogs", "email_eu", "collegemsg"]
MMDS = ["degree_mmd", "clustering_mmd", "orbit_mmd", "spectral_mmd"]
COLUMNS = ["edges", "triangles", "clustering", "largest_component", "max_degree", "path_length"]
COLUMNS += ["four_cycles", "structural_copying", "overlap", "tell_apart_auc", "minutes"]
COLUMNS += ["valid", "unique", "novel", "all_three", "mmd_ratio", "seconds_per_million_edges"]
SAMPLES = 3


def source(name, part="train"):
    paths = DATA / name / f"{part}.g6", DATA / name, DATA / "corpus" / "val" / f"{name}.tsv.gz"
    return next((path for path in paths if path.exists()), None) or load_graph(name)


def fitted(name, seed, **how):
    how = how or {"given": "nothing"}
    folder = WORK / "growth" / " ".join([name, *how.values(), str(seed)])
    if not (folder / "minutes").exists():
        keep_ray()
        began = time.monotonic()
        graphopt.fit(source(name), folder, seed=seed, overwrite=True, **how)
        (folder / "minutes").write_text(str((time.monotonic() - began) / 60))
    return graphopt.load(folder), float((folder / "minutes").read_text())


def changed(model, is_pulled=True, has_policy=True, **settings):
    process = model.process
    arrays = process.arrays | ({} if is_pulled else {"spread": process.env.spread + np.inf})
    process = replace(process, settings=model.settings.model_copy(update=settings), arrays=arrays)
    return replace(model, process=process, policy=model.policy if has_policy else None)


CONTROLS = {
    "default": {},
    "cloning alone": {"is_pulled": False, "has_policy": False, "sweeps": 0},
    "no pull": {"is_pulled": False, "has_policy": False},
    "no revision": {"sweeps": 0},
}


def drawn(name, seed, variant, count):
    """Samples, and the minutes and best epoch of the fit if they are the default's."""
    model, minutes = fitted(name, seed)
    samples = list(changed(model, **CONTROLS[variant]).samples(count, seed))
    return samples, {
        "minutes": minutes,
        "best_epoch": model.best_epoch,
    } if variant == "default" else {}


def errors(name, samples):
    """Overlap matches the nodes by their numbers."""
    table = compare_samples(read_graph(source(name)), [*map(read_graph, samples)], examine=True)
    return table["error"].fillna(table["mean"]).to_dict()


def measure_graph(graph, seed, variant):
    samples, timing = drawn(graph, seed, variant, SAMPLES)
    return errors(graph, samples) | timing


def measure_collection(graph, seed, variant):
    """The MMD ratio is the mean of the samples' over the training set's, against the test set."""
    samples, timing = drawn(graph, seed, variant, 200)
    result = graphopt.compare(source(graph), samples)["mean"].to_dict() | timing
    if graph in VALID:
        ours, floor = (
            graphopt.compare(source(graph, "test"), graphs)["mean"][MMDS]
            for graphs in (samples, source(graph))
        )
        valid = [one for one in samples if VALID[graph](one)]
        fresh = graphopt.compare(source(graph), valid)["mean"]
        result["mmd_ratio"] = (ours / floor)[floor > 1e-9].mean()
        result["valid"] = 100 * len(valid) / len(samples)
        result["all_three"] = result["valid"] * (fresh["unique"] + fresh["novel"] - 100) / 100
    return result


def measure_scale(graph, seed, variant):
    model, real = fitted(graph, seed, given=variant)[0], read_graph(source(graph))
    next(model.samples(1, seed, nodes=50))  # This compiles the kernel.
    began = time.monotonic()
    (large,) = model.samples(1, seed, nodes=20 * real.n)
    seconds = (time.monotonic() - began) * 1e6 / large.m
    ours, theirs = (statistics(one)["clustering"] for one in (large, real))
    return {"clustering": 100 * abs(ours / theirs - 1), "seconds_per_million_edges": seconds}


def measure_paper(graph, seed, variant):
    model, minutes = fitted(graph, seed, preset="paper")
    if variant == "untrained":
        model.policy, minutes = None, np.nan
    return errors(graph, model.generate(20, anonymous=False)) | {"minutes": minutes}


PARTS = {
    "graphs": (GRAPHS, measure_graph, CONTROLS),
    "collections": (COLLECTIONS, measure_collection, ("default", "cloning alone")),
    "scale": (SCALED, measure_scale, ("nothing",)),
    "paper": (["BA-100"], measure_paper, ("trained", "untrained")),
}

if __name__ == "__main__":
    for part in [word for word in sys.argv[1:] if word in PARTS] or PARTS:
        names, measure, variants = PARTS[part]
        names = [name for name in names if name in sys.argv] or names
        for variant in variants:
            cells = [
                {"graph": name, "seed": seed, "variant": variant}
                for seed in range(int(os.environ.get("SEEDS", 1)))
                for name in names
            ]
            results = run_cells(f"growth-{part}", measure, cells)
            show(results, ["graph", "variant"], [name for name in COLUMNS if name in results])
