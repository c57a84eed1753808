"""The graphs and fitted runs that the generation benchmarks share."""

import atexit
import shutil
from contextlib import ExitStack
from dataclasses import replace
from functools import cache
from itertools import combinations

import networkx as nx
import numpy as np
import pandas as pd

import graphopt
from benchmarks.cells import DATA, WORK
from graphopt.cluster.session import ray_session
from graphopt.graph_data.graph import Graph
from graphopt.graph_data.io.reading import read_graph
from graphopt.graph_data.metrics.comparison import compare_samples

SAMPLES = 5
FINE = ("assortativity", "tell_apart_auc")
SEEDS = (0, 1, 2)
VARIANTS = {"default": {}, "overlap limit": {"max_overlap": 44}}
COLUMNS = [
    "triangles",
    "clustering",
    "largest_component",
    "max_degree",
    "four_cycles",
    "path_length",
    "spectral_radius",
    "mean_core",
    "assortativity",
    "overlap",
    "structural_copying",
]
EIGHT = COLUMNS[:8]
CORPUS = DATA / "corpus"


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
    "ER-500": lambda: nx.gnm_random_graph(500, 6152, seed=0),
    "cliques": cliques,
} | {f"BA-200-{i}": lambda i=i: nx.barabasi_albert_graph(200, 4, seed=i) for i in range(5)}


@cache
def load_graph(name) -> Graph:
    file = next(CORPUS.glob(f"*/{name}.tsv.gz"), DATA / name)
    return read_graph(SYNTHETIC[name]() if name in SYNTHETIC else file)


def corpus_names(split):
    return sorted(file.name.removesuffix(".tsv.gz") for file in (CORPUS / split).iterdir())


@cache
def keep_ray():
    """Start one Ray for all of this worker's fits."""
    stack = ExitStack()
    stack.enter_context(ray_session())
    atexit.register(stack.close)


def fitted(name, seed, variant="default"):
    """A fit with the default preset, kept for other benchmarks."""
    folder = WORK / "formation" / f"{name} {variant} {seed}"
    if (folder / "run.json").exists():
        return graphopt.load(folder)
    keep_ray()
    model = graphopt.fit(load_graph(name), seed=seed, **VARIANTS[variant])
    shutil.rmtree(folder, ignore_errors=True)
    model.save(folder)
    return model


def quality(real, graphs):
    """Mean errors, the two measures of copying, and the tell-apart AUC."""
    table = compare_samples(
        read_graph(real), [replace(read_graph(one), features=None) for one in graphs], examine=True
    )
    copying = table["mean"][["overlap", "structural_copying", "tell_apart_auc"]]
    return table["error"].dropna().to_dict() | copying.to_dict()


def measure_fit(graph, seed, variant):
    model = fitted(graph, seed, variant)
    return quality(model.graph, model.samples(SAMPLES, 0))


def show(results, by, columns=COLUMNS):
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
    return "-" if pd.isna(value) else f"{value:.3f}" if name in FINE else f"{value:.1f}"
