"""Settings of the knowledge-graph models."""

from typing import Literal, NamedTuple

from pydantic import Field

from graphopt_common.settings import Settings


class Plan(NamedTuple):
    """The embedding's settings for one graph."""

    size: int
    epochs: int
    batch: int
    negatives: int
    penalty: float


class EmbeddingSettings(Settings):
    """ComplEx-N3. A setting left at None follows from the numbers of triples and entities."""

    embedding_size: int | None = Field(None, ge=1, le=4096, description="complex dimensions")
    embedding_epochs: int | None = Field(None, ge=1)
    embedding_batch: int | None = Field(None, ge=1, description="queries in a batch")
    embedding_penalty: float | None = Field(None, ge=0, description="weight of the N3 penalty")
    embedding_negatives: int | None = Field(None, ge=10, description="entities shared by a batch")
    embedding_rate: float = Field(0.1, gt=0, le=10, description="Adagrad's step size")
    embedding_device: Literal["auto", "cpu"] = Field("auto", description="auto prefers a GPU")

    def plan(self, triples: int, entities: int) -> Plan:
        """Fill in the open settings: sparse graphs need more penalty, small ones more epochs."""
        penalty = min(max(0.6 * entities / triples, 0.015), 0.08)
        return Plan(
            size=self.embedding_size or (256 if triples <= 150_000 else 128),
            epochs=self.embedding_epochs or min(max(1_200_000 // triples, 10), 60),
            batch=self.embedding_batch or min(max(triples // 100, 64), 1000),
            negatives=self.embedding_negatives or min(max(entities // 20, 600), 2000),
            penalty=penalty if self.embedding_penalty is None else self.embedding_penalty,
        )


class RankerSettings(Settings):
    """The network that reorders the policy's best answers."""

    shortlist: int = Field(80, ge=2, le=1000, description="answers reordered for each query")
    ranker_examples: int = Field(40_000, ge=0, description="validation queries used, at most")
    ranker_width: int = Field(48, ge=2, le=1024)
    ranker_epochs: int = Field(8, ge=1)
    ranker_rate: float = Field(0.01, gt=0, le=1)
    ranker_penalty: float = Field(10.0, ge=0, description="pulls each relation toward the rest")
    ranker_focus: float = Field(0.2, gt=0, description="how far the loss favours the list's top")
