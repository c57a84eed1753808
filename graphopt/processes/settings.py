"""All settings of a fit, gathered from the packages that read them."""

from typing import ClassVar, Literal, TypeVar

from pydantic import Field, ValidationInfo, field_validator

from graphopt.envs.degrees.settings import DegreeSettings
from graphopt.envs.triples.behaviour_cloning import TripleSettings
from graphopt.link_models.triples.settings import EmbeddingSettings, RankerSettings
from graphopt.rllib_models.settings import CloningSettings, TrainingSettings


class FitSettings(DegreeSettings, CloningSettings, TrainingSettings):
    """The settings for fitting a plain graph, as opposed to a knowledge graph."""

    process: Literal["degrees", "growth", "private", "single_edge"] = Field(
        "degrees",
        description="The formation process. The preset, `--given` and `--epsilon` choose it.",
    )
    cloning_updates: int | None = Field(
        None,
        ge=6,
        description="With `--given nothing`, the gradient updates of behaviour cloning. If unset, "
        "3,000 to 15,000, by the size of the graph.",
    )
    max_steps: int = Field(
        1000, ge=2, description="In the presets `paper` and `published`, an episode's most steps."
    )
    repeats: int = Field(
        100,
        ge=1,
        description="In the preset `published`, an episode ends once each of its edges has been "
        "chosen again this many times.",
    )
    draw_ends: bool = Field(
        False,
        description="Draw each end of an edge by a softmax, instead of taking the node that best "
        "matches the action. The preset `paper` sets this.",
    )
    freeze_encoder: bool = Field(
        False,
        description="Train the GNN before SAC and then freeze it, instead of letting SAC train it. "
        "It needs `draw_ends`. The preset `paper` sets this.",
    )

    @field_validator("freeze_encoder")
    @classmethod
    def _can_start(cls, is_frozen: bool, others: ValidationInfo) -> bool:
        if is_frozen and not others.data.get("draw_ends"):
            raise ValueError("it needs draw_ends, since a frozen GNN cannot tell bare nodes apart")
        return is_frozen


class KnowledgeSettings(EmbeddingSettings, RankerSettings, TripleSettings, TrainingSettings):
    """The settings for fitting a knowledge graph."""

    process: ClassVar[str] = "triples"
    valid_share: float = Field(
        0.07,
        ge=0,
        le=0.5,
        description="If there is no valid.tsv, the share of the triples that is held out for "
        "validation, up to 20,000 triples.",
    )


ProcessSettings = FitSettings | KnowledgeSettings
S = TypeVar("S", bound=ProcessSettings)
