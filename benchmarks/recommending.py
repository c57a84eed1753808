"""Recommend 20 partners to each node: `python -m benchmarks.recommending [lists] [time]`.

`lists` uses LightGCN's split of the Gowalla check-ins. `time` predicts the last 15% of the
messages in CollegeMsg. All figures are in percent.
"""

import sys

import pandas as pd

from benchmarks.cells import DATA, Cell, run_cells
from benchmarks.links import evaluate

OPTIONS = {
    "gowalla": ("--bipartite", "--test", DATA / "gowalla" / "test.tsv.gz"),
    "collegemsg": ("--directed", "--time", "time"),
}
PARTS = {"lists": "gowalla", "time": "collegemsg"}


def measure(graph: str) -> Cell:
    """Return the metrics of the ranker and of each baseline."""
    return evaluate(DATA / graph, *OPTIONS[graph], "--method", "ranker")


if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        results = run_cells(f"recommending-{part}", measure, [{"graph": PARTS[part]}], workers=1)
        for metrics in results.set_index("graph").to_dict("records"):
            print(pd.DataFrame(metrics).T.round(1).to_string())
