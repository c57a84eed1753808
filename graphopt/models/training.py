"""Train a policy and a reward on Ray, for any formation process."""

import random
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from graphopt.cluster.resources import Request, usable_gpus
from graphopt.cluster.session import ray_session, variables
from graphopt.common.arrays import Arrays
from graphopt.common.errors import GraphOptError
from graphopt.common.torch_state import seeded
from graphopt.progress import progress_bar
from graphopt.rllib_models.settings import SacSettings
from graphopt.rllib_models.training.task import Task
from graphopt.runs.checkpoints import Journal
from graphopt.runs.migrations import migrate_snapshot

CHECKPOINT_SECONDS = 20
RECOVERIES = 3
SHOWN_ERRORS = 3


@dataclass(frozen=True)
class TrainingResult:
    """The weights and metrics at the end of training."""

    policy: Arrays
    """The weights for `rllib_models.policy.Policy`."""
    reward: Arrays | None
    """The reward's weights, or None with the setting `reward=distance`."""
    critic: Arrays
    best_epoch: int
    metrics: list[dict[str, Any]]


def request_for(settings: SacSettings) -> Request:
    """Return the cluster resources that these settings need."""
    gpus = usable_gpus(settings.gpus, "A learner", "To use more, raise --learners.")
    return Request(settings.runners, settings.learners, gpus)


def train_policy(
    task: Task,
    folder: Path | None = None,
    address: str | None = None,
    progress: bool = False,
    on_epoch: Callable[[dict[str, Any]], None] | None = None,
) -> TrainingResult:
    """Run SAC and inverse RL. If a learner dies, training goes back to the last checkpoint.

    Args:
        task: The process, the settings and the seed.
        folder: A folder from `training_run`, for the metrics and the checkpoints. If it has a
            checkpoint, training resumes from it.
        address: The Ray cluster to join, if not a private one.
        progress: Whether to show a progress bar.
        on_epoch: Called with each epoch's line of metrics.

    Returns:
        The best policy, the last reward and critics, and the metrics.

    Raises:
        GraphOptError: If training diverges, or Ray's workers keep dying.
    """
    journal, log_file = Journal(folder, on_epoch), folder / "ray.log" if folder else None
    with _isolate_side_effects(task), ray_session(address, log_file, request_for(task.settings)):
        import ray

        for _ in range(RECOVERIES + 1):
            try:
                return _train(task, journal, progress)
            except KeyboardInterrupt:
                if folder and progress:
                    print(
                        "Stopped. Run the same command with --resume to continue.", file=sys.stderr
                    )
                raise
            except ray.exceptions.RayActorError as error:
                cause = str(error).strip().splitlines()[0]
    raise GraphOptError(f"Ray's workers keep dying ({cause}). Fix the cause, then use --resume.")


def _train(task: Task, journal: Journal, progress: bool) -> TrainingResult:
    from graphopt.rllib_models.training.algorithm import METRICS, GraphOpt

    first, snapshot = journal.rewind()
    if snapshot and progress:
        print(f"Resuming from epoch {first}", file=sys.stderr)
    saved, epochs = -np.inf, task.settings.epochs
    with progress_bar(epochs, progress, done=first) as advance:
        algorithm = GraphOpt(task)
        try:
            if snapshot:
                algorithm.resume_from(migrate_snapshot(snapshot, task.revises))
            for epoch in range(first + 1, epochs + 1):
                row = algorithm.train()[METRICS]
                if not np.isfinite(row["critic_loss"]):
                    raise GraphOptError(
                        f"Training diverged in epoch {epoch}. Lower critic_rate and policy_rate."
                    )
                journal.add(row)
                if time.monotonic() - saved > CHECKPOINT_SECONDS or epoch == epochs:
                    journal.checkpoint(algorithm.snapshot())
                    saved = time.monotonic()
                shown = list(row["errors"].items())[:SHOWN_ERRORS]
                advance("errors: " + ", ".join(f"{name} {error:.1f}%" for name, error in shown))
            networks = algorithm.best, algorithm.reward, algorithm.critic()
            return TrainingResult(*networks, algorithm.best_epoch, journal.rows)
        finally:
            algorithm.stop()


@contextmanager
def _isolate_side_effects(task: Task) -> Iterator[None]:
    """Keep RLlib from changing the caller's warning filters, environment and random state."""
    python_state, numpy_state = random.getstate(), np.random.get_state()
    learns_on_own_gpu = task.settings.gpus and not task.settings.learners
    gpus = [task.settings.gpu_index] if learns_on_own_gpu and torch.cuda.is_available() else []
    try:
        with (
            seeded(task.seed),
            torch.random.fork_rng(gpus),
            warnings.catch_warnings(),
            variables({"TUNE_ORIG_WORKING_DIR": str(Path.cwd())}),
        ):
            import ray.rllib  # noqa: F401  (importing it switches its warnings on)

            warnings.simplefilter("ignore")
            yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)
