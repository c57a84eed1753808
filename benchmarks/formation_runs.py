"""The graphs, runs and measures that the generation benchmarks share."""

from itertools import combinations
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd

from benchmarks.cells import DATA, WORK
from benchmarks.commands import command, keep_ray
from graphopt.common.kernel_cache import source_digest

SAMPLES = 3
THREE_DECIMALS = ("assortativity", "tell_apart_auc")
EIGHT_STATISTICS = ["triangles", "clustering", "largest_component", "max_degree", "four_cycles"]
EIGHT_STATISTICS += ["path_length", "spectral_radius", "mean_core"]
CORPUS = DATA / "corpus"
RUNS = WORK / f"formation-{source_digest()}"
"""Benchmarks share their runs for as long as the source stays the same."""


def cliques(seed=0):
    """600 cliques of 2 to 8 nodes. Each place in one goes to an earlier node 15 times in 100."""
    rng, graph = np.random.default_rng(seed), nx.Graph()
    for size in rng.integers(2, 9, 600):
        shared = min(rng.binomial(size, 0.15), len(graph))
        old = rng.choice(len(graph), shared, replace=False).tolist()
        graph.add_edges_from(
            combinations([*old, *range(len(graph), len(graph) + size - shared)], 2)
        )
    return graph


SYNTHETIC = {
    "BA-100": lambda: nx.barabasi_albert_graph(100, 4, seed=0),
    "random-tree": lambda: nx.random_labeled_tree(1000, seed=1),
    "grid": lambda: nx.grid_2d_graph(40, 40),
    "cliques": cliques,
}


def write_edges(graph, name) -> Path:
    """Save a NetworkX graph as a table of edges, and return its path."""
    path = WORK / "data" / f"{name}.tsv"
    path.parent.mkdir(parents=True, exist_ok=True)
    edges = nx.convert_node_labels_to_integers(graph).edges
    pd.DataFrame(edges, columns=["source", "target"]).to_csv(path, sep="\t", index=False)
    return path


def data_path(name) -> Path:
    """Find a synthetic graph, a graph of the corpus, or a file or folder under DATA."""
    if name in SYNTHETIC:
        return write_edges(SYNTHETIC[name](), name)
    return next(CORPUS.glob(f"*/{name}.tsv.gz"), DATA / name)


def corpus_names(split):
    return sorted(file.name.removesuffix(".tsv.gz") for file in (CORPUS / split).iterdir())


def fit(name, *options, seed=0) -> Path:
    """Run `graphopt fit`, unless it has been run with these options, and return the run."""
    run = RUNS / "_".join([name.replace("/", "_"), *options, str(seed)])
    if not (finished := run.with_name(f"{run.name}.finished")).exists():
        keep_ray()
        options = (*options, "--seed", seed, "--no-report", "--overwrite")
        command("fit", data_path(name), "-o", run, *options)
        finished.touch()
    return run


def samples_folder(run) -> Path:
    return run.with_name(f"{run.name}.samples")


def generate(run, *options, count=SAMPLES):
    """Run `graphopt generate`, and return what it prints: each sample's file, size and overlap."""
    return command("generate", run, "-n", count, "-o", samples_folder(run), "--overwrite", *options)


def generate_control(model, count=SAMPLES):
    """Generate as the command does, from a model that has had a part replaced or taken out."""
    return model.write_samples(samples_folder(model.path), count, overwrite=True)


def compare(name, samples, *flags):
    """Run `graphopt compare`, and return the mean errors, the copying and the tell-apart AUC.

    The samples are anonymous, so their overlap is the one that `generate` printed.
    """
    table = command("compare", data_path(name), *(sample["file"] for sample in samples), *flags)
    figures = table["mean"] | table["error"]
    if "overlap" in samples[0]:
        figures["overlap"] = np.mean([sample["overlap"] for sample in samples])
    errors = [figures[key] for key in EIGHT_STATISTICS if key in table["error"]]
    return figures | {"mean_error": np.mean(errors)}


def show(results, by, columns):
    """Print the means over seeds as a Markdown table."""
    if results.empty:
        return
    groups = results.groupby(by, sort=False)
    means = groups[columns].mean().assign(runs=groups.size()).reset_index()
    print("|", " | ".join(name.replace("_", " ") for name in means.columns), "|")
    print("|" + "---|" * means.shape[1])
    for _, row in means.iterrows():
        print("|", " | ".join(_cell(name, value) for name, value in row.items()), "|")
    print()


def _cell(name, value):
    if isinstance(value, str | int):
        return str(value)
    return "-" if pd.isna(value) else f"{value:.3f}" if name in THREE_DECIMALS else f"{value:.1f}"
