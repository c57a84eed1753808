"""Ray Tune trials of any training function, proposed by Optuna and stopped early by ASHA.

Import this module inside `ray_session`.
"""

import math
import tempfile
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import optuna
import ray
from ray import tune
from ray.tune.schedulers import ASHAScheduler
from ray.tune.search.optuna import OptunaSearch

from graphopt.cluster.resources import driver_gpus_advice, hide_gpus, scale_up_for
from graphopt.cluster.session import variables
from graphopt.cluster.sweep_log import Goal, Metrics, SweepLog, Trial
from graphopt.cluster.sweep_space import Space
from graphopt.common.errors import GraphOptError

RANDOM_TRIALS = 5
MAX_REPORTS = 10**6
# Turn off Tune's own files and checks, which the sweep's log replaces.
QUIET_TUNE = {
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_DISABLE_STRICT_METRIC_CHECKING": "1",
    "RAY_AIR_NEW_OUTPUT": "0",
}

Train = Callable[[dict[str, Any], Any, Callable[[Metrics], None]], Metrics]
"""`train(settings, data, report)` reports its metrics as it goes, and returns the final ones.

Arrays in `data` are read-only. Later trials reuse the process, so it must keep no global state.
"""


@dataclass(frozen=True)
class Sweep:
    """The search space, the goal, and the resources of each trial."""

    train: Train
    space: Space
    goal: Goal
    trials: int
    seed: int = 0
    first: Mapping[str, Any] | None = None
    """Settings to try first, if they lie in the space."""
    grace: int = 1
    """How many reports a trial makes before it can be stopped."""
    cpus: float = 1
    gpus: float = 0


def run_sweep(
    sweep: Sweep, data: Any, log: SweepLog, on_trial: Callable[[Trial], None] = lambda trial: None
) -> None:
    """Run the trials that `log` still lacks on `data`, and add each to it. Ray must be running.

    Raises:
        GraphOptError: No node can fit a trial, or the sweep was interrupted.
    """
    # A GPU node may advertise no CPUs to keep runners off it, so a GPU trial requests none.
    resources = {"GPU": sweep.gpus} if sweep.gpus else {"CPU": sweep.cpus}
    if scale_up_for((resources, 1)) == [0]:
        [(kind, amount)] = resources.items()
        advice = driver_gpus_advice() if sweep.gpus else ""
        raise GraphOptError(f"A trial needs {amount:g} {kind}, more than any Ray node has.{advice}")
    # `with_parameters` puts the data in the object store once, for all trials to read.
    trainable = tune.with_parameters(_trial, train=sweep.train, goal=sweep.goal, data=data)
    with tempfile.TemporaryDirectory(prefix="graphopt-") as scratch, _quiet():
        tune.Tuner(
            tune.with_resources(trainable, {"CPU": 0} | resources),
            tune_config=tune.TuneConfig(
                metric=sweep.goal.metric,
                mode=sweep.goal.mode,
                num_samples=sweep.trials - len(log.trials),
                search_alg=_searcher(sweep, log),
                scheduler=ASHAScheduler(
                    max_t=MAX_REPORTS, grace_period=sweep.grace, reduction_factor=2
                ),
                reuse_actors=True,
            ),
            param_space={name: values.domain() for name, values in sweep.space.items()},
            run_config=tune.RunConfig(
                storage_path=scratch, verbose=0, callbacks=[_Recorder(log, on_trial)]
            ),
        ).fit()
    # After Ctrl-C, Tune returns as if it had finished.
    if len(log.trials) < sweep.trials:
        raise GraphOptError(
            f"The sweep stopped after {len(log.trials)} of {sweep.trials} trials. "
            "Add --resume to continue."
        )


def _searcher(sweep: Sweep, log: SweepLog) -> OptunaSearch:
    """Return an Optuna searcher that knows the earlier trials, reseeded to avoid repeats."""
    seed = (sweep.seed + len(log.trials)) % 2**32
    sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=RANDOM_TRIALS)
    scored = [trial for trial in log.trials if trial.status != "failed"]
    if scored:
        return OptunaSearch(
            sampler=sampler,
            points_to_evaluate=[trial.settings for trial in scored],
            evaluated_rewards=[trial.metrics[sweep.goal.metric] for trial in scored],
        )
    first = {name: (sweep.first or {}).get(name) for name in sweep.space}
    wanted = not log.trials and all(value in sweep.space[name] for name, value in first.items())
    return OptunaSearch(sampler=sampler, points_to_evaluate=[first] if wanted else None)


def _trial(settings: dict[str, Any], train: Train, goal: Goal, data: Any) -> None:
    """Run one trial. A failure is reported, not raised, so that the actor can be used again."""

    def report(metrics: Metrics, status: str = "stopped") -> None:
        score = metrics[goal.metric]
        if not math.isfinite(score):
            raise GraphOptError(f"{goal.metric} is {score}.")
        # The trial ends with this status if this report is its last.
        tune.report({goal.metric: score, "outcome": {"status": status, "metrics": metrics}})

    if not ray.get_gpu_ids():
        hide_gpus()
    try:
        report(train(settings, data, report), "finished")
    except Exception as error:
        outcome = {"status": "failed", "metrics": {}, "error": _one_line(error)}
        tune.report({goal.metric: math.nan, "outcome": outcome})


def _one_line(error: BaseException | None) -> str:
    first = next(iter(str(error).strip().splitlines()), "")
    return f"{type(error).__name__}: {first}"


class _Recorder(tune.Callback):
    """Adds each trial to the log as it ends."""

    def __init__(self, log: SweepLog, on_trial: Callable[[Trial], None]) -> None:
        self.log, self.on_trial = log, on_trial

    def __getstate__(self) -> dict[str, Any]:
        """Store nothing. Tune pickles callbacks only for its own resuming, which is not used."""
        return {}

    def on_trial_complete(self, iteration: int, trials: list[Any], trial: Any, **_: Any) -> None:
        self._add(trial, **trial.last_result["outcome"])

    def on_trial_error(self, iteration: int, trials: list[Any], trial: Any, **_: Any) -> None:
        self._add(trial, "failed", {}, "The trial's process died, perhaps for lack of memory.")

    def _add(
        self, trial: Any, status: Any, metrics: Metrics | None = None, error: str = ""
    ) -> None:
        seconds = trial.last_result.get("time_total_s", 0.0)
        ended = Trial(
            len(self.log.trials), status, dict(trial.config), metrics or {}, seconds, error
        )
        self.log.add(ended)
        self.on_trial(ended)


@contextmanager
def _quiet() -> Iterator[None]:
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        with variables(QUIET_TUNE), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    finally:
        optuna.logging.set_verbosity(verbosity)
