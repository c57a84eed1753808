"""Episodes from RLlib's env runners, the same whichever runner happens to make them."""

import math
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np
import ray
from ray.rllib.core.columns import Columns
from ray.rllib.env.env_runner_group import EnvRunnerGroup

from graphopt.common.arrays import Arrays, part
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
POLL_SECONDS, PROBE_SECONDS = 0.01, 1
"""How often to look for finished orders, and for runners that Ray has restarted."""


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
    reward: Arrays
    entropy: tuple[int, ...]
    episodes: int
    explore: bool


def fill(order: Order, runner: Any) -> list[Rollout]:
    """Run in an env runner."""
    load_into(runner.module.networks.actor, order.policy)
    for number, wrapped in enumerate(runner.env.unwrapped.envs):
        env = wrapped.unwrapped
        env.np_random = np.random.default_rng([*order.entropy, number])
        task, env.reward = env.task, order.reward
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
            episode.get_infos(-1).get("examples"),
        )
        for episode in episodes
    ]


@dataclass(eq=False)
class Share:
    """An order and its progress."""

    order: Order
    given_at: float = -math.inf
    rollouts: list[Rollout] = field(default_factory=list)


class Sampler:
    """Hands each order to the next free runner, so several rounds can be under way.

    An order whose runner dies, or falls silent, goes to another. RLlib's own sampling would drop
    those episodes, and the run would no longer follow from its seed.
    """

    def __init__(self, group: EnvRunnerGroup, shares: int, episodes_each: int) -> None:
        self.group, self.shares, self.episodes_each = group, shares, episodes_each
        self.is_local = not group.num_remote_env_runners()
        self._open: list[Share] = []
        self._busy: dict[int, tuple[Share, float]] = {}
        """What each runner that is at work was given, and when."""
        self._usual_seconds = math.inf
        if self.is_local and episodes_each > 1:
            group.local_env_runner.env = InThreads(group.local_env_runner.env)

    def start(self, weights: Arrays, explore: bool, *entropy: int) -> list[Share]:
        """Order a round of episodes. Remote runners work on it while the caller goes on.

        Args:
            weights: Those of the `policy`, and of the `reward` if that revises the graphs.
            explore: Whether actions are drawn, as for training, or are the policy's mean.
            entropy: The numbers from which all of the round's randomness follows.

        Returns:
            The round, for `collect`.
        """
        networks = part(weights, "policy"), part(weights, "reward")
        shares = [
            Share(Order(*networks, (*entropy, explore, number), self.episodes_each, explore))
            for number in range(self.shares)
        ]
        if not self.is_local:
            self._open += shares
            self._receive(0)
            self._hand_out()
        return shares

    def collect(self, shares: list[Share]) -> list[Rollout]:
        """Wait for a round, and return its episodes in an order that no timing affects.

        Raises:
            GraphOptError: If no runner is working, and none has delivered for `PATIENCE_SECONDS`.
        """
        if self.is_local:
            runner = self.group.local_env_runner
            return [rollout for share in shares for rollout in fill(share.order, runner)]
        heard = probed = time.monotonic()
        while not all(share.rollouts for share in shares):
            if self._receive(POLL_SECONDS):
                heard = time.monotonic()
            if time.monotonic() > probed + PROBE_SECONDS:
                self.group.probe_unhealthy_env_runners()
                probed = time.monotonic()
            if not self._busy:
                if time.monotonic() > heard + PATIENCE_SECONDS:
                    raise GraphOptError("The env runners keep failing. See ray.log, then --resume.")
                if not self.group.healthy_env_runner_ids():
                    time.sleep(POLL_SECONDS)
            self._hand_out()
        return [rollout for share in shares for rollout in share.rollouts]

    def _hand_out(self) -> None:
        """Give the free runners the orders that no runner has, or that are late."""
        now = time.monotonic()
        late = now - max(LATE_SECONDS, LATE_FACTOR * self._usual_seconds)
        due = [share for share in self._open if share.given_at <= late]
        # The driver waits for an evaluation, and not for what is sampled ahead.
        due.sort(key=lambda share: share.order.explore)
        free = [one for one in self.group.healthy_env_runner_ids() if one not in self._busy]
        for runner, share in zip(free, due, strict=False):
            work = partial(fill, share.order)
            self.group.foreach_env_runner_async(work, remote_worker_ids=[runner])
            self._busy[runner], share.given_at = (share, now), now

    def _receive(self, seconds: float) -> bool:
        """Take in finished orders, and take back those of dead runners. Say if any finished."""
        finished = self.group.fetch_ready_async_reqs(timeout_seconds=seconds)
        for runner, rollouts in finished:
            share, began = self._busy.pop(runner)
            if not share.rollouts:
                self._open.remove(share)
                share.rollouts, self._usual_seconds = rollouts, time.monotonic() - began
        for runner in self._busy.keys() - self.group.healthy_env_runner_ids():
            share, _ = self._busy.pop(runner)
            share.given_at = -math.inf
        return bool(finished)
