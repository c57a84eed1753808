"""Test accuracy with no graph given: python -m benchmarks.lds_accuracy default|sweep|paper

Here `default` has none of the early-stop labels of Cora and Citeseer, to show what they are worth.
`lds_bilevel` runs it with them, and on PubMed.
"""

import json
import sys
from dataclasses import replace

import pandas as pd

from benchmarks.cells import RESULTS, WORK, Cell, run_cells
from benchmarks.lds_data import NAMES, fit, labels_in_split, load, scores
from graphopt.cluster.session import ray_session
from graphopt.models.lds.classifier import LDSClassifier
from graphopt.sweeps.lds import sweep_lds
from graphopt.sweeps.search import SweepRequest

SEEDS = range(5)
TRIALS = 12
SWEPT = RESULTS / "lds_swept.json"


def swept_settings() -> dict[str, Cell]:
    return json.loads(SWEPT.read_text()) if SWEPT.exists() else {}


def sweep(names: list[str]) -> None:
    """Sweep the `paper` preset on seed 0, by early-stop accuracy. On PubMed it need only run."""
    with ray_session():
        for name in names or [name for name in NAMES if name != "pubmed"]:
            if name not in swept_settings():
                folder = WORK / f"lds-sweep-{name}"
                request = SweepRequest(folder, None, TRIALS, resume=True)
                graph = load(name, 0)[0].graph
                rows = replace(graph, labels=labels_in_split(graph))
                best = sweep_lds(request, LDSClassifier("paper"), rows)[0].best
                SWEPT.write_text(
                    json.dumps(swept_settings() | {name: best.settings}, indent=2) + "\n"
                )


def measure(name: str, preset: str, seed: int, settings: Cell) -> Cell:
    dataset, problem = load(name, seed)
    if preset == "default" and name in ("cora", "citeseer"):
        split = dataset.graph.split.copy()
        split[split == "val"], split[problem.labels.fitting] = "", "train"
        dataset = replace(dataset, graph=replace(dataset.graph, split=split))
        problem = replace(dataset.problem(seed), geometries=problem.geometries)
    return scores(fit(dataset, problem, preset, seed, **settings))


def cells(preset: str) -> list[Cell]:
    """`paper` has its swept settings where there are any, and one seed on PubMed."""
    swept = swept_settings() if preset == "paper" else {}
    return [
        {"name": name, "preset": preset, "seed": seed, "settings": swept.get(name, {})}
        for name in NAMES
        for seed in (SEEDS if name != "pubmed" else SEEDS[:1] if preset == "paper" else ())
    ]


def summary(results: pd.DataFrame, *groups: str) -> pd.DataFrame:
    """Mean (standard deviation) over seeds."""
    grouped = results.drop(columns="seed").groupby(list(groups), sort=False)
    cells = grouped.agg(lambda values: f"{values.mean():.1f} ({values.std(ddof=0):.1f})")
    return cells.assign(seeds=grouped.size())


if __name__ == "__main__":
    if sys.argv[1] == "sweep":
        sweep(sys.argv[2:])
    else:
        results = run_cells("lds_accuracy", measure, cells(sys.argv[1]))
        print(summary(results.drop(columns=["preset", "settings"]), "name").to_string())
