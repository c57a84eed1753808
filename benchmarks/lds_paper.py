"""The LDS paper's datasets and label counts: `python -m benchmarks.lds_paper [default] [paper]`.

No graph is given. Each part runs the preset of its name.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.model_selection import train_test_split

from benchmarks.cells import DATA, Cell, run_cells
from benchmarks.lds_data import accuracies, lds, print_means, read_text, write_folder, write_table

NAMES = ("cora", "citeseer", "wine", "cancer", "digits", "20news10")
TABLES = {
    "wine": datasets.load_wine,
    "cancer": datasets.load_breast_cancer,
    "digits": datasets.load_digits,
}
TRAINING_ROWS = {"wine": 10, "cancer": 10, "digits": 50, "20news10": 100}
"""For datasets with no public split. There are twice as many validation rows."""


def random_split(labels: pd.Series, training_rows: int, seed: int) -> np.ndarray:
    """Draw the training and validation rows evenly by class. All other rows are test rows."""
    split, rest = np.full(len(labels), "test", object), np.arange(len(labels))
    for part, size in (("train", training_rows), ("val", 2 * training_rows)):
        classes = labels.iloc[rest]
        rows, rest = train_test_split(rest, train_size=size, stratify=classes, random_state=seed)
        split[rows] = part
    return split


def write_input(name: str, preset: str, seed: int) -> Path:
    """Write a dataset with the labels that the preset may use, and return its path."""
    if name in TABLES:
        table = TABLES[name](as_frame=True).frame
        split = random_split(table["target"], TRAINING_ROWS[name], seed)
        return write_table(table.assign(split=split))
    nodes = read_text(DATA / name / "nodes.tsv")
    if name in TRAINING_ROWS:
        nodes["split"] = random_split(nodes["label"], TRAINING_ROWS[name], seed)
    elif preset == "default":
        # The paper learns from half of the validation labels, and only stops early on the others.
        # `default` learns from every label that it gets, so it does not get that second half.
        val = nodes[nodes["split"] == "val"]
        used, unused = train_test_split(
            val.index, train_size=0.5, stratify=val["label"], random_state=seed
        )
        nodes.loc[used, "split"], nodes.loc[unused, "split"] = "train", ""
    return write_folder(name, nodes)


def measure(name: str, preset: str, seed: int) -> Cell:
    """Return the test accuracy of LDS and its baselines."""
    return accuracies(lds(write_input(name, preset, seed), seed, "--preset", preset))


PARTS = {
    "default": [
        {"name": name, "preset": "default", "seed": seed} for seed in range(2) for name in NAMES
    ],
    "paper": [
        {"name": name, "preset": "paper", "seed": seed}
        for seed in range(5)
        for name in (*NAMES, "pubmed")
        if name != "pubmed" or seed == 0
    ],
}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        print_means(run_cells(f"lds-paper-{part}", measure, PARTS[part]), "name")
