"""Run a benchmark cell by cell, and store each result with the commit that made it.

A cell is one measurement, such as one graph with one seed.
"""

import json
import multiprocessing
import os
import subprocess
import time
import tomllib
from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from datetime import date
from functools import cache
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
    """Measure each cell that has no current result in `results/NAME.jsonl`.

    A stored result is current if graphopt's source has not changed since its commit. A stale one
    stays in the file until its replacement is ready. With BENCHMARK_SECONDS set, no cell starts
    after that many seconds, so 0 only shows what is stored.

    Args:
        name: The name of the results file.
        measure: Called as `measure(**cell)` in a worker process.
        cells: The arguments of each measurement, as plain JSON values.
        workers: The most cells that run at once. They share the cores equally.

    Returns:
        A row for each cell that has a result, with its arguments and its figures.

    Raises:
        SystemExit: If the source has uncommitted changes, which no commit would describe.
    """
    cells, path = list(cells), RESULTS / f"{name}.jsonl"
    rows = {_key(row["cell"]): row for row in stored_rows(path)}
    current = {key for key, row in rows.items() if not is_stale(row["commit"])}
    waiting = [cell for cell in cells if _key(cell) not in current]
    deadline = time.monotonic() + float(os.environ.get("BENCHMARK_SECONDS", "inf"))
    if time.monotonic() < deadline and _git("status", "--porcelain", *_source_folders()).stdout:
        raise SystemExit("Commit your changes to the source first, since results name a commit.")
    stamp = {
        "commit": _git("rev-parse", "--short", "HEAD").stdout.strip(),
        "date": f"{date.today()}",
    }

    cores = len(os.sched_getaffinity(0))
    workers = min(workers, cores)
    threads = str(cores // workers)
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
                rows[_key(cell)] = {"cell": cell, **stamp, "result": future.result()}
                path.write_text("".join(json.dumps(r, default=float) + "\n" for r in rows.values()))
    if waiting:
        print(f"{len(waiting)} cells of {name} are missing or stale. Run again to measure them.")
    return pd.DataFrame([cell | rows[_key(cell)]["result"] for cell in cells if _key(cell) in rows])


def stored_rows(path: Path) -> list[Cell]:
    """Read a results file, which need not exist. Each row has a cell, commit, date and result."""
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


@cache
def is_stale(commit: str) -> bool:
    """Say whether graphopt's source differs from that of a commit, or the commit is unknown."""
    return _git("diff", "--quiet", commit, "--", *_source_folders()).returncode != 0


def _source_folders() -> list[str]:
    project = tomllib.loads((HERE.parent / "pyproject.toml").read_text())
    return list(project["tool"]["setuptools"]["package-dir"].values())


def _git(*words: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(["git", *words], cwd=HERE.parent, capture_output=True, text=True)


def _key(cell: Cell) -> str:
    return json.dumps(cell, sort_keys=True)
