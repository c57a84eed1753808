"""The description of one training run."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from graphopt.common.arrays import Arrays
from graphopt.envs.gym_env import StepRewards
from graphopt.envs.process import Process
from graphopt.envs.view import View
from graphopt.irl_service.reward import RewardNetwork, distance_reward
from graphopt.rllib_models.settings import TrainingSettings


@dataclass(frozen=True)
class Task:
    """The process to train on, with the settings, the seed and any pretrained weights."""

    process: Process
    settings: TrainingSettings
    seed: int
    view: View | None = None
    """The subgraph that follows the state in each observation, if there is one."""
    frozen_reward: Arrays | None = None
    """The weights of a reward network to use unchanged, instead of running inverse RL."""
    revises: bool = False
    """Whether the reward scores nodes in a revision at the end of each episode, not states.

    SAC's steps then receive the fixed `distance_reward`.
    """
    context: int = 0
    """The number of `envs.context` values that follow the state in each observation."""
    start: Arrays | None = None
    """Pretrained weights to start from: a `reward`, and optionally a `policy` and a `critic`."""
    validation: Process | None = None
    """The process on which policies are evaluated, if it is not `process`."""

    @property
    def beyond_state(self) -> int:
        """The number of values that follow the state in each observation."""
        return self.context + (self.view.size if self.view else 0)

    def step_rewards(self, reward: Arrays | None) -> StepRewards:
        """Return the reward of steps under these weights. It is picklable."""
        is_fixed = self.revises or reward is None
        score = distance_reward if is_fixed else RewardNetwork.from_arrays(reward or {}).score
        size, is_of_state = self.process.state_size, self.settings.reward_form == "state"
        return partial(_step_rewards, score, size, is_of_state)


def _step_rewards(
    score: Callable[[np.ndarray], np.ndarray],
    size: int,
    is_of_state: bool,
    before: np.ndarray,
    after: np.ndarray,
) -> np.ndarray:
    reached = score(after[:, :size])
    return reached if is_of_state else reached - score(before[:, :size])
