"""Sweep the settings of LDS, and train a run with the best ones."""

from collections.abc import Callable
from typing import Any

import numpy as np

from graphopt.cluster.resources import count_slots, usable_gpus
from graphopt.cluster.sweep_log import Metrics
from graphopt.cluster.sweep_space import Choice, Space
from graphopt.common.devices import fixed_threads
from graphopt.common.errors import notice
from graphopt.lds.bilevel import Bilevel, stop_scores
from graphopt.lds.final_fit import fit_final_model
from graphopt.lds.problem import Problem
from graphopt.lds.settings import READING_SETTINGS, LDSSettings
from graphopt.models.lds.classifier import LDSClassifier, seed_of_state
from graphopt.models.lds.data import read_dataset, training_reading
from graphopt.models.lds.training import lds_job
from graphopt.runs.results import input_files
from graphopt.sweeps.search import GOALS, Search, SweepRequest

GOAL = GOALS["lds"]
# No trial is stopped before two episodes, because a low outer rate needs them to show an effect.
GRACE = 3
FORBIDDEN = dict.fromkeys(
    READING_SETTINGS,
    "controls how the data is read, and cannot be swept. Use --set.",
)

# Free probabilities take plain gradient steps and the metric takes Adam's, so their rates differ.
OUTER_RATES = {"free": (10, 1000), "metric": (0.01, 0.2)}
METRICS = {"free": ["cosine", "euclidean"], "metric": ["spectral", "cosine", "euclidean"]}


def default_space(settings: LDSSettings) -> dict[str, Any]:
    """Return the search space that is used without `--space`."""
    low, high = OUTER_RATES[settings.edge_model]
    space = {
        "tau": [0, 5, 10, 20],
        "outer_rate": {"low": low, "high": high, "log": True},
        "outer_decay": {"low": 1e-4, "high": 0.1, "log": True},
        "k": [5, 10, 15, 20],
        "metric": METRICS[settings.edge_model],
        "inner_rate": {"low": 0.005, "high": 0.04, "log": True},
    }
    if settings.edge_model == "metric":
        space["metric_decay"] = {"low": 0.1, "high": 10, "log": True}
    return space


def sweep_lds(
    request: SweepRequest,
    model: LDSClassifier,
    data: Any,
    label: str | None = None,
    edges: Any = None,
    sheet: str | None = None,
    gpus: float | None = None,
) -> tuple[Search, LDSClassifier]:
    """Sweep around the settings and seed of `model`. Return the search and its best model.

    Each trial gets `gpus` GPUs. By default that is one, if the cluster has any.
    """
    base, seed = model.resolved_settings(), seed_of_state(model.random_state)
    # Settings that the user has chosen are not swept.
    default = {k: v for k, v in default_space(base).items() if k not in model.chosen_settings()}
    search = Search(request, request.read_space(default, base, FORBIDDEN), base, seed, GOAL)
    dataset = read_dataset(
        data, training_reading(base, label, sheet, request.resumed()), edges=edges
    )
    problem = dataset.problem(seed)
    job = lds_job(dataset, problem, base, seed)
    with search.open_output(job, "lds", input_files(data, edges, model.config)) as folder:
        if len(search.log.trials) < request.trials:
            _find_neighbours(problem, base, search.space)
        if gpus is None:
            gpus = float(base.device != "cpu" and count_slots({"GPU": 1}) > 0)
        each = {"cpus": base.threads, "gpus": usable_gpus(gpus, "A trial")}
        search.run(lds_trial, (problem, base, seed), model.verbose, grace=GRACE, **each)
        best = LDSClassifier(
            model.preset, settings=search.best_settings, random_state=seed, verbose=model.verbose
        )
        best.fit_problem(dataset, problem, seed, folder, overwrite=True)
    if best.report_["methods"]["LDS"][GOAL.metric] != search.best.metrics[GOAL.metric]:
        notice(
            "The best run scored differently from its trial. This can happen if they ran on "
            "different hardware."
        )
    return search, best


def _find_neighbours(problem: Problem, settings: LDSSettings, space: Space) -> None:
    """Cache the nearest neighbours under each metric, so that trials need not search again."""
    metrics = space.get("metric")
    with fixed_threads(settings.threads):
        for metric in metrics.values if isinstance(metrics, Choice) else [settings.metric]:
            problem.geometry(settings.model_copy(update={"metric": metric}))


def lds_trial(
    swept: dict[str, Any],
    shared: tuple[Problem, LDSSettings, int],
    report: Callable[[Metrics], None],
) -> Metrics:
    """Run LDS once, and report the best scores so far after each episode."""
    problem, base, seed = shared
    settings = LDSSettings(**base.model_dump() | swept)

    def metrics(accuracy: float, loss: float) -> Metrics:
        return {
            GOAL.metric: accuracy,
            "early_stop_loss": loss,
            "episodes_run": len(run.history) - 1,
        }

    with fixed_threads(settings.threads):
        run = Bilevel(problem, settings, seed)
        for _ in run.episodes():
            report(metrics(run.best.stop_accuracy, run.best.stop_loss))
        conclusion = fit_final_model(run)
    rows = conclusion.validation.rows
    stop = np.isin(rows, problem.labels.stop)
    return metrics(*stop_scores(conclusion.held_out[stop], problem.labels.targets[rows[stop]]))
