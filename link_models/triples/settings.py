"""Settings of the knowledge-graph models."""

from typing import NamedTuple

from pydantic import Field

from graphopt.common.settings import DeviceSettings, Settings

FEWEST_NEGATIVES = 600


class EmbeddingPlan(NamedTuple):
    """The embedding's settings for one graph."""

    size: int
    epochs: int
    batch: int
    negatives: int
    penalty: float


class EmbeddingSettings(DeviceSettings):
    """Settings of ComplEx-N3. One left at None is chosen from the size of the graph."""

    embedding_size: int | None = Field(
        None, ge=1, le=4096, description="Complex dimensions of ComplEx. If unset, 128 or 256."
    )
    embedding_epochs: int | None = Field(
        None,
        ge=1,
        description="Training epochs of ComplEx. If unset, 10 to 60, more for a small graph.",
    )
    embedding_penalty: float | None = Field(
        None, ge=0, description="Weight of the N3 penalty. If unset, higher for a sparser graph."
    )

    def plan(self, triples: int, entities: int) -> EmbeddingPlan:
        """Fill in unset values. Sparse graphs get more penalty, and small ones more epochs."""
        penalty = min(max(0.6 * entities / triples, 0.015), 0.08)
        return EmbeddingPlan(
            size=self.embedding_size or (256 if triples <= 150_000 else 128),
            epochs=self.embedding_epochs or min(max(1_200_000 // triples, 10), 60),
            batch=min(max(triples // 100, 64 if triples < 4000 else 128), 1000),
            negatives=min(max(entities // 20, FEWEST_NEGATIVES), 2000),
            penalty=penalty if self.embedding_penalty is None else self.embedding_penalty,
        )


class RankerSettings(Settings):
    """Settings of the network that reorders the policy's best answers."""

    shortlist: int = Field(80, ge=2, le=1000, description="Top answers that `ranker` reorders.")
