"""Sweep the settings of `fit` with Ray Tune, and train the best."""

import shutil
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from cluster.session import ray_session
from cluster.sweep_log import RECORD, Metrics, SweepLog, Trial
from cluster.sweep_space import Space, parse_space
from graph_data.convert import as_graph
from graph_data.errors import InputError
from graph_data.graph import Graph
from graph_data.limits import check_size
from graph_data.link_metrics import auc
from graph_data.outputs import atomic_file, check_output
from graph_data.splits import split_edges
from graph_data.triples import holds_triples
from graphopt.api import compare, fit
from graphopt.checkpoints import check_same_job, digest
from graphopt.fitting import fit_start, train
from graphopt.model import GraphModel
from graphopt.presets import PRESETS, FitSettings
from graphopt.progress import progress_bar
from graphopt.settings import choose_preset, read_yaml, resolve
from graphopt.sweeps.goals import GOALS

SCORES = ("rollouts", "links")
DEFAULT_SPACE = {
    "discount": [0.7, 0.8, 0.9, 0.95],
    "policy_rate": {"low": 2e-4, "high": 2e-3, "log": True},
    "reward_rate": {"low": 5e-4, "high": 5e-3, "log": True},
    "gradient_penalty": {"low": 0.1, "high": 2.0, "log": True},
    "action_penalty": {"low": 1e-3, "high": 3e-2, "log": True},
}
PLACEMENT = ("runners", "learners", "gpus")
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


def sweep_fit(data: Any, sweep: FitSweep) -> tuple[SweepLog, Trial]:
    """Write `trials.tsv`, the best settings as `best.yaml`, and their run as `best/`."""
    if sweep.score not in SCORES:
        raise InputError(f"Unknown score {sweep.score!r}. Choose from: {', '.join(SCORES)}.")
    base = resolve(FitSettings, choose_preset(PRESETS, sweep.preset), sweep.config, sweep.overrides)
    space = _space(sweep, base)
    if holds_triples(data):
        raise InputError(f"{data} holds triples, and `sweep fit` takes a plain graph.")
    graph = as_graph(data)
    check_size(str(data), graph.n, graph.m)
    log = _open_log(sweep, data, {"graph": digest(graph.edges), **base.model_dump()}, space)

    with ray_session(sweep.address, log.folder / "ray.log"):
        from cluster.sweep import Sweep, run_sweep

        goal, left = GOALS[sweep.score], sweep.trials - len(log.trials)
        plan = Sweep(fit_trial, space, goal, sweep.trials, sweep.seed, base.model_dump(), GRACE)
        if left > 0:
            with progress_bar(left, True, "trial") as advance:
                shared = graph, base, sweep.seed, sweep.score
                run_sweep(plan, shared, log, lambda trial: advance(trial.error or trial.status))
        best = log.best(goal)
        values = base.model_dump() | best.settings
        with atomic_file(log.folder / "best.yaml") as draft:
            draft.write_text(yaml.safe_dump(values, sort_keys=False))
        fit(graph, log.folder / "best", seed=sweep.seed, overwrite=True, progress=True, **values)
    return log, best


def _space(sweep: FitSweep, base: FitSettings) -> Space:
    def validate(name: str, value: Any) -> Any:
        if name in PLACEMENT:
            raise InputError(f"{name} cannot be swept: each trial runs in one process.")
        return getattr(resolve(FitSettings, base.model_dump(), None, {name: value}), name)

    if any(getattr(base, name) for name in PLACEMENT):
        raise InputError(f"Each trial runs in one process. Leave out {', '.join(PLACEMENT)}.")
    if sweep.space is None:
        if not base.epochs:
            raise InputError("The default space holds SAC's settings. Give your own with --space.")
        return parse_space(
            {k: v for k, v in DEFAULT_SPACE.items() if k not in sweep.overrides}, validate
        )
    entries = read_yaml(sweep.space)
    try:
        return parse_space(entries, validate)
    except InputError as error:
        raise InputError(f"{sweep.space}: {error}") from None


def _open_log(sweep: FitSweep, data: Any, identity: dict[str, Any], space: Space) -> SweepLog:
    folder = sweep.output.resolve()
    identity |= {"seed": sweep.seed, "score": sweep.score}
    identity["space"] = {name: asdict(values) for name, values in space.items()}
    if (folder / RECORD).is_file():
        if sweep.resume:
            log = SweepLog.read(folder)
            check_same_job(sweep.output, log.identity, identity)
            return log
        if not sweep.overwrite:
            raise InputError(f"{sweep.output} holds a sweep. Add --resume, or --overwrite.")
    check_output(sweep.output, sweep.overwrite, [data])
    shutil.rmtree(folder / "best", ignore_errors=True)
    log = SweepLog(folder, identity)
    log.write()
    return log


def fit_trial(
    swept: dict[str, Any],
    shared: tuple[Graph, FitSettings, int, str],
    report: Callable[[Metrics], None],
) -> Metrics:
    graph, base, seed, score = shared
    settings = FitSettings(**base.model_dump() | swept)
    if score == "links":
        return _validation_auc(graph, settings, seed)

    def on_epoch(row: dict[str, Any]) -> None:
        if "trial_errors" in row:
            report({"error": float(np.mean([row["trial_errors"][name] for name in SCORED]))})

    model = fit_start(graph, settings, seed)
    train(model, on_epoch=on_epoch)
    return rollout_score(model)


def rollout_score(model: GraphModel) -> Metrics:
    """The mean error of fresh graphs, over the statistics that are defined, and their overlap."""
    table = compare(model.graph, model.generate(SAMPLES))
    return {
        "error": float(table.loc[SCORED, "error"].mean()),
        "overlap": float(table["mean"]["overlap"]),
    }


def _validation_auc(graph: Graph, settings: FitSettings, seed: int) -> Metrics:
    from graphopt.links.predict import scorer_for
    from rllib_models.links.scorer import score_pairs

    split = split_edges(graph, VALIDATION_SHARE, seed)
    model = fit_start(split.train, settings, seed)
    train(model)
    scores = score_pairs(scorer_for(model, "policy"), split.pairs)
    return {"auc": auc(scores[split.truth], scores[~split.truth])}
