"""Time and memory of whole commands: `python -m benchmarks.speed [PART...]`.

The parts are `fits` and `generate`. Cells run one at a time.
"""

import sys
import time

import networkx as nx

from benchmarks.cells import DATA, run_cells
from benchmarks.commands import timed_command
from benchmarks.formation_runs import RUNS, compare, fit, generate


def measure_fit(graph, preset):
    run = RUNS / f"timed-{graph}-{preset}"
    cost = timed_command("fit", DATA / graph, "-o", run, "--preset", preset, "--overwrite")
    return cost | compare(graph, generate(run, count=1))


def measure_generate(nodes):
    """Scale PubMed up, beside NetworkX's Holme-Kim model at about the same mean degree."""
    run, out = fit("pubmed"), RUNS / "large"
    cost = timed_command("generate", run, "--nodes", nodes, "-o", out, "--overwrite")
    with (out / "graph-0.tsv").open() as sample:
        edges = sum(1 for _ in sample) - 1
    began = time.monotonic()
    theirs = nx.powerlaw_cluster_graph(nodes, 2, 0.3, seed=0)
    nx.write_edgelist(theirs, RUNS / "networkx.txt", data=False)
    their_rate = theirs.number_of_edges() / (time.monotonic() - began)
    return cost | {"edges": edges, "rate_ratio": edges / cost["seconds"] / their_rate}


FITS = [("cora", "quick"), ("cora", "default"), ("github", "default"), ("biogrid", "default")]
PARTS = {
    "fits": (measure_fit, [{"graph": graph, "preset": preset} for graph, preset in FITS]),
    "generate": (measure_generate, [{"nodes": 4_450_000}]),
}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        print(run_cells(f"speed-{part}", *PARTS[part], workers=1).round(2).T.to_string(), "\n")
