"""Settings of the knowledge-graph models."""

from typing import NamedTuple

from pydantic import Field

from graphopt.common.settings import DeviceSettings, Settings


class EmbeddingPlan(NamedTuple):
    """The embedding's settings for one graph."""

    size: int
    epochs: int
    batch: int
    negatives: int
    penalty: float


class EmbeddingSettings(DeviceSettings):
    """ComplEx-N3. A setting left at None follows from the numbers of triples and entities."""

    embedding_size: int | None = Field(
        None, ge=1, le=4096, description="Complex dimensions. Unset: 128 or 256."
    )
    embedding_epochs: int | None = Field(None, ge=1, description="Unset: 10 to 60, by size.")
    embedding_batch: int | None = Field(None, ge=1, description="Queries. Unset: 64 to 1,000.")
    embedding_penalty: float | None = Field(
        None, ge=0, description="Weight of N3. Unset: by density."
    )
    embedding_negatives: int | None = Field(
        None, ge=10, description="For a batch. Unset: 600 to 2,000."
    )
    embedding_rate: float = Field(0.1, gt=0, le=10, description="Adagrad's step size.")

    def plan(self, triples: int, entities: int) -> EmbeddingPlan:
        """Fill in the open settings: sparse graphs need more penalty, small ones more epochs."""
        penalty = min(max(0.6 * entities / triples, 0.015), 0.08)
        return EmbeddingPlan(
            size=self.embedding_size or (256 if triples <= 150_000 else 128),
            epochs=self.embedding_epochs or min(max(1_200_000 // triples, 10), 60),
            batch=self.embedding_batch or min(max(triples // 100, 64), 1000),
            negatives=self.embedding_negatives or min(max(entities // 20, 600), 2000),
            penalty=penalty if self.embedding_penalty is None else self.embedding_penalty,
        )


class RankerSettings(Settings):
    """The network that reorders the policy's best answers."""

    shortlist: int = Field(80, ge=2, le=1000, description="Answers that `ranker` reorders.")
    ranker_examples: int = Field(40_000, ge=0, description="Most validation queries used.")
    ranker_width: int = Field(48, ge=2, le=1024, description="Its hidden units.")
    ranker_epochs: int = Field(8, ge=1, description="Its epochs.")
    ranker_rate: float = Field(0.01, gt=0, le=1, description="Its learning rate.")
    ranker_penalty: float = Field(10.0, ge=0, description="Pulls each relation toward the rest.")
    ranker_focus: float = Field(0.2, gt=0, description="How far its loss favours the top.")
