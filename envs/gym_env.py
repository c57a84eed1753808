"""A formation process as a Gymnasium env."""

from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np

from graphopt.common.arrays import Arrays
from graphopt.envs.process import Episode, Process, Revisable
from graphopt.envs.revision.objective import UserObjective

OBSERVATION_BOUND = 1e6
StepRewards = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""Maps the observations before and after some steps to their rewards."""
Outcome = tuple[np.ndarray, float, bool, bool, dict[str, Any]]


class FormationEnv(gym.Env):
    """Wraps a `Process`.

    The last step revises the graph under the weights in `reward`, if the process revises. That
    step's info holds the graph's `errors`, and any `examples` for inverse RL.

    Args:
        process: The formation process.
        beyond_state: How many numbers of context or subgraph follow the state in an observation.
        rewards: The reward of a step. Without it that is 0, as SAC adds the reward during replay.
        objective: A score of the revised graph, which is added to the last step's reward.
    """

    def __init__(
        self,
        process: Process,
        beyond_state: int = 0,
        rewards: StepRewards | None = None,
        objective: UserObjective | None = None,
    ) -> None:
        self.process, self.rewards, self.objective = process, rewards, objective
        self.reward: Arrays | None = None
        size = process.state_size + beyond_state
        self.observation_space = gym.spaces.Box(-OBSERVATION_BOUND, OBSERVATION_BOUND, (size,))
        self.action_space = gym.spaces.Box(-1.0, 1.0, (process.action_size,))
        self._episode: Episode | None = None
        self._steps = 0
        self._ahead: Outcome | None = None

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """Start an episode, and return its first observation."""
        super().reset(seed=seed)
        self._episode, self._steps = self.process.episode(self.np_random), 0
        self._seen = self._episode.observe()
        return self._seen.copy(), {}

    def step_ahead(self, action: np.ndarray) -> None:
        """Compute the next `step` now, perhaps in another thread. Between episodes, do nothing."""
        self._ahead = None if self._episode is None else self.step(action)

    def step(self, action: np.ndarray) -> Outcome:
        """Apply an action, or return the outcome that `step_ahead` computed."""
        if self._ahead:
            outcome, self._ahead = self._ahead, None
            return outcome
        if self._episode is None:
            raise gym.error.ResetNeeded("Call reset before step, and again after an episode ends.")
        episode = self._episode
        self._steps += 1
        ended = bool(episode.advance(np.clip(action, -1, 1))) or self._steps == self.process.steps
        info: dict[str, Any] = {}
        if ended:
            self._episode = None
            examples = episode.examples(self.reward) if isinstance(episode, Revisable) else None
            if examples is not None:  # A vector env would turn None into an array of NaN.
                info["examples"] = examples
            info["errors"] = episode.errors()
            if self.objective and (chain := getattr(episode, "revised", None)):
                info["objective"] = self.objective(len(chain.nodes.degree), chain.edges)
        before, self._seen = self._seen, episode.observe()
        reward = self.rewards(before[None], self._seen[None]).item() if self.rewards else 0.0
        return self._seen.copy(), reward + info.get("objective", 0.0), ended, False, info
