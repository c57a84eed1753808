"""Episodes from RLlib's env runners, the same whichever runner happens to make them."""

import time
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import ray
from ray.rllib.core.columns import Columns

from graphopt.common.arrays import Arrays
from graphopt.common.errors import GraphOptError
from graphopt.common.torch_state import (
    load_into,
    seeded,
)
from graphopt.envs.gym_env import FormationEnv
from graphopt.rllib_models.policy import Policy
from graphopt.rllib_models.replay import Rollout

PATIENCE_SECONDS = 600
"""How long to wait when no runner is alive, which covers the start of a new cluster node."""


class SharedEnv(FormationEnv):
    """Reads its process from the object store, where a node holds the arrays once."""

    def __init__(self, config: dict[str, Any]) -> None:
        self.view = config["view"]
        super().__init__(ray.get(config["process"]), self.view.size if self.view else 0)


@dataclass(frozen=True)
class Order:
    """One runner's share of a round of episodes. It carries all that decides them."""

    policy: Arrays
    entropy: tuple[int, ...]
    episodes: int
    explore: bool


def fill(order: Order, runner: Any) -> tuple[tuple[int, ...], list[Rollout]]:
    """Run in an env runner."""
    load_into(runner.module.networks.actor, order.policy)
    for number, wrapped in enumerate(runner.env.unwrapped.envs):
        env = wrapped.unwrapped
        env.np_random = np.random.default_rng([*order.entropy, number])
        if env.view:
            env.process = Policy(order.policy, env.view).adapt(env.process)
    with seeded(*order.entropy):
        episodes = runner.sample(num_episodes=order.episodes, explore=order.explore)
    runner.get_metrics()  # Until this is called, the runner keeps every episode.
    return order.entropy, [
        Rollout(
            np.asarray(episode.get_observations()),
            np.asarray(episode.get_actions()),
            np.asarray(episode.get_extra_model_outputs(Columns.ACTION_LOGP), np.float32),
            episode.get_infos(-1)["errors"],
        )
        for episode in episodes
    ]


class Sampler:
    """Shares rounds of episodes among the runners. A dead runner's share goes to another."""

    def __init__(self, group: Any, runners: int, episodes_each: int) -> None:
        self.group, self.runners, self.episodes_each = group, runners, episodes_each
        self._background = ThreadPoolExecutor(1)
        self._closed = False

    def start(self, policy: Arrays, explore: bool, *entropy: int) -> Future[list[Rollout]]:
        """Begin a round. Remote runners work on it while the caller goes on."""
        orders = [
            Order(policy, (*entropy, explore, share), self.episodes_each, explore)
            for share in range(max(self.runners, 1))
        ]
        if self.runners:
            return self._background.submit(self._collect, orders)
        done: Future[list[Rollout]] = Future()
        done.set_result(fill(orders[0], self.group.local_env_runner)[1])
        return done

    def close(self) -> None:
        self._closed = True
        self._background.shutdown(wait=False, cancel_futures=True)

    def join(self) -> None:
        """Once the runners are stopped, wait out a last round, so that it calls Ray no more."""
        self._background.shutdown()

    def _collect(self, orders: list[Order]) -> list[Rollout]:
        filled: dict[tuple[int, ...], list[Rollout]] = {}
        deadline = time.monotonic() + PATIENCE_SECONDS
        while waiting := [order for order in orders if order.entropy not in filled]:
            if self._closed or time.monotonic() > deadline:
                raise GraphOptError("The env runners keep failing. See ray.log, then --resume.")
            self.group.probe_unhealthy_env_runners()
            healthy = self.group.healthy_worker_ids()[: len(waiting)]
            results = healthy and self.group.foreach_env_runner(
                [partial(fill, order) for order in waiting[: len(healthy)]],
                local_env_runner=False,
                remote_worker_ids=healthy,
            )
            if results:
                filled |= dict(results)
                deadline = time.monotonic() + PATIENCE_SECONDS
            else:
                time.sleep(1)
        return [rollout for order in orders for rollout in filled[order.entropy]]
