"""The data sets of the LDS benchmarks, with the paper's label budget."""

from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
from sklearn import datasets
from sklearn.model_selection import train_test_split

from benchmarks.cells import DATA
from graphopt.graph_data.graph import Graph, id_array
from graphopt.graph_data.io.feature_columns import Reading
from graphopt.lds.problem import Problem
from graphopt.models.lds.classifier import LDSClassifier
from graphopt.models.lds.data import Dataset, read_dataset, read_rows

NAMES = ("wine", "cancer", "digits", "cora", "citeseer", "20news10", "pubmed")
TABLES = {
    "wine": datasets.load_wine,
    "cancer": datasets.load_breast_cancer,
    "digits": datasets.load_digits,
}
# The size of each of the training, outer and early-stop sets, where there is no public split.
SET_SIZES = {"wine": 10, "cancer": 10, "digits": 50, "20news10": 100}


@cache
def _read(name: str) -> tuple[Dataset, dict]:
    """A data set, and a place to keep its neighbour searches."""
    if name in TABLES:
        features, labels = TABLES[name](return_X_y=True)
        return read_dataset(features, Reading(), labels), {}
    graph = read_dataset(DATA / name, Reading()).graph
    # Rows outside the public split keep their empty split, so that their labels are not used.
    return Dataset(replace(graph, split=read_rows(DATA / name, Reading())[0].split)), {}


def load(name: str, seed: int, kept: float = 0, false: float = 0) -> tuple[Dataset, Problem]:
    """Keep a share of the true edges, and add `false` times their number at random."""
    dataset, geometries = _read(name)
    graph, rng = dataset.graph, np.random.default_rng(seed)
    true_edges = rng.permutation(graph.edges)[: round(kept * graph.m)]
    false_edges = rng.integers(graph.n, size=(round(false * graph.m), 2))
    graph = graph.with_edges(np.vstack([true_edges, false_edges]))
    if name in SET_SIZES:
        split, rest = id_array(["test"] * graph.n), np.arange(graph.n)
        for part, sets in (("train", 1), ("val", 2)):
            size, classes = sets * SET_SIZES[name], graph.labels[rest]
            rows, rest = train_test_split(
                rest, train_size=size, stratify=classes, random_state=seed
            )
            split[rows] = part
        graph = replace(graph, split=split)
    dataset = replace(dataset, graph=graph)
    return dataset, replace(dataset.problem(seed), geometries=geometries)


def labels_in_split(graph: Graph) -> np.ndarray:
    """The labels to give to `LDSClassifier.fit`, which would train on those without a split."""
    return np.where(graph.split == "", "", graph.labels)


def fit(
    dataset: Dataset, problem: Problem, preset: str, seed: int, **settings: Any
) -> LDSClassifier:
    model = LDSClassifier(preset, settings=settings, random_state=seed)
    return model.fit_problem(dataset, problem, seed)


def scores(model: LDSClassifier) -> dict[str, Any]:
    """Test accuracy of each method in the run's report, in percent, and what LDS did."""
    report = model.report_
    return {name: 100 * method["test_accuracy"] for name, method in report["methods"].items()} | {
        "early_stop": 100 * report["methods"]["LDS"]["early_stop_accuracy"],
        "kept_start": float(report["kept_start"]),
    }


def test_accuracy(dataset: Dataset, problem: Problem, classes: np.ndarray) -> float:
    test = (dataset.graph.split == "test") & (dataset.graph.labels != "")
    return 100 * float(np.mean(problem.labels.classes[classes[test]] == dataset.graph.labels[test]))
