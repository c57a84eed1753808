"""Sweep the settings of `fit` with Ray Tune, and train the best."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from graphopt.cluster.session import ray_session
from graphopt.cluster.sweep_log import Metrics, SweepLog, Trial
from graphopt.cluster.sweep_space import Space
from graphopt.common.errors import InputError
from graphopt.graph_data.graph import Graph
from graphopt.graph_data.io.flags import NO_FLAGS, Flags
from graphopt.graph_data.io.reading import Input, read_announced
from graphopt.graph_data.limits import check_size
from graphopt.graph_data.metrics.comparison import compare_samples
from graphopt.graph_data.metrics.links import auc
from graphopt.graph_data.splits.edges import split_edges
from graphopt.link_models.pairs.scorer import score_pairs
from graphopt.models.fitting import FitRequest, fit_model, usable_part
from graphopt.models.graph import GraphModel
from graphopt.presets import PRESETS
from graphopt.processes.settings import FitSettings
from graphopt.progress import progress_bar
from graphopt.runs.checkpoints import data_record
from graphopt.runs.results import input_files, run_files
from graphopt.settings import choose_preset, resolve
from graphopt.sweeps.folder import begun_sweep, open_log, read_space, write_settings
from graphopt.sweeps.goals import GOALS

SCORES = ("rollouts", "links")
DEFAULT_SPACE = {
    "discount": [0.7, 0.8, 0.9, 0.95],
    "policy_rate": {"low": 2e-4, "high": 2e-3, "log": True},
    "reward_rate": {"low": 5e-4, "high": 5e-3, "log": True},
    "gradient_penalty": {"low": 0.1, "high": 2.0, "log": True},
    "action_penalty": {"low": 1e-3, "high": 3e-2, "log": True},
}
BARRED = dict.fromkeys(
    ("runners", "learners"), "cannot be set in a sweep: each trial runs in one process."
) | {"gpus": "or device=cuda cannot be set in a sweep: each trial runs in one process, on a CPU."}
SCORED = ["triangles", "clustering", "largest_component", "four_cycles", "path_length"]
SAMPLES = 8
VALIDATION_SHARE = 0.1
GRACE = 2


@dataclass(frozen=True)
class FitSweep:
    output: Path
    score: str
    trials: int
    space: Path | None
    preset: str
    seed: int
    config: Path | None
    overrides: Mapping[str, Any]
    address: str | None
    resume: bool
    overwrite: bool


def sweep_fit(data: Any, sweep: FitSweep, flags: Flags = NO_FLAGS) -> tuple[SweepLog, Trial]:
    """Write `trials.tsv`, the best settings as `best.yaml`, and their run as `best/`."""
    if sweep.score not in SCORES:
        raise InputError(f"Unknown score {sweep.score!r}. Choose from: {', '.join(SCORES)}.")
    preset = dict(choose_preset(PRESETS, sweep.preset)) | (
        {"use_attributes": False} if sweep.score == "links" else {}
    )
    base = resolve(FitSettings, preset, sweep.config, sweep.overrides)
    space = space_of(sweep, base, BARRED)
    source = read_announced(data, flags=flags)
    begun = begun_sweep(sweep.output) if sweep.resume else None
    graph = usable_part(source.single, flags, base, begun.identity if begun else None)
    check_size(source.name, graph.n, graph.m)
    identity = {**data_record(graph), "seed": sweep.seed, "score": sweep.score, **base.model_dump()}
    with opened(sweep, identity, space, run_files("graph"), source.files) as log:
        best = run_trials(
            sweep, log, fit_trial, space, base, (graph, base, sweep.seed, sweep.score)
        )
        request = best_request(log, base, best, sweep.seed)
        fit_model(Input(graph), request)
        write_settings(log.folder, dict(request.overrides))
    return log, best


@contextmanager
def opened(
    sweep: FitSweep, identity: dict[str, Any], space: Space, files: list[str], data: Iterable[Path]
) -> Iterator[SweepLog]:
    """The sweep's record, with Ray running. `files` are those of its best run."""
    inputs = [*data, *input_files(sweep.space, sweep.config)]
    record = open_log(sweep.output, identity, space, files, sweep.overwrite, sweep.resume, inputs)
    with record as log, ray_session(sweep.address, log.folder / "ray.log"):
        yield log


def run_trials(
    sweep: FitSweep, log: SweepLog, trial: Any, space: Space, base: FitSettings, shared: Any
) -> Trial:
    """Run those that the record lacks, and return the best."""
    from graphopt.cluster.sweep import Sweep, run_sweep

    goal, left = GOALS[sweep.score], sweep.trials - len(log.trials)
    plan = Sweep(trial, space, goal, sweep.trials, sweep.seed, base.model_dump(), GRACE)
    if left > 0:
        with progress_bar(left, True, "trial") as advance:
            run_sweep(plan, shared, log, lambda ended: advance(ended.error or ended.status))
    return log.best(goal)


def best_request(log: SweepLog, base: FitSettings, best: Trial, seed: int) -> FitRequest:
    values = FitSettings(**base.model_dump() | best.settings).model_dump(mode="json")
    request = FitRequest(log.folder / "best", seed=seed, overrides=values, start_from="none")
    return replace(request, overwrite=True, progress=True)


def space_of(sweep: FitSweep, base: FitSettings, barred: Mapping[str, str]) -> Space:
    for name, why in BARRED.items():
        if getattr(base, name):
            raise InputError(f"{name} {why}")
    if sweep.space is None and not base.epochs:
        raise InputError("The default space holds SAC's settings. Give your own with --space.")
    default = {name: entry for name, entry in DEFAULT_SPACE.items() if name not in sweep.overrides}
    return read_space(sweep.space, default, base, barred)


def fit_trial(
    swept: dict[str, Any],
    shared: tuple[Graph, FitSettings, int, str],
    report: Callable[[Metrics], None],
) -> Metrics:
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
    """The mean error of fresh graphs, over the statistics that are defined, and their overlap."""
    table = compare_samples(model.graph, [*model.samples(SAMPLES, 0)])
    return {
        "mean_error": float(table.loc[SCORED, "error"].mean()),
        "overlap": float(table["mean"]["overlap"]),
    }
