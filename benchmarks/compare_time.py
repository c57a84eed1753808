"""How `compare` grows with the graph: `python -m benchmarks.compare_time`.

It runs the command on two random graphs of each kind and size, with a mean degree of 10. Each
ratio is to the size before, which has a tenth of the edges.
"""

import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.cells import WORK, run_cells

SIZES = (1_000, 10_000, 100_000, 1_000_000)
"""The smallest also compiles the kernels."""
KINDS = {
    "uniform": (),
    "ring": (),
    "heavy-tailed": (),
    "flagged": ("--directed", "--weight", "amount"),
}
"""The flags of each. `flagged` is heavy-tailed too."""
EDGES_PER_NODE, DEGREE_EXPONENT, SHORTCUTS = 5, 2.2, 0.1


def write_graph(kind: str, edges: int, seed: int) -> Path:
    """Erdos-Renyi, Watts-Strogatz, or Chung-Lu with a power law of degrees."""
    rng, n = np.random.default_rng(seed), edges // EDGES_PER_NODE
    pairs = rng.integers(n, size=(edges, 2))
    if kind == "ring":
        source, step = np.divmod(np.arange(edges), EDGES_PER_NODE)
        target = np.where(rng.random(edges) < SHORTCUTS, pairs[:, 1], (source + step + 1) % n)
        pairs = np.stack([source, target], axis=1)
    elif kind != "uniform":
        shares = np.arange(1, n + 1) ** (-1 / (DEGREE_EXPONENT - 1))
        pairs = rng.choice(n, (edges, 2), p=shares / shares.sum())
    frame = pd.DataFrame(pairs, columns=["source", "target"])
    if KINDS[kind]:
        frame["amount"] = rng.lognormal(3, 1, edges).round(2)
    path = WORK / "compare" / f"{kind}-{edges}-{seed}.csv"
    path.parent.mkdir(parents=True, exist_ok=True)
    frame.to_csv(path, index=False)
    return path


def measure(kind: str, edges: int) -> dict[str, float]:
    files = [write_graph(kind, edges, seed) for seed in (0, 1)]
    command = [sys.executable, "-m", "graphopt", "compare", *files, *KINDS[kind]]
    began = time.monotonic()
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise RuntimeError(f"Failed: {' '.join(map(str, command))}")
    seconds, cpu_seconds = time.monotonic() - began, usage.ru_utime + usage.ru_stime
    return {"seconds": seconds, "cpu_seconds": cpu_seconds, "peak_mb": usage.ru_maxrss / 1024}


if __name__ == "__main__":
    cells = [{"kind": kind, "edges": edges} for kind in KINDS for edges in SIZES]
    table = run_cells("compare-time", measure, cells, workers=1).set_index(["kind", "edges"])
    ratios = (table / table.groupby("kind").shift()).add_suffix("_ratio")
    print(table.join(ratios).round(1).to_string(na_rep=""))
