"""What pretraining is worth: `python -m benchmarks.pretraining [PART...]`.

Parts: scores, graphs, nothing, targets, explain, transfer. They score corpus/test, or
the SPLIT named. A graph's score is its samples' mean % error over eight statistics.
"""

import os
import sys
import time
import warnings
from dataclasses import replace
from functools import cache

import numpy as np

import graphopt
from benchmarks.builtin import CORPUS, gather, pretrained
from benchmarks.cells import WORK, run_cells
from benchmarks.formation_runs import PLAIN, keep_ray, load_graph, show
from benchmarks.planted import FAMILIES, UNKNOWN, planted
from benchmarks.rewiring import is_reachable
from graphopt.common.torch_state import one_thread
from graphopt.envs.kernel.partial_graph import STATISTICS
from graphopt.envs.process import rollout
from graphopt.graph_data.graph import Graph
from graphopt.graph_data.io.reading import read_graph
from graphopt.graph_data.metrics.comparison import compare_samples
from graphopt.graph_data.metrics.model_check import NONE
from graphopt.graph_data.metrics.statistics import errors, overlap, statistics
from graphopt.processes.targets import measured, misses, read_targets

SPLIT = os.environ.get("SPLIT", "test")
EIGHT = ["triangles", "clustering", "largest_component", "max_degree", "four_cycles"]
EIGHT += ["path_length", "spectral_radius", "mean_core"]
SAMPLES, TUNING_SAMPLES = 10, 3
OPPOSED = [*["triangles"] * 2, *["clustering"] * 2, "four_cycles", *["assortativity"] * 2]
OPPOSED += ["edges_within_groups", "largest_component", "path_length", "clustering"]
"""The gap that the controller sets each number of the action against."""
FIRST_GAINS = [-0.3] * 5 + [0, -0.3, -0.3, 0.3, 0.3, 0]
GAIN_STEPS = (0.3, 0.15, 0.15)
CORPUS_SIZES, SHORTER = (4, 16, 64), ("--set", "epochs=30")
FITS = {
    "pretrained": {"epochs": 0},
    "default": {},
    "from scratch": {"start_from": "none"},
} | {
    f"{count} graphs": {"epochs": 0, "start_from": WORK / "pretraining" / f"run-{count}"}
    for count in CORPUS_SIZES
}


def names(split=SPLIT):
    return sorted(file.name.removesuffix(".tsv.gz") for file in (CORPUS / split).iterdir())


@cache
def real(name):
    file = next(CORPUS.glob(f"*/{name}.tsv.gz"), None)
    graph = read_graph(file) if file else replace(load_graph(name), features=None)
    return graph, statistics(graph)


@cache
def fitted(name, variant="pretrained"):
    """The model, and the seconds that it took. Ray is already running."""
    if "epochs" not in FITS[variant]:
        keep_ray()
    graph, began = real(name)[0], time.monotonic()
    return graphopt.fit(graph, **PLAIN, **FITS[variant]), time.monotonic() - began


def scored(name, act, process, count=SAMPLES):
    (graph, theirs), rng = real(name), np.random.default_rng(0)
    with one_thread():
        samples = [graph.with_edges(rollout(process, act, rng).edges) for _ in range(count)]
    rows = [errors(theirs, statistics(sample)) for sample in samples]
    means = {key: np.mean([row[key] for row in rows]) for key in [*EIGHT, "assortativity"]}
    shared = np.mean([overlap(graph, sample) for sample in samples])
    return means | {"score": np.nanmean([means[key] for key in EIGHT]), "overlap": shared}


def controller(gains):
    columns = [STATISTICS.index(name) for name in OPPOSED]
    return lambda observation: np.tanh(np.array(gains) * observation[columns])


def no_action(observation):
    return np.zeros(len(OPPOSED))


def tune_controller():
    """Coordinate search for the least geometric mean of the scores on corpus/val."""

    def loss(gains):
        processes = {name: fitted(name)[0].process.env for name in names("val")}
        rows = [scored(n, controller(gains), one, TUNING_SAMPLES) for n, one in processes.items()]
        return np.log([row["score"] for row in rows]).mean()

    best = loss(FIRST_GAINS), FIRST_GAINS
    for step in GAIN_STEPS:
        for move in step * np.eye(len(OPPOSED)):
            best = min(best, *((loss(g), g.tolist()) for g in (best[1] + move, best[1] - move)))
    return {"gains": best[1], "score": np.exp(best[0])}


def gains():
    return run_cells("pretraining-controller", tune_controller, [{}]).gains[0]


def measure_score(graph, variant):
    model, seconds = fitted(graph, variant if variant in FITS else "pretrained")
    act = controller(gains()) if variant == "controller" else model.policy
    act = no_action if variant == "no action" else act
    return scored(graph, act, model.process.env) | {"seconds": seconds}


def compared(variants, graphs=None):
    cells = [{"graph": graph, "variant": v} for v in variants for graph in graphs or names()]
    results = run_cells("pretraining-scores", measure_score, cells)
    table = results.pivot(index="graph", columns="variant", values="score")[variants]
    medians = results.groupby("variant", sort=False)[["score", "overlap", "seconds"]].median()
    medians["beaten by the first on"] = table.gt(table[variants[0]], axis=0).sum()
    print(table.round(1), medians.round(2), sep="\n", end="\n\n")
    return results


def scores():
    gains()
    compared(["pretrained", "no action", "controller", "from scratch", "default"])


def graphs():
    """Nested random sets of corpus/train, with one schedule."""
    files = np.random.default_rng(0).permutation(sorted((CORPUS / "train").iterdir()))
    for count in CORPUS_SIZES:
        folder = gather(f"train-{count}", files[:count])
        pretrained(folder, CORPUS / "val", f"run-{count}", "--runners", 2, *SHORTER)
    compared([f"{count} graphs" for count in reversed(CORPUS_SIZES)])


def measure_nothing(graph):
    """The control shares the choice network, without moment matching or a policy."""
    model = graphopt.fit(real(graph)[0], given="nothing", start_from="builtin", epochs=0)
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
    results = run_cells("pretraining-nothing", measure_nothing, [{"graph": g} for g in names()])
    print(results.round(2).to_string(), results.median(numeric_only=True).round(3), sep="\n")
    print("Lower AUC on", (results["pretrained AUC"] < results["likelihood AUC"]).sum(), "\n")


def measure_target(graph, name, change):
    model, (source, theirs) = fitted(graph)[0], real(graph)
    wanted = theirs[name] * change if name == "clustering" else theirs[name] + change
    if abs(wanted) > 1:
        return {"reachable": False}
    targets, rng = read_targets({name: wanted}, source, None), np.random.default_rng(0)
    with warnings.catch_warnings(action="ignore"):
        samples = list(model.samples(SAMPLES, 0, targets=targets))
        unsteered = model.process.sampler_towards(no_action, targets, None, None, rng)
    values = [measured(sample, targets) for sample in samples]
    control = [measured(unsteered(rng), targets) for _ in samples]
    return {
        "wanted": wanted,
        "value": np.mean([one[name] for one in values]),
        "reached": abs(misses(targets, values)[name]) <= 1,
        "reached with no action": abs(misses(targets, control)[name]) <= 1,
        "reachable": is_reachable(source, name, wanted),
        "overlap": np.mean([overlap(source, sample) for sample in samples]),
    }


def targets():
    changes = {"clustering": (0.5, 1.5), "assortativity": (-0.1, 0.1)}
    cells = [
        {"graph": graph, "name": name, "change": change}
        for graph in names()
        for name in changes
        for change in changes[name]
    ]
    results = run_cells("pretraining-targets", measure_target, cells).query("reachable")
    print(results[~results.reached.astype(bool)].round(3).to_string())
    print(results.filter(like="reached").sum().to_string())
    print(f"of {len(results)}, at a median overlap of {results.overlap.median():.0f}%\n")


def measure_explain(family, seed):
    mechanism = graphopt.fit(planted(family, seed), preset="quick").explain().mechanism
    return {"mechanism": mechanism, "right": family in mechanism, "none": mechanism == NONE}


def explain():
    cells = [{"family": family, "seed": seed} for family in FAMILIES | UNKNOWN for seed in range(5)]
    results = run_cells("pretraining-explain", measure_explain, cells)
    print(results.groupby("family", sort=False)[["right", "none"]].sum(), "\n")


def transfer():
    """Neither cora nor citeseer is in the corpus."""
    results = compared(["pretrained", "controller", "default"], ["cora", "citeseer"])
    show(results, ["graph", "variant"], ["triangles", "clustering", "score", "overlap"])


PARTS = {part.__name__: part for part in (scores, graphs, nothing, targets, explain, transfer)}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
