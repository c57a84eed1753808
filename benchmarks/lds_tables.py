"""Label twelve tables from a tenth of their rows: `python -m benchmarks.lds_tables [PART...]`.

The part `accuracy` sets LDS beside scikit-learn's classifiers, `noise` adds as many columns of
noise, and `next` tests the rows that LDS suggests for labelling. Accuracies are in percent.
"""

import sys
import warnings

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import scale
from sklearn.semi_supervised import LabelSpreading

from benchmarks.cells import DATA, Cell, run_cells
from benchmarks.lds_data import RUN, accuracies, beside_frozen, lds, read_text, write_split
from graphopt.graph_data.io.feature_columns import ReadOptions
from graphopt.models.lds.data import read_dataset

TABLES = DATA / "tables"
LABELLED_SHARE, FEWEST_LABELS = 0.1, 5
MORE_LABELS = 20
BINS = 10


def labelled_rows(name: str, rng: np.random.Generator) -> np.ndarray:
    """Draw the rows that keep their labels, as a mask: a tenth of each class, and at least five."""
    truth = read_text(TABLES / f"{name}.csv")["label"].to_numpy()
    known = np.zeros(len(truth), bool)
    for value in np.unique(truth):
        members = rng.permutation(np.flatnonzero(truth == value))
        known[members[: max(FEWEST_LABELS, round(LABELLED_SHARE * len(members)))]] = True
    return known


def label(name: str, known: np.ndarray, seed: int) -> tuple[pd.DataFrame, Cell]:
    """Run LDS with only the known labels.

    Returns:
        For each row, whether its label is `right` and its `confidence`; and the run's report.
    """
    table = read_text(TABLES / f"{name}.csv")
    report = lds(write_split(table, known), seed)
    found = read_text(RUN / "predictions.tsv")
    right, confidence = found["label"] == table["label"], found["confidence"].astype(float)
    return pd.DataFrame({"right": right, "confidence": confidence}), report


def baselines(name: str, known: np.ndarray, seed: int) -> Cell:
    """Return the accuracy of scikit-learn's classifiers, on the columns as LDS encodes them."""
    warnings.simplefilter("ignore")
    table = read_dataset(TABLES / f"{name}.csv", ReadOptions()).graph
    rows = scale(SimpleImputer(add_indicator=True).fit_transform(table.features))
    truth = np.unique(table.labels, return_inverse=True)[1]
    models = {
        "logistic": LogisticRegression(max_iter=1000),
        "forest": RandomForestClassifier(300, random_state=seed),
        "boosting": HistGradientBoostingClassifier(min_samples_leaf=5, random_state=seed),
    }
    found = {k: model.fit(rows[known], truth[known]).predict(rows) for k, model in models.items()}
    spreading = LabelSpreading("knn", n_neighbors=10, alpha=0.8, max_iter=200)
    found["spreading"] = spreading.fit(rows, np.where(known, truth, -1)).transduction_
    return {method: 100 * np.mean((classes == truth)[~known]) for method, classes in found.items()}


def calibration_error(answers: pd.DataFrame) -> float:
    """Return the expected calibration error, over ten bins of confidence."""
    bins = np.minimum((answers["confidence"] * BINS).astype(int), BINS - 1)
    return np.abs(np.bincount(bins, answers["confidence"] - answers["right"])).sum() / len(answers)


def accuracy(name: str, seed: int) -> Cell:
    """Score LDS and the baselines on the rows without labels."""
    known = labelled_rows(name, np.random.default_rng(seed))
    answers, report = label(name, known, seed)
    return {
        "LDS": 100 * answers["right"][~known].mean(),
        "GCN alone": accuracies(report)["GCN alone"],
        **baselines(name, known, seed),
        "calibration": calibration_error(answers[~known]),
        "reported": 100 * report["methods"]["LDS"]["cross_validated_accuracy"],
        "kept_start": report["kept_start"],
    }


def with_noise(name: str, seed: int) -> Cell:
    """Add a shuffled copy of each column, and score LDS beside its frozen control."""
    rng = np.random.default_rng(seed)
    known, table = labelled_rows(name, rng), read_text(TABLES / f"{name}.csv")
    noise = table.drop(columns="label").apply(lambda cells: rng.permutation(cells.to_numpy()))
    return beside_frozen(write_split(table.join(noise.add_prefix("noise ")), known), seed)


def more_labels(name: str, seed: int) -> Cell:
    """Add labels from `next.tsv` or at random, and score both on the rows that neither has."""
    rng = np.random.default_rng(seed)
    known = labelled_rows(name, rng)
    label(name, known, seed)
    picks = {
        "next": pd.read_csv(RUN / "next.tsv")["node"][:MORE_LABELS],
        "random": rng.choice(np.flatnonzero(~known), MORE_LABELS, replace=False),
    }
    more = {way: known | np.isin(np.arange(len(known)), rows) for way, rows in picks.items()}
    scored = ~(more["next"] | more["random"])
    return {way: 100 * label(name, more[way], seed)[0]["right"][scored].mean() for way in more}


PARTS = {"accuracy": (accuracy, 5), "noise": (with_noise, 5), "next": (more_labels, 5)}
"""Each part's measurement, and its number of seeds."""

if __name__ == "__main__":
    names = sorted(path.stem for path in TABLES.glob("*.csv"))
    for part in sys.argv[1:] or PARTS:
        measure, seeds = PARTS[part]
        cells = [{"name": name, "seed": seed} for seed in range(seeds) for name in names]
        results = run_cells(f"lds-tables-{part}", measure, cells)
        means = results.drop(columns="seed").groupby("name").mean()
        means.loc["mean"] = means.mean()
        print(means.round(3).to_string())
