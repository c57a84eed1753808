"""Settings of behaviour cloning and of SAC."""

from typing import Any

from pydantic import Field, model_validator

from graphopt.common.settings import DeviceSettings, Settings
from graphopt.irl_service.settings import RewardSettings


class CloningSettings(Settings):
    use_features: bool = Field(True, description="Let node features guide the choice of nodes.")
    use_attributes: bool = Field(True, description="Keep the mixing by labels and node columns.")
    encoder_updates: int = Field(
        96, ge=0, description="Gradient steps on the GNN. 0 leaves it out."
    )


class SacSettings(DeviceSettings):
    epochs: int = Field(20, ge=0, description="Rounds of SAC and inverse RL. 0 starts no Ray.")
    episodes: int = Field(8, ge=1, le=65_536, description="Episodes sampled in an epoch.")
    updates: int = Field(100, ge=1, description="SAC updates in an epoch.")
    batch_size: int = Field(128, ge=2, le=65_536, description="Transitions in an update.")
    width: int = Field(64, ge=1, le=4096, description="Hidden units of the policy and critics.")
    discount: float = Field(0.9, ge=0, lt=1, description="SAC's discount.")
    policy_rate: float = Field(6e-4, gt=0, description="Learning rate of the policy.")
    critic_rate: float = Field(2e-3, gt=0, description="Learning rate of the critics.")
    initial_alpha: float = Field(0.003, gt=0, description="Starting weight of the entropy.")
    target_entropy: float = Field(-0.3, description="For each number in the action.")
    target_rate: float = Field(0.03, gt=0, le=1, description="How fast the target critics follow.")
    average_rate: float = Field(0.005, gt=0, le=1, description="How fast the kept policy follows.")
    action_penalty: float = Field(0.005, ge=0, description="L2 penalty on the action.")
    replay_size: int = Field(100_000, ge=2048, description="Transitions that the replay keeps.")
    judge_every: int = Field(
        4,
        ge=0,
        description="Epochs between evaluations of the policy; the best is kept. 0: the last.",
    )
    runners: int = Field(0, ge=0, description="Remote env runners. With 0, this process samples.")
    learners: int = Field(0, ge=0, description="Remote learners. With 0, this process learns.")
    gpus: float = Field(0, ge=0, description="GPUs for each learner. With `device=cuda`: 1.")

    @property
    def gpu_index(self) -> int:
        """Which GPU a learner in this process uses. Ray chooses for a remote one."""
        return int(self.device.partition(":")[2] or 0)

    @model_validator(mode="before")
    @classmethod
    def _learners_follow_device(cls, values: dict[str, Any]) -> dict[str, Any]:
        device = str(values.get("device"))
        if device == "cpu" and values.get("gpus"):
            raise ValueError("device=cpu uses no GPU. Leave out either that or --gpus")
        return {"gpus": 1} | values if device.startswith("cuda") else values


class TrainingSettings(SacSettings, RewardSettings):
    """All that the training loop reads."""
