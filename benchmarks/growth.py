"""How closely samples match a graph, given nothing: `python -m benchmarks.growth [PART...]`.

The parts are `graphs`, `collections`, `scale`, `time` and `published`. Each control shares the
choice network of the default fit.
"""

import sys
from dataclasses import replace

import numpy as np
import pandas as pd

import graphopt
from benchmarks.cells import run_cells
from benchmarks.commands import command
from benchmarks.formation_runs import (
    SAMPLES,
    compare,
    data_path,
    fit,
    generate,
    generate_control,
    show,
)
from benchmarks.validity import VALID
from graphopt.graph_data.io.reading import read_graph
from graphopt.graph_data.metrics.statistics import overlap

GIVEN_NOTHING = ("--given", "nothing")
GRAPHS = ["cora", "power", "polblogs", "ca-GrQc"]
COLLECTION_SAMPLES = 200
MMDS = ["degree_mmd", "clustering_mmd", "orbit_mmd", "spectral_mmd"]
COLUMNS = ["edges", "triangles", "clustering", "largest_component", "max_degree", "path_length"]
COLUMNS += ["four_cycles", "structural_copying", "overlap", "tell_apart_auc"]
COLUMNS += ["valid", "valid_unique_novel", "mmd_ratio"]
CONTROLS = {
    "no revision": {"sweeps": 0},
    "no feedback": {"has_feedback": False},
    "cloning alone": {"has_feedback": False, "sweeps": 0},
}


def control(model, has_feedback=True, **settings):
    """Change a model's settings, and perhaps take out its feedback term and its policy."""
    process = model.process
    arrays = process.arrays | ({} if has_feedback else {"spread": process.env.spread + np.inf})
    process = replace(process, settings=model.settings.model_copy(update=settings), arrays=arrays)
    return replace(model, process=process, policy=model.policy if has_feedback else None)


def samples_of(run, variant, count):
    if variant == "default":
        return generate(run, count=count)
    return generate_control(control(graphopt.load(run), **CONTROLS[variant]), count)


def measure_graph(graph):
    """Compare the samples of each variant. Their nodes are new, so overlap matches them by id."""
    run, real, found = fit(graph, *GIVEN_NOTHING), read_graph(data_path(graph)), {}
    for variant in ("default", *CONTROLS):
        samples = samples_of(run, variant, SAMPLES)
        shared = np.mean([overlap(real, read_graph(sample["file"])) for sample in samples])
        found[variant] = compare(graph, samples) | {"overlap": shared}
    return {"variants": found, "best_epoch": graphopt.load(run).best_epoch}


def measure_collection(graph):
    """The MMD ratio is the samples' MMD to the test set over the training set's, on average."""
    train, test = (data_path(f"{graph}/{part}.g6") for part in ("train", "test"))
    run, found = fit(f"{graph}/train.g6", *GIVEN_NOTHING), {}
    floor = command("compare", test, train)["mean"]
    for variant in ("default", "cloning alone"):
        files = [sample["file"] for sample in samples_of(run, variant, COLLECTION_SAMPLES)]
        ours = command("compare", test, *files)["mean"]
        valid = [file for file in files if VALID[graph](read_graph(file))]
        new = command("compare", train, *valid)["mean"]
        share = len(valid) / len(files)
        found[variant] = {
            "mmd_ratio": np.mean([ours[key] / floor[key] for key in MMDS if floor[key] > 1e-9]),
            "valid": 100 * share,
            "valid_unique_novel": share * (new["unique"] + new["novel"] - 100),
        }
    return {"variants": found}


def measure_scale(graph):
    """Generate 20 times the nodes, all of them new."""
    nodes = 20 * read_graph(data_path(graph)).n
    samples = generate(fit(graph, *GIVEN_NOTHING), "--nodes", nodes, count=1)
    figures = {"clustering": compare(graph, samples)["clustering"], "edges": samples[0]["edges"]}
    return {"variants": {"default": figures}}


def measure_time(graph):
    """Compare the graph at a quarter, half and all of its edges, in the order of time."""
    flags = ("--time", "time", "--unweighted")
    samples = generate(fit(graph, *GIVEN_NOTHING, *flags))
    return {"variants": {"default": compare(graph, samples, *flags)}}


def measure_published(graph):
    """Train the process as it was published, for 4 of its 10,000 epochs."""
    samples = generate(fit(graph, "--preset", "published", "--set", "epochs=4"), "--keep-ids")
    return {"variants": {"published": compare(graph, samples)}}


PARTS = {
    "graphs": (measure_graph, GRAPHS),
    "collections": (measure_collection, ["planar", "tree"]),
    "scale": (measure_scale, ["cora", "polblogs"]),
    "time": (measure_time, ["bitcoin_otc"]),
    "published": (measure_published, ["BA-100"]),
}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        measure, names = PARTS[part]
        cells = run_cells(f"growth-{part}", measure, [{"graph": name} for name in names])
        results = pd.DataFrame(
            {"graph": cell.graph, "variant": variant, **figures}
            for cell in cells.itertuples()
            for variant, figures in cell.variants.items()
        )
        show(results, ["graph", "variant"], [name for name in COLUMNS if name in results])
