"""The description of one training run."""

from dataclasses import dataclass

from graphopt.common.arrays import Arrays
from graphopt.envs.process import Process
from graphopt.envs.view import View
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
