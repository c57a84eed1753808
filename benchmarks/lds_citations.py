"""Label citation graphs: `python -m benchmarks.lds_citations [PART...]`.

The parts are `noisy` (the true edges and as many random ones), `no-graph`, `pubmed` (also with no
graph), `partial` (a share of the true edges) and `cost`. LDS and its baselines learn from the
training and validation labels of the public split.
"""

import sys
from dataclasses import replace
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from benchmarks.cells import DATA, Cell, run_cells
from benchmarks.commands import timed_command
from benchmarks.lds_data import RUN, accuracies, lds, print_means, read_text, write_folder
from graphopt.lds import metric_edges

NAMES = ("cora", "citeseer")
FROZEN = ("--set", "episodes=0")
"""A control, which keeps the starting graph and so uses no hypergradient."""


def edges_of(name: str, seed: int, kept: float, false: float = 0) -> pd.DataFrame:
    """Keep a share of the true edges, and add `false` times their number at random."""
    true, rng = pd.read_csv(DATA / name / "edges.tsv", sep="\t"), np.random.default_rng(seed)
    nodes = len(read_text(DATA / name / "nodes.tsv"))
    kept_edges = rng.permutation(true.to_numpy())[: round(kept * len(true))]
    false_edges = rng.integers(nodes, size=(round(false * len(true)), 2))
    return pd.DataFrame(np.vstack([kept_edges, false_edges]), columns=true.columns)


def folder_of(name: str, edges: pd.DataFrame | None = None) -> Path:
    """Write a data folder with the public split and these edges."""
    return write_folder(name, read_text(DATA / name / "nodes.tsv"), edges)


def frozen_accuracy(data: Path, seed: int, report: Cell) -> float:
    """Return the accuracy of the frozen control. A run that kept its start is that control."""
    return accuracies(report if report["kept_start"] else lds(data, seed, *FROZEN))["LDS"]


def false_edge_auc(name: str, given: pd.DataFrame) -> float:
    """Return the AUC with which the last run's probabilities tell true given edges from false."""
    learned, true = (pd.read_csv(folder / "edges.tsv", sep="\t") for folder in (RUN, DATA / name))

    def pairs(edges: pd.DataFrame) -> pd.MultiIndex:
        return pd.MultiIndex.from_arrays(np.sort(edges[["source", "target"]]).T)

    learned = learned[pairs(learned).isin(pairs(given))]
    return 100 * roc_auc_score(pairs(learned).isin(pairs(true)), learned["probability"])


def hand_set_accuracy(data: Path, seed: int) -> float:
    """Return the accuracy of a frozen start that weighs plausibility about as learning does.

    No setting gives this control, so it changes two constants while the command runs.
    """
    with (
        mock.patch.dict(
            metric_edges.STARTS, given=replace(metric_edges.STARTS["given"], given=0.0)
        ),
        mock.patch.object(metric_edges, "PLAUSIBILITY_WEIGHT", 2.5),
    ):
        return accuracies(lds(data, seed, *FROZEN))["LDS"]


def noisy(name: str, seed: int) -> Cell:
    """Give LDS the true graph with as many random edges."""
    edges = edges_of(name, seed, kept=1, false=1)
    data = folder_of(name, edges)
    report = lds(data, seed)
    result = accuracies(report) | {"false edge auc": false_edge_auc(name, edges)}
    result["frozen"] = frozen_accuracy(data, seed, report)
    return result | {"by hand": hand_set_accuracy(data, seed)}


def no_graph(name: str, seed: int) -> Cell:
    """Give LDS the features alone."""
    data = folder_of(name)
    report = lds(data, seed)
    return accuracies(report) | {"frozen": frozen_accuracy(data, seed, report)}


def partial(name: str, preset: str, kept: float, seed: int) -> Cell:
    """Give LDS a share of the true edges."""
    return accuracies(lds(folder_of(name, edges_of(name, seed, kept)), seed, "--preset", preset))


def cost(name: str, seed: int) -> Cell:
    """Time the whole command with no graph, including its cross-validation and baselines."""
    return timed_command("lds", folder_of(name), "--seed", seed, "-o", RUN, "--overwrite")


def grid(names: tuple[str, ...], seeds: int) -> list[Cell]:
    """List a cell for each dataset and seed."""
    return [{"name": name, "seed": seed} for seed in range(seeds) for name in names]


PARTIAL = [
    cell | {"preset": preset, "kept": kept}
    for preset in ("default", "paper")
    for cell in grid(NAMES, 1)
    for kept in (0.25, 0.5, 0.75, 1.0)
]
PARTS = {
    "noisy": (noisy, grid(NAMES, 2)),
    "no-graph": (no_graph, grid(NAMES, 5)),
    "pubmed": (no_graph, grid(("pubmed",), 5)),
    "partial": (partial, PARTIAL),
    "cost": (cost, grid(("cora", "pubmed"), 1)),
}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        measure, cells = PARTS[part]
        results = run_cells(f"lds-{part}", measure, cells)
        print_means(results, *(key for key in cells[0] if key != "seed"))
