"""Whether `explain` names the model that made a graph: `python -m benchmarks.explain`.

No trained part decides that, so the fits use the `quick` preset.
"""

from benchmarks.cells import run_cells
from benchmarks.commands import command
from benchmarks.formation_runs import RUNS, write_edges
from benchmarks.planted import FAMILIES, UNKNOWN, planted
from graphopt.graph_data.metrics.model_check import NONE


def measure(family, seed):
    name = f"planted-{family}-{seed}"
    data, run = write_edges(planted(family, seed), name), RUNS / name
    command("fit", data, "-o", run, "--preset", "quick", "--no-report", "--overwrite")
    mechanism = command("explain", run)["mechanism"]
    return {"mechanism": mechanism, "right": family in mechanism, "none": mechanism == NONE}


if __name__ == "__main__":
    cells = [{"family": family, "seed": seed} for seed in range(5) for family in FAMILIES | UNKNOWN]
    results = run_cells("explain", measure, cells)
    print(results.groupby("family", sort=False)[["right", "none"]].sum())
