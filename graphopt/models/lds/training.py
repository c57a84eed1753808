"""Run the bilevel loop with a checkpoint after each episode, and compare it with baselines."""

import json
import time
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from graphopt.graph_data.graph import Graph
from graphopt.lds.baselines import baseline_classes
from graphopt.lds.bilevel import Bilevel, Episode
from graphopt.lds.devices import computing
from graphopt.lds.fitted import Fitted
from graphopt.lds.problem import Problem
from graphopt.lds.settings import LDSSettings
from graphopt.models.lds.data import Dataset
from graphopt.progress import progress_bar
from graphopt.runs.checkpoints import Journal, data_record
from graphopt.runs.store import reading, write_metrics

CHECKPOINT = "checkpoint"


@dataclass(frozen=True, eq=False)
class Outcome:
    fitted: Fitted
    chances: np.ndarray
    """Class probabilities, shape (rows, classes)."""
    history: list[Episode]
    report: dict[str, Any]
    fingerprint: str


def train(
    rows: Graph,
    problem: Problem,
    settings: LDSSettings,
    seed: int,
    folder: Path | None = None,
    show: bool = False,
) -> Outcome:
    """Learn from `problem`. Only the report looks at `rows`, which holds the test labels."""
    started = time.perf_counter()
    journal = Journal(folder)
    with computing(settings.threads):
        run = Bilevel(problem, settings, seed)
        if folder and (arrays := journal.recall(CHECKPOINT)):
            with reading(folder / f"{CHECKPOINT}.safetensors"):
                history = json.loads(arrays["notes"].tobytes())["history"]
                run.resume(arrays, [Episode(**row) for row in history])
        with progress_bar(settings.episodes + 1 - len(run.history), show, "stage") as advance:
            for episode in run.episodes():
                if folder:
                    _checkpoint(run, journal, folder)
                name = f"episode {episode.epoch}" if episode.epoch else "start"
                advance(f"{name}, early-stop accuracy {100 * episode.stop_accuracy:.1f}%")
        fitted = run.finish()
        chances = fitted.class_probabilities()
        methods = {"LDS": chances.argmax(axis=1), **baseline_classes(problem, settings, seed)}
    report = _report(rows, problem, run, methods) | {"seconds": time.perf_counter() - started}
    return Outcome(fitted, chances, run.history, report, problem.fingerprint())


def _report(
    rows: Graph, problem: Problem, run: Bilevel, methods: dict[str, np.ndarray]
) -> dict[str, Any]:
    labels, truth = problem.labels, rows.labels
    assert truth is not None
    test = np.flatnonzero([] if rows.split is None else (rows.split == "test") & (truth != ""))

    def accuracy(classes: np.ndarray, scored: np.ndarray) -> float | None:
        right = labels.classes[classes[scored]] == truth[scored]
        return float(right.mean()) if len(scored) else None

    parts = {"train": labels.train, "outer": labels.outer, "early_stop": labels.stop, "test": test}
    learned = run.settings.refits > 0 or run.best.epoch > 0
    scores = {
        name: {
            "labels_learned_from": len(
                labels.fitting if learned or name != "LDS" else labels.train
            ),
            "labels_selected_on": 0 if "GCN" in name else len(labels.stop),
            "early_stop_accuracy": accuracy(classes, labels.stop),
            "test_accuracy": accuracy(classes, test),
        }
        for name, classes in methods.items()
    }
    return {
        "rows": problem.n,
        "classes": len(labels.classes),
        "labels": {name: len(part) for name, part in parts.items()},
        "methods": scores,
        "start": run.best.start,
        "teacher": type(run.teacher).__name__.lower() if run.taught else None,
        "episodes": len(run.history) - 1,
        "best_episode": run.best.epoch,
        "kept_start": run.best.epoch == 0,
        "given_edges": int(run.pairs.given.sum()),
        "expected_given_edges": float(run.edges.probabilities.cpu().numpy()[run.pairs.given].sum()),
        "expected_edges": run.edges.probabilities.sum().item(),
        "self_loop": run.best.self_loop,
        "device": str(run.device),
    }


def _checkpoint(run: Bilevel, journal: Journal, folder: Path) -> None:
    """One file holds the arrays and their description, so the two cannot disagree."""
    history = [episode.row() for episode in run.history]
    notes = np.frombuffer(json.dumps({"history": history}).encode(), np.uint8)
    journal.checkpoint(run.checkpoint() | {"notes": notes}, CHECKPOINT)
    write_metrics(folder, history)


def lds_job(dataset: Dataset, problem: Problem, settings: LDSSettings, seed: int) -> dict[str, Any]:
    """What must be unchanged for a run to be resumed."""
    columns = [asdict(column) for column in dataset.columns or ()]
    data = data_record(dataset.graph) | {"data": problem.fingerprint(), "columns": columns}
    return {**data, "seed": seed, **settings.model_dump(mode="json")}
