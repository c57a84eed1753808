"""Settings of the formation process."""

from pydantic import Field

from graphopt.common.settings import Settings


class DegreeSettings(Settings):
    sweeps: int = Field(
        100, ge=0, le=100_000, description="The budget for revising a sample. More takes longer."
    )
    max_overlap: float | None = Field(
        None, ge=0, le=100, description="The most of the observed edges, in %, that a sample has."
    )
    keep_shape: bool = Field(
        True, description="Hold components to their sizes, and keep long paths at more overlap."
    )
