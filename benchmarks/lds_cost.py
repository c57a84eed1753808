"""Time, memory, and the accuracy of `classify`: python -m benchmarks.lds_cost"""

import multiprocessing
import resource
import shutil
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import torch

from benchmarks.cells import DATA, Cell, run_cells
from benchmarks.lds_data import fit, labels_in_split, load
from benchmarks.lds_dense import dense_hypergradient
from graphopt.cli import build_app
from graphopt.common.devices import computing
from graphopt.graph_data.io.feature_columns import Reading
from graphopt.lds.bilevel import Bilevel
from graphopt.lds.hypergradient import hypergradient
from graphopt.lds.inner import RAMP, InnerProblem
from graphopt.lds.noise import Noise
from graphopt.lds.problem import Problem
from graphopt.lds.settings import PRESETS, LDSSettings
from graphopt.models.lds.classifier import LDSClassifier
from graphopt.models.lds.data import read_dataset

ENDLESS = {"tau": 5, "inner_steps": 999, "inner_patience": 999}
"""So that no timed step is cut short by the end of an episode."""


def peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def stepper(run: Bilevel, problem: Problem) -> Callable[[Callable], float]:
    """A function that times one hypergradient step, with its tau inner steps, by some method."""
    labels, noise = problem.labels, Noise(run.device, 0)
    inner = InnerProblem(run.gcn, run.edges, labels, labels.train, noise)
    graph = run.edges.sample(noise)
    for _ in range(RAMP[0]):
        inner.step(graph)
    outer = torch.tensor(labels.outer), torch.tensor(labels.targets[labels.outer])

    def timed(method: Callable) -> float:
        started = time.process_time()
        method(inner, *outer)
        return time.process_time() - started

    return timed


def against_dense(preset: str) -> Cell:
    """Median seconds for a step on Cora at tau = 5. The two methods take turns."""
    problem = load("cora", 0)[1]
    settings = LDSSettings(**PRESETS[preset] | ENDLESS)
    timed = stepper(Bilevel(problem, settings, 0), problem)
    turns = [
        (np.median([timed(hypergradient) for _ in range(5)]), timed(dense_hypergradient))
        for _ in range(3)
    ]
    sparse, dense = np.median(turns, axis=0)
    return {"sparse": sparse, "dense": dense, "ratio": dense / sparse}


def synthetic(rows: int) -> Callable[[Callable], float]:
    """A stepper on five Gaussian classes in 32 columns, with 1% of the rows labelled."""
    rng = np.random.default_rng(0)
    truth = np.arange(rows) % 5
    features = 0.5 * rng.normal(size=(5, 32))[truth] + rng.normal(size=(rows, 32))
    labels = np.where(np.arange(rows) < rows // 100, truth, -1)
    problem = read_dataset(features, Reading(), labels).problem(0)
    return stepper(Bilevel(problem, LDSSettings(**ENDLESS), 0), problem)


def against_a_tenth(rows: int) -> Cell:
    """Median seconds for a step on `rows`, and on a tenth as many. The two take turns."""
    small, large = synthetic(rows // 10), synthetic(rows)
    turns = [
        (np.median([small(hypergradient) for _ in range(3)]), large(hypergradient))
        for _ in range(5)
    ]
    tenth, step = np.median(turns, axis=0)
    return {"step": step, "tenth": tenth, "ratio": step / tenth, "peak_mb": peak_megabytes()}


def command(name: str) -> Cell:
    """`graphopt lds` on a folder without its edges, from reading to writing."""
    with tempfile.TemporaryDirectory() as scratch:
        for file in ("nodes.tsv", "features.npz"):
            shutil.copy(DATA / name / file, scratch)
        started = time.perf_counter()
        build_app()(["lds", scratch, "-o", str(Path(scratch, "run"))], standalone_mode=False)
    return {"seconds": time.perf_counter() - started, "peak_mb": peak_megabytes()}


def unseen(name: str) -> Cell:
    """Accuracy on half the test rows when training sees their features, and when it does not."""
    dataset, problem = load(name, 0)
    graph = dataset.graph
    new = np.flatnonzero(graph.split == "test")[::2]
    old = np.setdiff1d(np.arange(graph.n), new)
    inside = fit(dataset, problem, "default", 0).transduction_[new]
    labels = labels_in_split(graph)
    model = LDSClassifier().fit(graph.features[old], labels[old], split=graph.split[old])
    answers = {"in_training": inside, "classify": model.predict(graph.features[new])}
    return {k: 100 * np.mean(v.astype(str) == graph.labels[new]) for k, v in answers.items()}


def measure(task: str, on: str | int) -> Cell:
    """Run a task in a process of its own, so that the peak memory is that task's."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_one_thread, task, on).result()


def _one_thread(task: str, on: str | int) -> Cell:
    with computing(1):
        return {f.__name__: f for f in TASKS}[task](on)


TASKS = {
    against_a_tenth: (200_000,),
    command: ("pubmed", "cora"),
    against_dense: tuple(PRESETS),
    unseen: ("cora", "digits"),
}

if __name__ == "__main__":
    cells = [{"task": task.__name__, "on": on} for task, cases in TASKS.items() for on in cases]
    for _, row in run_cells("lds_cost", measure, cells).round(3).iterrows():
        print(row.dropna().to_dict())
