"""What the LDS benchmarks share: their input files, the command, and the table that they print."""

import os
import shutil
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.cells import DATA, WORK, Cell
from benchmarks.commands import command

FOLDER = WORK / "lds" / str(os.getpid())
RUN = FOLDER / "run"


def read_text(path: Path) -> pd.DataFrame:
    """Read a CSV or TSV file with every cell as text, and an empty cell as an empty string."""
    separator = "\t" if path.suffix == ".tsv" else ","
    return pd.read_csv(path, sep=separator, dtype=str, keep_default_na=False)


def write_table(table: pd.DataFrame) -> Path:
    """Write a table as the CSV file that a user would have, and return its path."""
    FOLDER.mkdir(parents=True, exist_ok=True)
    table.to_csv(FOLDER / "table.csv", index=False)
    return FOLDER / "table.csv"


def write_split(table: pd.DataFrame, known: np.ndarray) -> Path:
    """Write a table in which the rows that are not `known` are test rows."""
    return write_table(table.assign(split=np.where(known, "train", "test")))


def write_folder(name: str, nodes: pd.DataFrame, edges: pd.DataFrame | None = None) -> Path:
    """Write a data folder with the features of a dataset, and return its path.

    The label of a node that has no split is left out, because `graphopt lds` would learn from it.
    """
    folder = FOLDER / "data"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    shutil.copyfile(DATA / name / "features.npz", folder / "features.npz")
    nodes = nodes.assign(label=nodes["label"].where(nodes["split"] != "", ""))
    nodes.to_csv(folder / "nodes.tsv", sep="\t", index=False)
    if edges is not None:
        edges.to_csv(folder / "edges.tsv", sep="\t", index=False)
    return folder


def lds(data: Path, seed: int, *options: object) -> Cell:
    """Run `graphopt lds`, which writes its files in `RUN`, and return its report."""
    return command("lds", data, "--seed", seed, *options, "-o", RUN, "--overwrite")


def accuracies(report: Cell) -> Cell:
    """Return the test accuracy in percent of LDS and of each baseline in a report."""
    scores = {name: 100 * method["test_accuracy"] for name, method in report["methods"].items()}
    # A run without a teacher is the GCN alone.
    return {"GCN alone": scores["LDS"]} | scores | {"kept_start": float(report["kept_start"])}


def beside_frozen(data: Path, seed: int, *options: object) -> Cell:
    """Return a run's accuracies, with those of the control that takes no outer step."""
    frozen = accuracies(lds(data, seed, *options, "--set", "episodes=0"))
    report = lds(data, seed, *options)
    controls = {"frozen": frozen["LDS"], "frozen GCN": frozen["GCN alone"]}
    return accuracies(report) | controls | {"seconds": report["seconds"]}


def print_means(results: pd.DataFrame, *groups: str) -> None:
    """Print the mean over the seeds for each group, and how many seeds it has."""
    grouped = results.drop(columns="seed").groupby(list(groups), sort=False)
    print(grouped.mean(numeric_only=True).round(1).assign(seeds=grouped.size()).to_string())
