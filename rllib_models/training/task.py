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
    paired: bool = False
    """Whether each number of the action is made to move the gap in that place of the state."""
