"""The settings of `fit`, and its presets."""

from typing import Any, Literal

from pydantic import Field

from envs.settings import FormationSettings
from rllib_models.settings import LikelihoodSettings, TrainingSettings


class FitSettings(FormationSettings, LikelihoodSettings, TrainingSettings):
    process: Literal["taste", "single_edge"] = Field(
        "taste", description="`single_edge` is the paper's process: one edge for each action."
    )
    max_steps: int = Field(1000, ge=2, description="`single_edge`: the longest episode.")
    repeats: int = Field(100, ge=1, description="`single_edge`: repeats that end an episode.")


# Table 9 of Trivedi, Yang and Zha (2020), with none of our stabilisers.
PAPER = {
    "process": "single_edge",
    "epochs": 10_000,
    "episodes": 10,
    "updates": 500,
    "width": 256,
    "discount": 0.99,
    "policy_rate": 1e-4,
    "critic_rate": 1e-3,
    "initial_alpha": 1.0,
    "target_entropy": -1.0,
    "target_rate": 0.001,
    "average_rate": 1.0,
    "action_penalty": 0.0,
    "judge_every": 0,
    "aiming_rounds": 0,
    "reward_form": "state",
    "reward_width": 256,
    "reward_rate": 0.01,
    "reward_updates": 30,
    "expert_batch": 5,
    "generated_batch": 10,
    "importance_weights": True,
    "gradient_penalty": 0.0,
    "reward_l1": 0.1,
}
PRESETS: dict[str, dict[str, Any]] = {"default": {}, "quick": {"epochs": 0}, "paper": PAPER}
