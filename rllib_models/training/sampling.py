"""Sample episodes on RLlib's env runners, with the same results whichever runner is used."""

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
from graphopt.common.errors import GraphOptError, ObjectiveError
from graphopt.common.threads import cores
from graphopt.common.torch_state import load_into, seeded
from graphopt.envs.gym_env import FormationEnv, Outcome
from graphopt.rllib_models.policy import Policy
from graphopt.rllib_models.replay import Rollout
from graphopt.rllib_models.training.task import Task

PATIENCE_SECONDS = 600
"""How long to wait when no runner is alive. It is enough for a new cluster node to start."""
LATE_SECONDS, LATE_FACTOR = 10, 3
"""A request is reassigned after both this long and this multiple of the last one's duration."""
POLL_SECONDS, PROBE_SECONDS = 0.01, 1
"""How often to look for finished requests, and for runners that Ray has restarted."""


class SharedEnv(FormationEnv):
    """An env that reads its task from the object store, so each node holds the arrays once."""

    def __init__(self, config: dict[str, Any]) -> None:
        self.task: Task = ray.get(config["task"])
        super().__init__(self.task.process, self.task.beyond_state)
        self.failure = ""

    def step(self, action: np.ndarray) -> Outcome:
        """End the episode if the objective fails. RLlib would log that, and restart the runner."""
        try:
            return super().step(action)
        except ObjectiveError as error:
            self.failure = str(error)
            return self._seen, 0.0, True, False, {}


class ThreadedEnvs(gym.vector.VectorWrapper):
    """Steps envs in threads. Gymnasium would step them serially, or copy the graph to processes."""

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
class SamplingRequest:
    """One runner's part of a round of episodes, with everything that determines them."""

    policy: Arrays
    reward: Arrays
    seeds: tuple[int, ...]
    episodes: int
    explore: bool


def run_request(request: SamplingRequest, runner: Any) -> list[Rollout] | str:
    """Sample the requested episodes inside an env runner, or return why the objective failed."""
    load_into(runner.module.networks.actor, request.policy)
    for number, wrapped in enumerate(runner.env.unwrapped.envs):
        env = wrapped.unwrapped
        env.np_random = np.random.default_rng([*request.seeds, number])
        task, env.reward = env.task, request.reward
        env.process = task.process if request.explore else task.validation or task.process
        if task.view:
            env.process = Policy(request.policy, task.view).adapt(env.process)
    with seeded(*request.seeds):
        episodes = runner.sample(num_episodes=request.episodes, explore=request.explore)
    runner.get_metrics()  # Until this is called, the runner keeps every episode.
    for wrapped in runner.env.unwrapped.envs:
        if wrapped.unwrapped.failure:
            return str(wrapped.unwrapped.failure)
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


def _checked(result: list[Rollout] | str) -> list[Rollout]:
    if isinstance(result, str):
        raise ObjectiveError(result)
    return result


@dataclass(eq=False)
class Assignment:
    """A sampling request, when it was last assigned, and its result."""

    request: SamplingRequest
    assigned_at: float = -math.inf
    rollouts: list[Rollout] = field(default_factory=list)


class Sampler:
    """Assigns each request to the next free runner, so several rounds can run at once.

    A request whose runner dies or stalls goes to another runner. RLlib's own sampling would drop
    those episodes, and the run would no longer be reproducible from its seed.
    """

    def __init__(self, group: EnvRunnerGroup, shares: int, episodes_each: int) -> None:
        self.group, self.shares, self.episodes_each = group, shares, episodes_each
        self.is_local = not group.num_remote_env_runners()
        self._open: list[Assignment] = []
        self._busy: dict[int, tuple[Assignment, float]] = {}
        """Each busy runner's assignment, and when it began."""
        self._usual_seconds = math.inf
        if self.is_local and episodes_each > 1:
            group.local_env_runner.env = ThreadedEnvs(group.local_env_runner.env)

    def start(self, weights: Arrays, explore: bool, *seeds: int) -> list[Assignment]:
        """Request a round of episodes. Remote runners sample it in the background.

        Args:
            weights: The weights of the `policy`, and of the `reward` if it guides a revision.
            explore: Whether to sample actions, as for training, or take the policy's mean.
            seeds: The integers that seed all of the round's randomness.

        Returns:
            The round, for `collect`.
        """
        networks = part(weights, "policy"), part(weights, "reward")
        assignments = [
            Assignment(
                SamplingRequest(*networks, (*seeds, explore, number), self.episodes_each, explore)
            )
            for number in range(self.shares)
        ]
        if not self.is_local:
            self._open += assignments
            self._receive(0)
            self._assign()
        return assignments

    def collect(self, assignments: list[Assignment]) -> list[Rollout]:
        """Wait for a round, and return its episodes in an order that does not depend on timing.

        Raises:
            GraphOptError: If no runner is working, and none has delivered for `PATIENCE_SECONDS`.
        """
        if self.is_local:
            runner = self.group.local_env_runner
            results = (_checked(run_request(one.request, runner)) for one in assignments)
            return [rollout for rollouts in results for rollout in rollouts]
        last_result = probed = time.monotonic()
        while not all(assignment.rollouts for assignment in assignments):
            if self._receive(POLL_SECONDS):
                last_result = time.monotonic()
            if time.monotonic() > probed + PROBE_SECONDS:
                self.group.probe_unhealthy_env_runners()
                probed = time.monotonic()
            if not self._busy:
                if time.monotonic() > last_result + PATIENCE_SECONDS:
                    raise GraphOptError(
                        "The env runners keep failing. Look for the cause in the run's ray.log, "
                        "then continue with --resume."
                    )
                if not self.group.healthy_env_runner_ids():
                    time.sleep(POLL_SECONDS)
            self._assign()
        return [rollout for assignment in assignments for rollout in assignment.rollouts]

    def _assign(self) -> None:
        """Give the free runners the requests that are unassigned or late."""
        now = time.monotonic()
        late = now - max(LATE_SECONDS, LATE_FACTOR * self._usual_seconds)
        due = [assignment for assignment in self._open if assignment.assigned_at <= late]
        # Evaluations go first, because the driver is waiting for them.
        due.sort(key=lambda assignment: assignment.request.explore)
        free = [one for one in self.group.healthy_env_runner_ids() if one not in self._busy]
        for runner, assignment in zip(free, due, strict=False):
            work = partial(run_request, assignment.request)
            self.group.foreach_env_runner_async(work, remote_worker_ids=[runner])
            self._busy[runner], assignment.assigned_at = (assignment, now), now

    def _receive(self, seconds: float) -> bool:
        """Collect results, and release dead runners' requests. Return whether any finished."""
        finished = self.group.fetch_ready_async_reqs(timeout_seconds=seconds)
        for runner, result in finished:
            rollouts, (assignment, began) = _checked(result), self._busy.pop(runner)
            if not assignment.rollouts:
                self._open.remove(assignment)
                assignment.rollouts, self._usual_seconds = rollouts, time.monotonic() - began
        for runner in self._busy.keys() - self.group.healthy_env_runner_ids():
            assignment, _ = self._busy.pop(runner)
            assignment.assigned_at = -math.inf
        return bool(finished)
