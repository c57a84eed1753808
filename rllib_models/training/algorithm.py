"""GraphOpt as an RLlib algorithm: each `train()` is one epoch of SAC and inverse RL."""

import gc
import math
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
import ray
from ray.rllib.algorithms.sac import SAC, SACConfig
from ray.rllib.core import DEFAULT_MODULE_ID
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from ray.rllib.policy.sample_batch import MultiAgentBatch, SampleBatch

from graphopt.common.arrays import Arrays, join, part
from graphopt.common.torch_state import arrays_of
from graphopt.envs.process import final_distance
from graphopt.irl_service.actors import RewardService
from graphopt.irl_service.node_reward import NodeRewardTrainer
from graphopt.irl_service.reward import RewardTrainer
from graphopt.rllib_models.policy import Policy
from graphopt.rllib_models.replay import Replay, Rollout
from graphopt.rllib_models.settings import SacSettings
from graphopt.rllib_models.training.learner import FormationLearner
from graphopt.rllib_models.training.module import FormationModule
from graphopt.rllib_models.training.sampling import Assignment, Sampler, SharedEnv
from graphopt.rllib_models.training.task import Task

RUNNERS_PER_SHARD = 16
ENVS_PER_RUNNER = 8
BATCH_BYTES = 2**27
"""The most data that is sent to the learners at once. Subgraph observations are large."""
MAX_EPOCHS_AHEAD = 4
"""The most epochs by which sampling may run ahead of learning."""
METRICS = "epoch_metrics"
"""The key of the epoch's metrics in the result of `train()`."""


def epochs_ahead(settings: SacSettings) -> int:
    """Return how many epochs are sampled in advance, so that spare runners are not idle."""
    return (
        min(max(settings.runners // settings.episodes, 1), MAX_EPOCHS_AHEAD)
        if settings.runners
        else 0
    )


def shares(settings: SacSettings) -> tuple[int, int]:
    """Return how many runners sample an epoch, and how many episodes each samples."""
    runners = max(settings.runners // max(epochs_ahead(settings), 1), 1)
    return runners, math.ceil(settings.episodes / runners)


def sac_config(task: Task) -> SACConfig:
    """Put the task in Ray's object store, and return RLlib's configuration for it."""
    settings = task.settings
    model = {"state_size": task.process.state_size + task.context, "settings": settings}
    model |= {"view": task.view, "seed": task.seed}
    return (
        SACConfig(algo_class=GraphOpt)
        .environment(
            SharedEnv,
            env_config={"task": ray.put(task)},
            normalize_actions=False,
            disable_env_checking=True,
        )
        .env_runners(
            num_env_runners=settings.runners,
            num_envs_per_env_runner=min(shares(settings)[1], ENVS_PER_RUNNER),
            # Each request carries all that a runner needs, so RLlib need not synchronise them.
            merge_env_runner_states=False,
            broadcast_env_runner_states=False,
        )
        # The other runners carry on while a dead one restarts.
        .fault_tolerance(env_runner_health_probe_timeout_s=0.2)
        .learners(
            learner_class=FormationLearner,
            num_learners=settings.learners,
            num_gpus_per_learner=min(settings.gpus, 1),
            local_gpu_idx=settings.gpu_index,
        )
        .rl_module(rl_module_spec=RLModuleSpec(module_class=FormationModule, model_config=model))
        .training(
            initial_alpha=settings.initial_alpha,
            # RLlib requires a buffer of its own, which stays empty.
            replay_buffer_config={"type": "EpisodeReplayBuffer", "capacity": 1},
        )
        .reporting(min_time_s_per_iteration=0, min_sample_timesteps_per_iteration=0)
        .debugging(log_sys_usage=False)
    )


class NoStorage:
    """Trial storage that stores nothing. Without it, RLlib creates a folder in the user's home."""

    trial_fs_path = trial_working_directory = "."

    def persist_artifacts(self) -> None:
        """Do nothing, because the caller stores the metrics and the snapshots."""


class GraphOpt(SAC):
    """SAC on a formation process, under a reward that inverse RL refits in every epoch.

    All randomness derives from the seed and the epoch, so a snapshot needs no generator state.
    `rllib_models.sac` and `irl_service.reward` list the departures from the papers.

    Args:
        task: The process, the settings and the seed. Ray must be running.
    """

    def __init__(self, task: Task) -> None:
        settings, process = task.settings, task.process
        self.task, self.epochs_done = task, 0
        self.service: RewardService | None = None
        if settings.reward == "learned" and task.frozen_reward is None:
            shards = 1 + settings.runners // RUNNERS_PER_SHARD
            start = part(task.start or {}, "reward")
            kind = NodeRewardTrainer if task.revises else RewardTrainer
            trainer = partial(kind, process.state_size, settings, task.seed)
            self.service = RewardService(trainer, settings, task.seed, shards, start)
        try:
            super().__init__(config=sac_config(task), storage=NoStorage())
        except BaseException as error:
            # A half-built learner group calls Ray when it is garbage collected. After the session
            # has ended, that would restart Ray without our settings, so collect it now.
            traceback.clear_frames(error.__traceback__)
            gc.collect()
            raise
        self.sampler = Sampler(self.env_runner_group, *shares(settings))
        observation_size = process.state_size + task.beyond_state
        capacity = max(settings.replay_size, process.steps + 1)
        self.replay = Replay(capacity, observation_size, process.action_size)
        if part(pretrained := task.start or {}, "policy"):
            self.on_learners(lambda learner: learner.networks.start_from(pretrained))
        self.policy, self.average = self.on_learners(FormationLearner.policies)[0]
        self.behaviours = [self._with_reward(self.policy)] * epochs_ahead(settings)
        """The weights with which the next epochs are sampled."""
        self.best, self.best_score, self.best_epoch = self.average, math.inf, 0
        self._rounds: dict[int, list[Assignment]] = {}

    @property
    def reward(self) -> Arrays | None:
        """The weights of the current reward network, or None with the fixed distance."""
        return self.service.network if self.service else self.task.frozen_reward

    def _with_reward(self, policy: Arrays) -> Arrays:
        """Return all the weights that a runner needs."""
        return join(policy=policy, reward=self.reward or {} if self.task.revises else {})

    def training_step(self) -> None:
        """Train for one epoch, and log its metrics under `METRICS`."""
        epoch = self.epochs_done + 1
        row: dict[str, Any] = {"epoch": epoch}
        with _timed(row, "seconds"):
            with _timed(row, "sample_seconds"):
                rollouts = self._sample(epoch)
                for rollout in rollouts:
                    self.replay.add(rollout)
                row["errors"] = _mean_errors(rollouts)
            with _timed(row, "refit_seconds"):
                row |= self._refit_reward(rollouts, epoch)
            with _timed(row, "update_seconds"):
                row |= self.update_learners(epoch)
            if epoch == 1 and self.task.start:
                # Score the starting policy, so that a trained one is kept only if it is better.
                self.best_score, row["start_errors"] = self._score_policy(self.best, epoch)
            row |= self._evaluate(epoch)
        self.epochs_done = epoch
        self.metrics.log_value(METRICS, row, reduce="item")

    def _sample(self, epoch: int) -> list[Rollout]:
        """Return this epoch's episodes, and request later epochs' with the current weights."""
        upcoming = [*self.behaviours, self._with_reward(self.policy)]
        for due, weights in zip(
            range(epoch, self.task.settings.epochs + 1), upcoming, strict=False
        ):
            if due not in self._rounds:
                self._rounds[due] = self.sampler.start(weights, True, self.task.seed, due)
        self.behaviours = upcoming[1:]
        return self.sampler.collect(self._rounds.pop(epoch))

    def _refit_reward(self, rollouts: list[Rollout], epoch: int) -> dict[str, Any]:
        if self.task.revises:
            rollouts = [one for one in rollouts if one.examples is not None]
        if self.service is None or not rollouts:
            return {}
        process = Policy(self.policy, self.task.view).adapt(self.task.process)
        generated = [one.trajectory(process.steps, process.state_size) for one in rollouts]
        return {"reward_loss": self.service.refit(process.expert_states(), generated, epoch)}

    def update_learners(self, epoch: int) -> dict[str, Any]:
        """Run an epoch's SAC updates on the replay, relabelled by the current reward."""
        settings, seed = self.task.settings, self.task.seed
        relabel = self.task.step_rewards(self.reward)
        rng = np.random.default_rng([seed, epoch])
        self.on_learners(lambda learner: learner.reseed(seed, epoch))
        per_update = settings.batch_size * max(settings.learners, 1)
        at_once = max(1, BATCH_BYTES // (2 * per_update * self.replay.observations[0].nbytes))
        for done in range(0, settings.updates, at_once):
            rows = per_update * min(at_once, settings.updates - done)
            columns = SampleBatch(self.replay.sample(rows, relabel, rng))
            batch = MultiAgentBatch({DEFAULT_MODULE_ID: columns}, rows)
            self.learner_group.update(batch=batch, minibatch_size=settings.batch_size, num_epochs=1)
        self.policy, self.average = self.on_learners(FormationLearner.policies)[0]
        return self.on_learners(FormationLearner.report)[0]

    def _evaluate(self, epoch: int) -> dict[str, Any]:
        """Evaluate the averaged policy on new episodes, and keep it if it is the best so far."""
        settings = self.task.settings
        if not settings.judge_every:
            self.best, self.best_epoch = self.average, epoch
            return {}
        if (settings.epochs - epoch) % settings.judge_every:
            return {}
        score, errors = self._score_policy(self.average, epoch)
        if score < self.best_score:
            self.best, self.best_score, self.best_epoch = self.average, score, epoch
        return {"trial_errors": errors, "trial_score": score}

    def _score_policy(self, policy: Arrays, epoch: int) -> tuple[float, dict[str, float]]:
        """Return the `final_distance` of new episodes under `policy`, and their mean errors."""
        process = self.task.validation or self.task.process
        # On validation graphs, every policy is evaluated with the same seeds.
        seeds = (self.task.seed,) if self.task.validation else (self.task.seed, epoch)
        trials = self.sampler.collect(self.sampler.start(self._with_reward(policy), False, *seeds))
        ends = np.array([one.observations[-1, : process.state_size] for one in trials])
        return final_distance(process, ends), _mean_errors(trials)

    def critic(self) -> Arrays:
        """Return the weights of the critics."""
        return self.on_learners(lambda learner: arrays_of(learner.networks.critic))[0]

    def on_learners(self, function: Callable[[FormationLearner], Any]) -> list[Any]:
        """Call a function on every learner, and return the results.

        Raises:
            RayActorError: If a learner has died. RLlib does not restart it.
        """
        results = [result.get() for result in self.learner_group.foreach_learner(function)]
        for result in results:
            if isinstance(result, Exception):
                raise result
        if len(results) < max(self.task.settings.learners, 1):
            raise ray.exceptions.RayActorError(error_msg="A learner has died.")
        return results

    def snapshot(self) -> Arrays:
        """Return all the state that resuming needs. RLlib's own checkpoints omit much of it."""
        counters = {name: np.array(getattr(self, name)) for name in _COUNTERS}
        return join(
            learner=self.on_learners(FormationLearner.snapshot)[0],
            replay=self.replay.state(),
            service=self.service.state() if self.service else {},
            **{f"ahead{number}": weights for number, weights in enumerate(self.behaviours)},
            best=self.best,
            counters=counters,
        )

    def resume_from(self, snapshot: Arrays) -> None:
        """Restore the state that `snapshot()` returned. Call this before any training."""
        learned = part(snapshot, "learner")
        self.on_learners(lambda learner: learner.restore(learned))
        self.policy, self.average = self.on_learners(FormationLearner.policies)[0]
        self.replay.restore(part(snapshot, "replay"))
        if self.service and (service := part(snapshot, "service")):
            self.service.restore(service)
        stored = (part(snapshot, f"ahead{number}") for number in range(len(self.behaviours)))
        self.behaviours = [weights or self._with_reward(self.policy) for weights in stored]
        self.best = part(snapshot, "best")
        for name, value in part(snapshot, "counters").items():
            setattr(self, name, value.item())

    def cleanup(self) -> None:
        if self.service:
            self.service.close()
        super().cleanup()


_COUNTERS = ("epochs_done", "best_score", "best_epoch")


@contextmanager
def _timed(row: dict[str, Any], name: str) -> Iterator[None]:
    began = time.monotonic()
    yield
    row[name] = round(time.monotonic() - began, 3)


def _mean_errors(rollouts: list[Rollout]) -> dict[str, float]:
    names = rollouts[0].errors
    return {name: float(np.mean([one.errors[name] for one in rollouts])) for name in names}
