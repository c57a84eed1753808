"""Completion, generation and cost on the four knowledge graphs.

python -m benchmarks.knowledge [quick|default] [NAME...]

A cell runs the commands as a user would.
"""

import os
import shutil
import subprocess
import sys
import time

import numpy as np

import graphopt
from benchmarks.cells import DATA, WORK, Cell, run_cells
from graphopt.evaluation.triples import BASELINE, metrics_table, rank_test
from graphopt.graph_data.io.reading import read_input
from graphopt.graph_data.io.tables import write_table
from graphopt.graph_data.io.triple_tables import named_triples
from graphopt.graph_data.splits.triples import split_for_test

GRAPHS = ("fb15k237", "wn18rr", "kinship", "umls")
PRESETS = ("quick", "default")
QUERIES = 1000
PATTERNS = ("inverse", "symmetric", "closed_2_path", "shared_neighbour")


def command(*words: object) -> tuple[float, float]:
    """Run graphopt, and return its seconds and its largest process's peak memory in GB."""
    began = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-m", "graphopt", *map(str, words)])
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"graphopt {words[0]} failed")
    return time.perf_counter() - began, usage.ru_maxrss / 2**20


def measure(graph: str, preset: str) -> Cell:
    data, folder = DATA / graph, WORK / f"knowledge-{graph}-{preset}"
    run, queries = folder / "run", folder / "queries.tsv"
    shutil.rmtree(folder, ignore_errors=True)
    fit_seconds, fit_memory = command("fit", data, "-o", run, "--preset", preset)

    model = graphopt.load(run)
    source = read_input(data)
    _, held = split_for_test(
        source.graph, named_triples(source.test), 0, 0, np.random.default_rng(0)
    )
    asked = held.triples[(held.triples >= 0).all(axis=1)][:QUERIES]
    write_table(model.graph.frame(asked).assign(tail="?"), queries)
    seconds, memory = command("complete", run, queries, "-o", folder / "answers.tsv", "--overwrite")

    scorers = ["policy"] if model.policy else ["ranker", "policy", "embed", BASELINE]
    ranks = rank_test(model.graph, model.completer, held.triples, scorers)
    table = graphopt.compare(
        data, model.generate(3 if len(model.graph.known) > 50_000 else 20, anonymous=False)
    )
    return {
        "ranking": metrics_table(ranks).round(4).to_dict("index"),
        "errors": table.loc[list(PATTERNS), ["error", "control_error"]].round(2).to_dict("index"),
        "mean": table["mean"].round(2).to_dict(),
        "control": table["control"].round(2).to_dict(),
        "fit_seconds": round(fit_seconds),
        "complete_seconds": round(seconds),
        "peak_gb": round(max(fit_memory, memory), 2),
    }


def main() -> None:
    presets = [word for word in sys.argv[1:] if word in PRESETS] or PRESETS
    graphs = [word for word in sys.argv[1:] if word not in PRESETS] or GRAPHS
    for preset in presets:
        cells = [{"graph": graph, "preset": preset} for graph in graphs]
        for row in run_cells("knowledge", measure, cells).to_dict("records"):
            print(f"\n{row.pop('graph')}, {row.pop('preset')}")
            for name, value in (row.pop("ranking") | row).items():
                print(f"  {name}: {value}")


if __name__ == "__main__":
    main()
