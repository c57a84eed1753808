"""Settings of inverse RL."""

from typing import Literal

from pydantic import Field

from graphopt.common.settings import Settings


class RewardSettings(Settings):
    reward: Literal["learned", "distance"] = Field(
        "learned", description="`distance` leaves out inverse RL, and keeps a fixed distance."
    )
    reward_form: Literal["gain", "state"] = Field(
        "gain", description="A step earns R(next) - R(now), or R(next) as in the paper."
    )
    reward_width: int = Field(64, ge=1, le=4096, description="Hidden units of a reward of states.")
    reward_rate: float = Field(2e-3, gt=0, description="Learning rate of the reward.")
    reward_updates: int = Field(20, ge=1, description="Gradient steps in each refit.")
    expert_batch: int = Field(8, ge=1, description="Expert trajectories in a step on states.")
    generated_batch: int = Field(16, ge=2, description="Generated trajectories in a gradient step.")
    importance_weights: bool = Field(False, description="Weigh generated trajectories by 1 / q.")
    gradient_penalty: float = Field(0.5, ge=0, description="Keeps a reward of states flat.")
    reward_l1: float = Field(0.0, ge=0, description="L1 penalty on a reward of states.")
    store_size: int = Field(512, ge=2, description="Generated trajectories that the stores keep.")
