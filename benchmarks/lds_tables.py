"""Ordinary tables with a tenth labelled: python -m benchmarks.lds_tables

The baselines here are scikit-learn's, and share no code with LDS but the reading of the file.
"""

import warnings
from dataclasses import replace
from functools import cache

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import scale
from sklearn.semi_supervised import LabelSpreading

from benchmarks.cells import DATA, Cell, run_cells
from benchmarks.lds_accuracy import SEEDS
from benchmarks.lds_data import fit
from graphopt.graph_data.io.feature_columns import Reading
from graphopt.models.lds.classifier import LDSClassifier
from graphopt.models.lds.data import Dataset, read_dataset

LABELLED_SHARE, FEWEST_LABELS = 0.1, 5
MORE_LABELS = 20
BINS = 10


@cache
def table(name: str) -> Dataset:
    warnings.simplefilter("ignore")
    return read_dataset(DATA / "tables" / f"{name}.csv", Reading())


def labelled_rows(truth: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    known = np.zeros(len(truth), bool)
    for label in np.unique(truth):
        members = rng.permutation(np.flatnonzero(truth == label))
        known[members[: max(FEWEST_LABELS, round(LABELLED_SHARE * len(members)))]] = True
    return known


def fitted(name: str, seed: int, known: np.ndarray) -> LDSClassifier:
    dataset = table(name)
    graph = replace(dataset.graph, labels=np.where(known, dataset.graph.labels, ""))
    dataset = replace(dataset, graph=graph)
    return fit(dataset, dataset.problem(seed), "default", seed)


def baselines(name: str, known: np.ndarray, seed: int) -> dict[str, np.ndarray]:
    graph = table(name).graph
    rows = scale(SimpleImputer(add_indicator=True).fit_transform(graph.features))
    classes, targets = np.unique(graph.labels, return_inverse=True)
    models = {
        "logistic": LogisticRegression(max_iter=1000),
        "forest": RandomForestClassifier(300, random_state=seed),
        "boosting": HistGradientBoostingClassifier(min_samples_leaf=5, random_state=seed),
    }
    found = {k: model.fit(rows[known], targets[known]).predict(rows) for k, model in models.items()}
    spreading = LabelSpreading("knn", n_neighbors=10, alpha=0.8, max_iter=200)
    found["spreading"] = spreading.fit(rows, np.where(known, targets, -1)).transduction_
    return {method: classes[numbers] for method, numbers in found.items()}


def calibration_error(confidence: np.ndarray, right: np.ndarray) -> float:
    bins = np.minimum((confidence * BINS).astype(int), BINS - 1)
    return float(np.abs(np.bincount(bins, confidence - right)).sum() / len(right))


def measure(name: str, seed: int) -> Cell:
    """Both runs with more labels are scored on the rows that neither was given."""
    truth, rng = table(name).graph.labels, np.random.default_rng(seed)
    known = labelled_rows(truth, rng)
    model = fitted(name, seed, known)
    run, right = model.run_.outcome, model.transduction_ == truth
    alone = model.classes_[replace(run.fitted, blend=None).class_probabilities().argmax(axis=1)]
    answers = {"LDS": model.transduction_, "its GCN": alone, **baselines(name, known, seed)}
    result = {method: 100 * np.mean((found == truth)[~known]) for method, found in answers.items()}
    result["calibration"] = calibration_error(run.chances.max(axis=1)[~known], right[~known])
    result["reported"] = 100 * run.report["methods"]["LDS"]["cross_validated_accuracy"]

    picks = {
        "next": run.review.next_rows[:MORE_LABELS],
        "random": rng.choice(np.flatnonzero(~known), MORE_LABELS, replace=False),
    }
    more = {way: known | np.isin(np.arange(len(known)), rows) for way, rows in picks.items()}
    scored = ~(more["next"] | more["random"])
    for way, rows in more.items():
        result[way] = 100 * np.mean((fitted(name, seed, rows).transduction_ == truth)[scored])
    return result | {"kept_start": run.report["kept_start"], "seconds": run.report["seconds"]}


if __name__ == "__main__":
    names = sorted(path.stem for path in (DATA / "tables").glob("*.csv"))
    cells = [{"name": name, "seed": seed} for seed in SEEDS for name in names]
    means = run_cells("lds_tables", measure, cells).drop(columns="seed").groupby("name").mean()
    means.loc["mean"] = means.mean()
    print(means.round(3).to_string())
