"""All settings of a fit, gathered from the packages that read them."""

from typing import ClassVar, Literal, TypeVar

from pydantic import Field, ValidationInfo, field_validator

from graphopt.envs.degrees.settings import DegreeSettings
from graphopt.envs.triples.behaviour_cloning import TripleSettings
from graphopt.link_models.triples.settings import EmbeddingSettings, RankerSettings
from graphopt.rllib_models.settings import CloningSettings, TrainingSettings


class FitSettings(DegreeSettings, CloningSettings, TrainingSettings):
    """For a plain graph."""

    process: Literal["taste", "growth", "single_edge"] = Field(
        "taste", description="The preset and `--given` choose this."
    )
    cloning_updates: int | None = Field(
        None, ge=6, description="`--given nothing`. Unset: 3,000 to 15,000, by size."
    )
    max_steps: int = Field(1000, ge=2, description="`paper`, `published`: the longest episode.")
    repeats: int = Field(100, ge=1, description="`published`: repeats that end an episode.")
    draw_ends: bool = Field(False, description="`paper`: draw an edge's ends, not the nearest.")
    freeze_encoder: bool = Field(False, description="`paper`: train the GNN before SAC, not by it.")

    @field_validator("freeze_encoder")
    @classmethod
    def _can_start(cls, is_frozen: bool, others: ValidationInfo) -> bool:
        if is_frozen and not others.data.get("draw_ends"):
            raise ValueError("it needs draw_ends, since all nodes look alike to it at the start")
        return is_frozen


class KnowledgeSettings(EmbeddingSettings, RankerSettings, TripleSettings, TrainingSettings):
    """For a knowledge graph."""

    process: ClassVar[str] = "triples"
    valid_share: float = Field(
        0.07, ge=0, le=0.5, description="Set aside, up to 20,000, if there is no valid.tsv."
    )


ProcessSettings = FitSettings | KnowledgeSettings
S = TypeVar("S", bound=ProcessSettings)
