"""Episodes from RLlib's env runners, the same whichever runner happens to make them."""

import time
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from queue import SimpleQueue
from threading import Thread
from typing import Any

import gymnasium as gym
import numpy as np
import ray
from ray.rllib.core.columns import Columns

from graphopt.common.arrays import Arrays
from graphopt.common.errors import GraphOptError
from graphopt.common.threads import cores
from graphopt.common.torch_state import load_into, seeded
from graphopt.envs.gym_env import FormationEnv
from graphopt.rllib_models.policy import Policy
from graphopt.rllib_models.replay import Rollout
from graphopt.rllib_models.training.task import Task

PATIENCE_SECONDS = 600
"""How long to wait when no runner is alive, which covers the start of a new cluster node."""
LATE_SECONDS, LATE_FACTOR = 10, 3
"""An order is given out again after this long, and this many times as long as the last took."""


class SharedEnv(FormationEnv):
    """Reads its task from the object store, where a node holds the arrays once."""

    def __init__(self, config: dict[str, Any]) -> None:
        self.task: Task = ray.get(config["task"])
        super().__init__(self.task.process, self.task.beyond_state)


class InThreads(gym.vector.VectorWrapper):
    """Gymnasium would step the envs in turn, or in processes that each copy the graph."""

    def __init__(self, env: Any) -> None:
        super().__init__(env)
        self.envs = [wrapped.unwrapped for wrapped in env.unwrapped.envs]
        self.pool = ThreadPoolExecutor(cores())

    def step(self, actions: Any) -> Any:
        list(self.pool.map(FormationEnv.step_ahead, self.envs, actions))
        return self.env.step(actions)

    def close(self, **options: Any) -> None:
        self.pool.shutdown()
        super().close(**options)


@dataclass(frozen=True)
class Order:
    """One runner's share of a round of episodes. It carries all that decides them."""

    policy: Arrays
    entropy: tuple[int, ...]
    episodes: int
    explore: bool


def fill(order: Order, runner: Any) -> list[Rollout]:
    """Run in an env runner."""
    load_into(runner.module.networks.actor, order.policy)
    for number, wrapped in enumerate(runner.env.unwrapped.envs):
        env = wrapped.unwrapped
        env.np_random = np.random.default_rng([*order.entropy, number])
        task = env.task
        env.process = task.process if order.explore else task.validation or task.process
        if task.view:
            env.process = Policy(order.policy, task.view).adapt(env.process)
    with seeded(*order.entropy):
        episodes = runner.sample(num_episodes=order.episodes, explore=order.explore)
    runner.get_metrics()  # Until this is called, the runner keeps every episode.
    return [
        Rollout(
            np.asarray(episode.get_observations()),
            np.asarray(episode.get_actions()),
            np.asarray(episode.get_extra_model_outputs(Columns.ACTION_LOGP), np.float32),
            episode.get_infos(-1)["errors"],
        )
        for episode in episodes
    ]


@dataclass(frozen=True)
class Round:
    """Episodes that have been ordered."""

    shares: list[Future[list[Rollout]]]

    def result(self) -> list[Rollout]:
        return [rollout for share in self.shares for rollout in share.result()]


@dataclass(eq=False)
class _Job:
    order: Order
    done: Future[list[Rollout]]
    given_at: float = -np.inf


class Sampler:
    """Hands each order to the next free runner, so several rounds can be under way.

    An order whose runner dies, or falls silent, goes to another.
    """

    def __init__(self, group: Any, shares: int, episodes_each: int) -> None:
        self.shares, self.episodes_each = shares, episodes_each
        self.local, self.remote = group.local_env_runner, group._worker_manager.actors().values()
        self._inbox: SimpleQueue[_Job] = SimpleQueue()
        self._closed = False
        self._dispatcher = Thread(target=self._serve, daemon=True)
        if self.remote:
            self._dispatcher.start()
        elif episodes_each > 1:
            self.local.env = InThreads(self.local.env)

    def start(self, policy: Arrays, explore: bool, *entropy: int) -> Round:
        """Begin a round. Remote runners work on it while the caller goes on."""
        orders = (
            Order(policy, (*entropy, explore, share), self.episodes_each, explore)
            for share in range(self.shares)
        )
        jobs = [_Job(order, Future()) for order in orders]
        for job in jobs:
            if self.remote:
                self._inbox.put(job)
            else:
                job.done.set_result(fill(job.order, self.local))
        return Round([job.done for job in jobs])

    def close(self) -> None:
        self._closed = True
        if self._dispatcher.is_alive():
            self._dispatcher.join()

    def _serve(self) -> None:
        """After a failure, that is the answer to every order."""
        jobs: list[_Job] = []
        try:
            self._dispatch(jobs)
        except Exception as error:
            while not self._closed:
                for job in self._open(jobs):
                    job.done.set_exception(error)
                time.sleep(0.1)

    def _open(self, jobs: list[_Job]) -> list[_Job]:
        jobs += [self._inbox.get() for _ in range(self._inbox.qsize())]
        jobs[:] = [job for job in jobs if not job.done.done()]
        return jobs

    def _dispatch(self, jobs: list[_Job]) -> None:
        idle, ailing = list(self.remote), list[Any]()
        calls: dict[Any, tuple[Any, _Job | None, float]] = {}
        usual, heard, pinged = np.inf, time.monotonic(), 0.0
        while not self._closed:
            now = time.monotonic()
            late = now - max(LATE_SECONDS, LATE_FACTOR * usual)
            due = [job for job in self._open(jobs) if job.given_at <= late]
            # The driver waits for an evaluation, and not for what is sampled ahead.
            for job in sorted(due, key=lambda job: job.order.explore)[: len(idle)]:
                runner, job.given_at = idle.pop(0), now
                calls[runner.apply.remote(partial(fill, job.order))] = runner, job, now
            if now > pinged + 1:  # Ray restarts a dead runner. It is back once it answers.
                calls |= {runner.ping.remote(): (runner, None, now) for runner in ailing}
                ailing, pinged = [], now
            is_working = any(job for _, job, _ in calls.values())
            if not jobs:
                heard = now
            elif now > heard + PATIENCE_SECONDS and not is_working:
                raise GraphOptError("The env runners keep failing. See ray.log, then --resume.")
            for call in _finished(list(calls), 0.02 if idle else 0.5):
                runner, asked, began = calls.pop(call)
                try:
                    rollouts = ray.get(call)
                except ray.exceptions.RayError:
                    ailing.append(runner)
                    if asked:
                        asked.given_at = -np.inf
                    continue
                idle.append(runner)
                if asked and not asked.done.done():
                    asked.done.set_result(rollouts)
                    heard = time.monotonic()
                    usual = heard - began


def _finished(calls: list[Any], seconds: float) -> list[Any]:
    """Those of the calls that have ended. It waits that long for the first."""
    if not calls:
        time.sleep(0.005)
    elif ray.wait(calls, timeout=seconds)[0]:
        return ray.wait(calls, num_returns=len(calls), timeout=0)[0]
    return []
