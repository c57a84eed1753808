"""Run a benchmark cell by cell, keeping each result so that a second call resumes."""

import json
import multiprocessing
import os
import time
from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from pathlib import Path
from typing import Any

import pandas as pd

from graphopt.graph_data.datasets.catalogue import cache_folder

HERE = Path(__file__).resolve().parent
DATA = Path(os.environ.get("GRAPHOPT_DATA") or cache_folder())
RESULTS = HERE / "results"
WORK = HERE / "work"

Cell = dict[str, Any]


def run_cells(
    name: str, measure: Callable[..., Cell], cells: Iterable[Cell], workers: int = 2
) -> pd.DataFrame:
    """Call `measure(**cell)` for each cell not yet in `results/NAME.jsonl`; return the finished.

    The workers share the cores equally. With BENCHMARK_SECONDS set, no cell starts after that
    many seconds. To measure again, delete the file.
    """
    cells = list(cells)
    path = RESULTS / f"{name}.jsonl"
    RESULTS.mkdir(exist_ok=True)
    lines = path.read_text().splitlines() if path.exists() else []
    done = {_key(row["cell"]): row["result"] for row in map(json.loads, lines)}
    waiting = [cell for cell in cells if _key(cell) not in done]
    deadline = time.monotonic() + float(os.environ.get("BENCHMARK_SECONDS", "inf"))

    threads = str(max(1, (os.cpu_count() or 1) // workers))
    for library in ("OMP", "OPENBLAS", "MKL", "NUMBA"):
        os.environ[f"{library}_NUM_THREADS"] = threads
    running: dict[Future[Cell], Cell] = {}
    with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn")) as pool:
        while True:
            while waiting and len(running) < workers and time.monotonic() < deadline:
                cell = waiting.pop(0)
                running[pool.submit(measure, **cell)] = cell
            if not running:
                break
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                cell = running.pop(future)
                done[_key(cell)] = future.result()
                with path.open("a") as file:
                    row = {"cell": cell, "result": done[_key(cell)]}
                    file.write(json.dumps(row, default=float) + "\n")
    if waiting:
        print(f"{len(waiting)} cells of {name} are left. Run again to go on.")
    return pd.DataFrame([cell | done[_key(cell)] for cell in cells if _key(cell) in done])


def _key(cell: Cell) -> str:
    return json.dumps(cell, sort_keys=True)
