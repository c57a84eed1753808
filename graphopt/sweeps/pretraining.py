"""Sweep the settings of `pretrain`. The graphs are cloned once, and each trial runs SAC on them."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from graphopt.cluster.sweep_log import Metrics, SweepLog, Trial
from graphopt.models.pretrained import PretrainedModel
from graphopt.models.pretraining import Corpora, cloned, pretrain_model, shared_task
from graphopt.models.training import train_policy
from graphopt.presets import pretraining_settings
from graphopt.processes.settings import FitSettings
from graphopt.rllib_models.settings import TrainingSettings
from graphopt.rllib_models.training.task import Task
from graphopt.runs.checkpoints import Journal
from graphopt.runs.results import run_files
from graphopt.sweeps.fit import BARRED, FitSweep, best_request, opened, run_trials, space_of
from graphopt.sweeps.folder import write_settings
from graphopt.sweeps.goals import GOALS

SCORE = "pretraining"
SHARED = dict.fromkeys(
    FitSettings.model_fields.keys() - TrainingSettings.model_fields.keys(),
    "cannot be swept: all trials share the cloned graphs. Set it with --set.",
)


def sweep_pretrain(corpora: Corpora, given: str | None, sweep: FitSweep) -> tuple[SweepLog, Trial]:
    """As `sweep_fit`. A trial's score is the distance at which its validation episodes end."""
    base = pretraining_settings(given, sweep.config, sweep.overrides)
    space = space_of(sweep, base, BARRED | SHARED)
    identity = {**corpora.record(), "seed": sweep.seed, **base.model_dump()}
    with opened(sweep, identity, space, run_files(PretrainedModel.KIND), corpora.files) as log:
        models = cloned(corpora, base, sweep.seed, Journal(None), progress=True)
        best = run_trials(sweep, log, _trial, space, base, shared_task(corpora, models))
        request = best_request(log, base, best, sweep.seed)
        pretrain_model(corpora, request, models)
        write_settings(log.folder, dict(request.overrides))
    return log, best


def _trial(swept: dict[str, Any], task: Task, report: Callable[[Metrics], None]) -> Metrics:
    settings = pretraining_settings(None, None, task.settings.model_dump() | swept)
    metric, scores = GOALS[SCORE].metric, []

    def on_epoch(row: dict[str, Any]) -> None:
        if "trial_score" in row:
            scores.append(row["trial_score"])
            report({metric: min(scores)})

    train_policy(replace(task, settings=settings), on_epoch=on_epoch)
    return {metric: min(scores)}
