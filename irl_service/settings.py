"""Settings of inverse RL."""

from typing import Literal

from pydantic import Field

from graphopt.common.settings import Settings


class RewardSettings(Settings):
    """Settings of the reward and its training."""

    reward: Literal["learned", "distance"] = Field(
        "learned", description="`learned` by inverse RL, or a fixed `distance` to the expert."
    )
    reward_form: Literal["gain", "state"] = Field(
        "gain",
        description="Step reward: `gain` is R(next) - R(now); `state` is the paper's R(next).",
    )
    reward_width: int = Field(64, ge=1, le=4096, description="Hidden units of the state reward.")
    reward_rate: float = Field(2e-3, gt=0, description="Learning rate of the reward.")
    reward_updates: int = Field(20, ge=1, description="Reward gradient steps per epoch.")
    expert_batch: int = Field(8, ge=1, description="Expert trajectories per state-reward step.")
    generated_batch: int = Field(16, ge=2, description="Generated trajectories per reward step.")
    importance_weights: bool = Field(
        False, description="Weight generated trajectories by their inverse probability."
    )
    gradient_penalty: float = Field(0.5, ge=0, description="Gradient penalty on the state reward.")
    reward_l1: float = Field(0.0, ge=0, description="L1 penalty on the state reward's weights.")
    store_size: int = Field(512, ge=2, description="Generated trajectories kept for inverse RL.")
