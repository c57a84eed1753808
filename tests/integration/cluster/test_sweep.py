import math
import os

import numpy as np
import pytest

from graphopt.cluster.sweep_log import Goal, SweepLog, Trial
from graphopt.cluster.sweep_space import Choice, Range, parse_space
from graphopt.common.errors import GraphOptError

GOAL = Goal("score")


@pytest.fixture
def sweep(local_ray, tmp_path):
    from graphopt.cluster.sweep import Sweep, run_sweep

    def run(train, space, trials, **options):
        log = SweepLog(tmp_path, {})
        run_sweep(Sweep(train, space, GOAL, trials, **options), np.ones(100_000), log)
        return SweepLog.read(tmp_path)

    return run


@pytest.mark.ray
def test_failures_are_listed_poor_trials_stopped_and_actors_reused(sweep):
    def train(settings, data, report):
        x = settings["x"]
        if x < 0.1:
            raise ValueError("too small")
        shared = not data.flags.writeable
        metrics = {"score": math.nan if x > 0.9 else x, "process": os.getpid(), "shared": shared}
        for _ in range(4):
            report(metrics)
        return metrics

    log = sweep(train, {"x": Choice([0.0, 0.2, 0.4, 0.8, 1.0])}, 16, first={"x": 0.8})
    outcomes = {(trial.status, trial.error) for trial in log.trials}
    assert len(log.trials) == 16
    assert outcomes == {
        ("finished", ""),
        ("stopped", ""),
        ("failed", "ValueError: too small"),
        ("failed", "GraphOptError: score is nan."),
    }
    assert log.best(GOAL).settings == {"x": 0.8}
    assert log.best(GOAL).metrics["shared"]
    assert log.frame()["process"].nunique() < log.frame()["process"].count()


@pytest.mark.ray
def test_a_dead_process_does_not_end_the_sweep(sweep, monkeypatch):
    def train(settings, data, report):
        if settings["x"] == 0.5:
            os._exit(1)
        return {"score": settings["x"], "sees_gpus": os.environ.get("CUDA_VISIBLE_DEVICES") != ""}

    log = sweep(train, {"x": Range(0.0, 1.0)}, 2, first={"x": 0.5})
    assert sorted(trial.status for trial in log.trials) == ["failed", "finished"]
    assert not log.best(GOAL).metrics["sees_gpus"]
    monkeypatch.setattr("graphopt.cluster.resources.GROWTH_SECONDS", 0)
    with pytest.raises(GraphOptError, match="more than any Ray node"):
        sweep(train, {"x": Range(0.0, 1.0)}, 1, gpus=64)


def test_the_best_trial_is_a_finished_one(tmp_path):
    log = SweepLog(tmp_path, {})
    log.add(Trial(0, "failed", {}, {}, 0, "boom"))
    with pytest.raises(GraphOptError, match="boom"):
        log.best(GOAL)
    for status, score, loss in [("stopped", 9, 0), ("finished", 5, 2), ("finished", 5, 1)]:
        log.add(Trial(len(log.trials), status, {}, {"score": score, "loss": loss}, 0))
    assert log.best(Goal("score", tie_break="loss")).number == 3
    assert log.best(Goal("loss", "min")).number == 3


def test_a_range_has_its_settings_type():
    kinds = {"k": int, "inner_rate": float, "metric": str}
    entries = {"k": {"low": 1, "high": 5}, "Inner-Rate": {"low": "1e-3", "high": 1}, "metric": "a"}
    space = parse_space(entries, lambda name, value: kinds[name](value))
    assert space == {"k": Range(1, 5), "inner_rate": Range(0.001, 1.0), "metric": Choice(["a"])}
    assert isinstance(space["inner_rate"].high, float)
