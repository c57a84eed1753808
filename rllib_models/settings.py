"""Settings of behaviour cloning and of SAC."""

from typing import Any

from pydantic import Field, model_validator

from graphopt.common.settings import DeviceSettings, Settings
from graphopt.irl_service.settings import RewardSettings


class CloningSettings(Settings):
    """Settings of behaviour cloning."""

    use_features: bool = Field(True, description="Use node features when choosing partners.")
    use_attributes: bool = Field(
        True, description="Reproduce the mixing by node attributes, and use them to predict links."
    )
    encoder_updates: int = Field(
        96, ge=0, description="Training steps of the GNN encoder. With 0, no encoder is used."
    )


class SacSettings(DeviceSettings):
    """Settings of SAC, and of the processes that run it."""

    epochs: int = Field(20, ge=0, description="Epochs of SAC and inverse RL. 0 needs no Ray.")
    episodes: int = Field(8, ge=1, le=65_536, description="Episodes sampled per epoch.")
    updates: int = Field(100, ge=1, description="SAC updates per epoch.")
    batch_size: int = Field(128, ge=2, le=65_536, description="Transitions per SAC update.")
    width: int = Field(64, ge=1, le=4096, description="Hidden units of the policy and critics.")
    discount: float = Field(0.9, ge=0, lt=1, description="Discount factor of SAC.")
    policy_rate: float = Field(6e-4, gt=0, description="Learning rate of the policy.")
    critic_rate: float = Field(2e-3, gt=0, description="Learning rate of the critics.")
    initial_alpha: float = Field(0.003, gt=0, description="Initial weight of SAC's entropy bonus.")
    target_entropy: float = Field(-0.3, description="SAC's target entropy per action dimension.")
    target_rate: float = Field(0.03, gt=0, le=1, description="Update rate of the target critics.")
    average_rate: float = Field(
        0.005, gt=0, le=1, description="Update rate of the averaged policy."
    )
    action_penalty: float = Field(0.005, ge=0, description="L2 penalty on the action.")
    replay_size: int = Field(100_000, ge=2048, description="Capacity of the replay buffer.")
    judge_every: int = Field(
        4,
        ge=0,
        description="Epochs between policy evaluations. The best policy is kept, or the last if 0.",
    )
    runners: int = Field(0, ge=0, description="Remote env runners. With 0, the driver samples.")
    learners: int = Field(0, ge=0, description="Remote learners. With 0, the driver trains.")
    gpus: float = Field(0, ge=0, description="GPUs per learner. `device=cuda` implies 1.")

    @property
    def gpu_index(self) -> int:
        """The GPU of a learner in this process. Ray chooses the GPU of a remote learner."""
        return int(self.device.partition(":")[2] or 0)

    @model_validator(mode="before")
    @classmethod
    def _learners_follow_device(cls, values: dict[str, Any]) -> dict[str, Any]:
        device = str(values.get("device"))
        if device == "cpu" and values.get("gpus"):
            raise ValueError("device=cpu uses no GPU. Remove either device=cpu or --gpus")
        return {"gpus": 1} | values if device.startswith("cuda") else values


class TrainingSettings(SacSettings, RewardSettings):
    """All the settings that the training loop reads."""
