"""The settings and presets of `fit` on triples."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import psutil
from pydantic import Field

from envs.typed.start import TypedFormationSettings
from graph_data.triples import KnowledgeGraph
from graphopt.settings import choose_preset, resolve
from graphopt_common.errors import InputError
from rllib_models.knowledge.settings import EmbeddingSettings, RankerSettings
from rllib_models.settings import TrainingSettings

PRESETS: dict[str, dict[str, Any]] = {"default": {}, "quick": {"epochs": 0}}
# Rollouts of a large graph are slow but vary little, so SAC takes fewer.
LARGE, FEWER_ROLLOUTS = 50_000, {"epochs": 12, "episodes": 2, "judge_every": 4}
BYTES_PER_TRIPLE = 600


class KnowledgeSettings(
    EmbeddingSettings, RankerSettings, TypedFormationSettings, TrainingSettings
):
    """All that `fit` reads for a knowledge graph."""

    aiming_rounds: int = Field(0, ge=0, description="As for plain graphs.")
    valid_share: float = Field(
        0.07, ge=0, le=0.5, description="Set aside if there is no valid.tsv."
    )


def knowledge_settings(
    triples: int, preset: str, config: Path | str | None, overrides: Mapping[str, Any] | None
) -> KnowledgeSettings:
    """The settings for a graph with this many triples."""
    if preset.lower() == "paper":
        raise InputError("The paper preset is for plain graphs. For triples use default or quick.")
    by_size = FEWER_ROLLOUTS if triples > LARGE else {}
    values = {**by_size, **choose_preset(PRESETS, preset)}
    return resolve(KnowledgeSettings, values, config, overrides)


def check_memory(graph: KnowledgeGraph, settings: KnowledgeSettings) -> None:
    """Refuse a graph whose embedding, gradient and Adagrad sums would not fit in memory."""
    entities, triples = len(graph.entities), len(graph.known)
    size = settings.plan(triples, entities).size
    needed = 3 * 8 * size * (entities + 2 * len(graph.relations)) + BYTES_PER_TRIPLE * triples
    if needed > (total := psutil.virtual_memory().total):
        raise InputError(
            f"{entities:,} entities and {triples:,} triples need about {needed / 1e9:.0f} GB, "
            f"and this machine has {total / 1e9:.0f}. Lower embedding_size from {size}."
        )
