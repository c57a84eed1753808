"""Find held-out edges: `python -m benchmarks.links [random] [hard] [heart] [methods]`.

All figures are in percent.
"""

import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.cells import DATA, WORK, Cell, run_cells
from benchmarks.commands import command, keep_ray

PLAIN = ("yeast", "power", "usair", "ecoli", "polblogs")
WITH_FEATURES = ("cora", "citeseer", "cora_ml", "pubmed")
IN_THE_PAPER = ("cora_ml", "polblogs", "ecoli")
OUTPUT = WORK / "links"


def evaluate(data: Path, *options: object) -> dict[str, Cell]:
    """Run `graphopt evaluate`, and return the metrics of each method and baseline."""
    return command("evaluate", data, *options, "-o", OUTPUT, "--overwrite")["metrics"]


def figures(metrics: dict[str, Cell], *names: str) -> Cell:
    """Pick the named metrics of every method, under keys such as `ranker auc`."""
    return {f"{method} {name}": row[name] for method, row in metrics.items() for name in names}


def random_negatives(graph: str, seed: int) -> Cell:
    """Rank held-out edges against random non-edges, and check a list of the best 100 links."""
    metrics = evaluate(DATA / graph, "--method", "ranker", "--top", 100, "--seed", seed)
    return figures(metrics, "auc", "precision@100")


def hard_negatives(graph: str, seed: int) -> Cell:
    """Rank each held-out edge against likely non-edges at its own ends."""
    words = DATA / graph, "--method", "ranker", "--negatives", "hard", "--seed", seed
    return figures(evaluate(*words), "mrr", "auc")


def heart(seed: int) -> Cell:
    """Rank each test edge of HeaRT's Citeseer split among the 500 non-edges that come with it."""
    split, folder = DATA / "citeseer_heart", WORK / "citeseer_heart"
    folder.mkdir(parents=True, exist_ok=True)
    for file in (DATA / "citeseer/nodes.tsv", DATA / "citeseer/features.npz", split / "edges.tsv"):
        shutil.copyfile(file, folder / file.name)
    evaluate(folder, "--test", split / "test.tsv", "--method", "ranker", "--seed", seed)

    edges = pd.read_csv(split / "test.tsv", sep="\t")
    non_edges = np.load(split / "negatives.npz")["test"].reshape(-1, 2)
    pairs, scored = folder / "pairs.csv", folder / "scored.csv"
    pd.DataFrame(np.vstack([edges, non_edges]), columns=edges.columns).to_csv(pairs, index=False)
    command("predict", OUTPUT / "run", "--pairs", pairs, "-o", scored, "--overwrite")
    scores = pd.read_csv(scored)["score"].to_numpy()
    own, others = scores[: len(edges), None], scores[len(edges) :].reshape(len(edges), -1)
    ranks = 1 + (others > own).sum(axis=1) + (others == own).sum(axis=1) / 2
    return {"mrr": 100 * np.mean(1 / ranks)}


def other_methods(graph: str, seed: int) -> Cell:
    """Score `policy`, `embed` and the paper's rollout. The control is the policy without SAC."""
    keep_ray()
    words = DATA / graph, "--method", "policy", "--seed", seed
    metrics = evaluate(*words, "--method", "embed", "--rollout")
    control = evaluate(*words, "--preset", "quick", "--no-baselines")["policy"]
    return figures(metrics | {"policy, cloning alone": control}, "auc", "ap")


def grid(graphs: tuple[str, ...], seeds: int) -> list[Cell]:
    """List a cell for each graph and seed."""
    return [{"graph": graph, "seed": seed} for seed in range(seeds) for graph in graphs]


PARTS = {
    "random": (random_negatives, grid(PLAIN, 2)),
    "hard": (hard_negatives, grid(PLAIN + WITH_FEATURES, 1)),
    "heart": (heart, [{"seed": 0}]),
    "methods": (other_methods, grid(IN_THE_PAPER, 5)),
}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        results = run_cells(f"links-{part}", *PARTS[part], workers=1).drop(columns="seed")
        means = results.groupby("graph", sort=False).mean() if "graph" in results else results
        print(means.round(1).T.to_string())
