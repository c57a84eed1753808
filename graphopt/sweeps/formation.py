"""Sweep the settings of `fit` or `pretrain`, and train a run with the best ones."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from graphopt.cluster.sweep_log import Metrics
from graphopt.cluster.sweep_space import Space
from graphopt.common.errors import InputError
from graphopt.graph_data.graph import Graph
from graphopt.graph_data.io.reading import Input, read_with_notices
from graphopt.graph_data.limits import check_size
from graphopt.graph_data.metrics.comparison import compare_samples
from graphopt.graph_data.metrics.links import auc
from graphopt.graph_data.splits.edges import split_edges
from graphopt.link_models.pairs.scorer import score_pairs
from graphopt.models.fitting import FitRequest, fit_model, usable_part
from graphopt.models.graph import GraphModel
from graphopt.models.pretraining import Corpora, clone_graphs, pretrain_model, shared_task
from graphopt.models.training import train_policy
from graphopt.presets import PRESETS, pretraining_settings
from graphopt.processes.settings import FitSettings
from graphopt.rllib_models.settings import TrainingSettings
from graphopt.rllib_models.training.task import Task
from graphopt.runs.checkpoints import Journal, data_record
from graphopt.runs.results import input_files
from graphopt.settings import choose_preset, resolve
from graphopt.sweeps.search import GOALS, Search, SweepRequest

SCORES = ("rollouts", "links")
DEFAULT_SPACE = {
    "discount": [0.7, 0.8, 0.9, 0.95],
    "policy_rate": {"low": 2e-4, "high": 2e-3, "log": True},
    "reward_rate": {"low": 2e-4, "high": 5e-3, "log": True},
    "action_penalty": {"low": 1e-3, "high": 3e-2, "log": True},
}
FORBIDDEN = dict.fromkeys(
    ("runners", "learners"), "cannot be set in a sweep: each trial runs in one process."
) | {"gpus": "or device=cuda cannot be set in a sweep: each trial runs in one process, on a CPU."}
SHARED = dict.fromkeys(
    FitSettings.model_fields.keys() - TrainingSettings.model_fields.keys(),
    "cannot be swept, because all trials share one behaviour cloning. Set it with --set.",
)
SCORED = ["triangles", "clustering", "largest_component", "four_cycles", "path_length"]
SAMPLES = 8
VALIDATION_SHARE = 0.1
GRACE = 2


def sweep_fit(request: SweepRequest, data: Any, fit: FitRequest, score: str) -> Search:
    """Run the sweep, and write `trials.tsv`, the best settings (`best.yaml`) and their run."""
    if score not in SCORES:
        raise InputError(f"Unknown score {score!r}. Choose from: {', '.join(SCORES)}.")
    unlabelled = {"use_attributes": False} if score == "links" else {}
    preset = {**choose_preset(PRESETS, fit.preset), **unlabelled}
    base = resolve(FitSettings, preset, fit.config, fit.overrides)
    search = Search(request, _space(request, fit, base, FORBIDDEN), base, fit.seed, GOALS[score])
    source = read_with_notices(data, flags=fit.flags)
    graph = usable_part(source.single, fit.flags, base, request.resumed())
    check_size(source.name, graph.n, graph.m)
    job = {**data_record(graph), "seed": fit.seed, "score": score, **base.model_dump()}
    with search.open_output(job, "graph", [*source.files, *input_files(fit.config)]) as best:
        search.run(fit_trial, (graph, base, fit.seed, score), grace=GRACE)
        fit_model(Input(graph), _best_request(search, best))
    return search


def sweep_pretrain(request: SweepRequest, corpora: Corpora, fit: FitRequest) -> Search:
    """Sweep as `sweep_fit` does. Behaviour cloning runs once, and each trial runs only SAC."""
    base = pretraining_settings(fit.given, fit.config, fit.overrides)
    space = _space(request, fit, base, FORBIDDEN | SHARED)
    search = Search(request, space, base, fit.seed, GOALS["pretraining"])
    job = {**corpora.record(), "seed": fit.seed, **base.model_dump()}
    with search.open_output(job, "pretrained", [*corpora.files, *input_files(fit.config)]) as best:
        models = clone_graphs(corpora, base, fit.seed, Journal(None), progress=True)
        search.run(pretraining_trial, shared_task(corpora, models), grace=GRACE)
        pretrain_model(corpora, _best_request(search, best), models)
    return search


def _space(
    request: SweepRequest, fit: FitRequest, base: FitSettings, forbidden: Mapping[str, str]
) -> Space:
    for name, why in FORBIDDEN.items():
        if getattr(base, name):
            raise InputError(f"{name} {why}")
    if request.space is None and not base.epochs:
        raise InputError(
            "With epochs=0 there is no SAC, and the default space tunes only SAC and inverse RL. "
            "Give your own with --space."
        )
    default = {name: entry for name, entry in DEFAULT_SPACE.items() if name not in fit.overrides}
    return request.read_space(default, base, forbidden)


def _best_request(search: Search, folder: Path) -> FitRequest:
    request = FitRequest(folder, seed=search.seed, overrides=search.best_settings)
    return replace(request, start_from="none", overwrite=True, progress=True)


def fit_trial(
    swept: dict[str, Any],
    shared: tuple[Graph, FitSettings, int, str],
    report: Callable[[Metrics], None],
) -> Metrics:
    """Fit with the swept settings, and return the trial's metrics."""
    graph, base, seed, score = shared
    request = FitRequest(seed=seed, overrides=base.model_dump() | swept, start_from="none")
    if score == "links":
        split = split_edges(graph, VALIDATION_SHARE, seed)
        scores = score_pairs(fit_model(Input(split.train), request).scorer("policy"), split.pairs)
        return {"auc": auc(scores[split.truth], scores[~split.truth])}

    def on_epoch(row: dict[str, Any]) -> None:
        if "trial_errors" in row:
            report({"mean_error": float(np.mean([row["trial_errors"][name] for name in SCORED]))})

    return rollout_score(fit_model(Input(graph), replace(request, on_epoch=on_epoch)))


def rollout_score(model: GraphModel) -> Metrics:
    """Return the mean error of new samples over the `SCORED` statistics, and their overlap."""
    table = compare_samples(model.graph, [*model.samples(SAMPLES, 0)])
    return {
        "mean_error": float(table.loc[SCORED, "error"].mean()),
        "overlap": float(table["mean"]["overlap"]),
    }


def pretraining_trial(
    swept: dict[str, Any], task: Task, report: Callable[[Metrics], None]
) -> Metrics:
    """Pretrain, and return the lowest final distance from the expert in validation episodes."""
    settings = pretraining_settings(None, None, task.settings.model_dump() | swept)
    metric, scores = GOALS["pretraining"].metric, []

    def on_epoch(row: dict[str, Any]) -> None:
        if "trial_score" in row:
            scores.append(row["trial_score"])
            report({metric: min(scores)})

    train_policy(replace(task, settings=settings), on_epoch=on_epoch)
    return {metric: min(scores)}
