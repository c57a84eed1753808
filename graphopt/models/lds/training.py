"""Train LDS with a checkpoint after each episode, and build its report."""

import json
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from graphopt.common.devices import fixed_threads
from graphopt.graph_data.graph import Graph
from graphopt.lds.bilevel import Bilevel, Episode
from graphopt.lds.final_fit import FinalFit, fit_final_model
from graphopt.lds.fitted import TrainedModel
from graphopt.lds.learners import one_hot
from graphopt.lds.problem import Problem
from graphopt.lds.review import Review
from graphopt.lds.settings import LDSSettings
from graphopt.models.lds.comparison import build_report
from graphopt.models.lds.data import Dataset
from graphopt.progress import progress_bar
from graphopt.runs.checkpoints import Journal, data_record
from graphopt.runs.migrations import migrate_lds_checkpoint
from graphopt.runs.store import reading, write_metrics

CHECKPOINT = "checkpoint"


@dataclass(frozen=True, eq=False)
class Outcome:
    """Everything that training produces."""

    fitted: TrainedModel
    chances: np.ndarray
    """Class probabilities, shape (rows, classes). A label used in training has probability 1."""
    history: list[Episode]
    report: dict[str, Any]
    fingerprint: str
    review: Review


def train(
    rows: Graph,
    problem: Problem,
    settings: LDSSettings,
    seed: int,
    folder: Path | None = None,
    show: bool = False,
) -> Outcome:
    """Train on `problem`, resuming from any checkpoint in `folder`, and score on `rows`."""
    started = time.perf_counter()
    journal = Journal(folder)
    with fixed_threads(settings.threads):
        run = Bilevel(problem, settings, seed)
        if folder and (arrays := journal.recall(CHECKPOINT)):
            with reading(folder / f"{CHECKPOINT}.safetensors"):
                history = json.loads(arrays["notes"].tobytes())["history"]
                arrays = migrate_lds_checkpoint(arrays, run.checkpoint())
                run.resume(arrays, [Episode(**row) for row in history])
        with progress_bar(settings.episodes + 1 - len(run.history), show, "stage") as advance:
            for episode in run.episodes():
                if folder:
                    _checkpoint(run, journal, folder)
                name = f"episode {episode.epoch}" if episode.epoch else "start"
                advance(f"{name}, early-stop accuracy {100 * episode.stop_accuracy:.1f}%")
        conclusion = fit_final_model(run)
        chances = conclusion.fitted.class_probabilities()
        report = build_report(rows, problem, run, conclusion, chances)
        review = _review(rows, conclusion, chances)
    known = problem.labels.known
    chances[known] = one_hot(problem.labels.targets[known], chances.shape[1])
    report |= {"doubted": len(review.doubted), "seconds": time.perf_counter() - started}
    return Outcome(conclusion.fitted, chances, run.history, report, problem.fingerprint(), review)


def _review(rows: Graph, conclusion: FinalFit, chances: np.ndarray) -> Review:
    """Find suspect labels, and suggest unlabelled rows (or, if there are none, test rows)."""
    validation, out_of_fold = conclusion.validation, chances.copy()
    out_of_fold[validation.rows] = conclusion.held_out
    targets, blank = validation.labels.targets, np.asarray(rows.labels == "")
    eligible = blank if blank.any() else targets < 0
    return Review.of(out_of_fold, targets, validation.geometry.points.inputs, eligible)


def _checkpoint(run: Bilevel, journal: Journal, folder: Path) -> None:
    """Save the arrays and the history in one file, so that the two cannot disagree."""
    history = [episode.row() for episode in run.history]
    notes = np.frombuffer(json.dumps({"history": history}).encode(), np.uint8)
    journal.checkpoint(run.checkpoint() | {"notes": notes}, CHECKPOINT)
    write_metrics(folder, history)


def lds_job(dataset: Dataset, problem: Problem, settings: LDSSettings, seed: int) -> dict[str, Any]:
    """Return the record of the data and settings that must match for a run to be resumed."""
    columns = [column.record() for column in dataset.columns or ()]
    data = data_record(dataset.graph) | {"data": problem.fingerprint(), "columns": columns}
    return {**data, "seed": seed, **settings.model_dump(mode="json")}
