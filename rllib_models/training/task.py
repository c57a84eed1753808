"""What one training run is asked to do."""

from dataclasses import dataclass

from graphopt.common.arrays import Arrays
from graphopt.envs.process import Process
from graphopt.envs.view import View
from graphopt.rllib_models.settings import TrainingSettings


@dataclass(frozen=True)
class Task:
    process: Process
    settings: TrainingSettings
    seed: int
    view: View | None = None
    """The subgraph that follows the state in each observation, if there is one."""
    frozen_reward: Arrays | None = None
    """A reward network to use as it is, in place of inverse RL."""
    revises: bool = False
    """Whether the reward judges nodes, in a revision that ends each episode, and not states.

    A step of the build then earns the fixed `distance_reward`.
    """
    context: int = 0
    """How many numbers of `envs.context` follow the state in each observation."""
    start: Arrays | None = None
    """A pretrained `reward` to go on from, and any `policy` and `critic`."""
    validation: Process | None = None
    """Where policies are evaluated, if not in `process`."""

    @property
    def beyond_state(self) -> int:
        return self.context + (self.view.size if self.view else 0)
