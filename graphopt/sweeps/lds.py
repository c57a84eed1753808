"""Sweep the hypergradient settings of LDS, and train the best."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from graphopt.cluster.resources import seats, usable_gpus
from graphopt.cluster.session import ray_session
from graphopt.cluster.sweep_log import Metrics, SweepLog, Trial
from graphopt.cluster.sweep_space import Choice, Space
from graphopt.common.devices import computing
from graphopt.lds.bilevel import Bilevel, stop_scores
from graphopt.lds.conclusion import conclude
from graphopt.lds.problem import Problem
from graphopt.lds.settings import LDSSettings
from graphopt.models.lds.classifier import LDSClassifier, seed_of_state
from graphopt.models.lds.data import Dataset, read_dataset, training_reading
from graphopt.models.lds.training import lds_job
from graphopt.progress import progress_bar
from graphopt.runs.results import input_files, run_files
from graphopt.settings import resolve
from graphopt.sweeps.folder import begun_sweep, open_log, read_space, write_settings
from graphopt.sweeps.goals import GOALS

GOAL = GOALS["lds"]
# The start and two episodes: before that, a slow outer rate has had no chance.
GRACE = 3
BARRED = dict.fromkeys(
    ("fill_missing", "categorical", "numeric"),
    "says how to read the data, and cannot be swept. Use --set.",
)

# Free probabilities take plain gradient steps and the metric takes Adam's, so their rates differ.
OUTER_RATES = {"free": (10, 1000), "metric": (0.01, 0.2)}
METRICS = {"free": ["cosine", "euclidean"], "metric": ["spectral", "cosine", "euclidean"]}


def default_space(settings: LDSSettings) -> dict[str, Any]:
    low, high = OUTER_RATES[settings.edge_model]
    return {
        "tau": [0, 5, 10, 20],
        "outer_rate": {"low": low, "high": high, "log": True},
        "outer_decay": {"low": 1e-4, "high": 0.1, "log": True},
        "k": [5, 10, 15, 20],
        "metric": METRICS[settings.edge_model],
        "inner_rate": {"low": 0.005, "high": 0.04, "log": True},
    }


@dataclass(frozen=True)
class SweepRequest:
    """A sweep around the settings and seed of `model`."""

    model: LDSClassifier
    output: Path
    space: Path | None = None
    trials: int = 12
    resume: bool = False
    overwrite: bool = False
    address: str | None = None
    gpus: float | None = None
    """For each trial. None means one, if the cluster has any."""


@dataclass(frozen=True)
class SweepResult:
    log: SweepLog
    best: Trial
    model: LDSClassifier


def sweep_lds(
    request: SweepRequest,
    data: Any,
    label: str | None = None,
    edges: Any = None,
    sheet: str | None = None,
) -> SweepResult:
    """Write `trials.tsv`, the best settings as `best.yaml`, and their run as `best/`."""
    model = request.model
    settings, seed = model.resolved_settings(), seed_of_state(model.random_state)
    # What the user has set by hand stays as it is.
    default = {k: v for k, v in default_space(settings).items() if k not in model.chosen_settings()}
    space = read_space(request.space, default, settings, BARRED)
    begun = begun_sweep(request.output) if request.resume else None
    reading = training_reading(settings, label, sheet, begun.identity if begun else None)
    dataset = read_dataset(data, reading, edges=edges)
    problem = dataset.problem(seed)

    job, files = lds_job(dataset, problem, settings, seed), run_files("lds")
    inputs = input_files(data, edges, request.space, model.config)
    with open_log(
        request.output, job, space, files, request.overwrite, request.resume, inputs
    ) as log:
        if len(log.trials) < request.trials:
            _run_trials(request, space, (problem, settings, seed), log)
        best = log.best(GOAL)
        chosen = resolve(LDSSettings, settings.model_dump(), None, best.settings)
        trained = _train_best(model, chosen, dataset, problem, seed, log.folder)
        return SweepResult(log, best, trained)


def _run_trials(
    request: SweepRequest, space: Space, shared: tuple[Problem, LDSSettings, int], log: SweepLog
) -> None:
    problem, settings, seed = shared
    # Search for neighbours once for each metric here, and not again in every trial.
    metrics = space.get("metric")
    with computing(settings.threads):
        for metric in metrics.values if isinstance(metrics, Choice) else [settings.metric]:
            problem.geometry(settings.model_copy(update={"metric": metric}))

    with ray_session(request.address, log.folder / "ray.log"):
        from graphopt.cluster.sweep import Sweep, run_sweep

        if request.gpus is None:
            gpus = float(settings.device != "cpu" and seats({"GPU": 1}) > 0)
        else:
            gpus = usable_gpus(request.gpus, "A trial")
        first, cpus = settings.model_dump(), settings.threads
        sweep = Sweep(lds_trial, space, GOAL, request.trials, seed, first, GRACE, cpus, gpus)
        with progress_bar(request.trials - len(log.trials), request.model.verbose, "trial") as step:
            run_sweep(sweep, shared, log, lambda trial: step(_one_line(trial)))


def _one_line(trial: Trial) -> str:
    if trial.status == "failed":
        return f"failed: {trial.error}"
    return f"{trial.status} at early-stop accuracy {100 * trial.metrics[GOAL.metric]:.1f}%"


def lds_trial(
    swept: dict[str, Any],
    shared: tuple[Problem, LDSSettings, int],
    report: Callable[[Metrics], None],
) -> Metrics:
    """One run of LDS, which reports its best episode so far after each."""
    problem, base, seed = shared
    settings = LDSSettings(**base.model_dump() | swept)

    def metrics(accuracy: float, loss: float) -> Metrics:
        return {
            GOAL.metric: accuracy,
            "early_stop_loss": loss,
            "episodes_run": len(run.history) - 1,
        }

    with computing(settings.threads):
        run = Bilevel(problem, settings, seed)
        for _ in run.episodes():
            report(metrics(run.best.stop_accuracy, run.best.stop_loss))
        conclusion = conclude(run)
    rows = conclusion.validation.rows
    stop = np.isin(rows, problem.labels.stop)
    return metrics(*stop_scores(conclusion.held_out[stop], problem.labels.targets[rows[stop]]))


def _train_best(
    base: LDSClassifier,
    settings: LDSSettings,
    dataset: Dataset,
    problem: Problem,
    seed: int,
    folder: Path,
) -> LDSClassifier:
    """Train the best settings again here, which also shows that their score can be repeated."""
    values = settings.model_dump(mode="json")
    model = LDSClassifier(base.preset, settings=values, random_state=seed, verbose=base.verbose)
    model.fit_problem(dataset, problem, seed, folder / "best", overwrite=True)
    write_settings(folder, values)
    return model
