"""Settings of the formation process."""

from pydantic import Field

from graphopt.common.settings import Settings


class DegreeSettings(Settings):
    """The settings for building and revising samples."""

    sweeps: int = Field(
        100,
        ge=0,
        le=100_000,
        description="How long each sample is revised. A sweep proposes two swaps for each edge, "
        "or fewer on a large or dense graph. 0 turns revision off.",
    )
    max_overlap: float | None = Field(
        None,
        ge=0,
        le=100,
        description="The highest percentage of the observed edges that a sample may contain. If "
        "unset, there is no limit.",
    )
    keep_shape: bool = Field(
        True,
        description="Enforce the sizes of the components, and preserve long paths, as in roads "
        "and grids. The second raises the edge overlap.",
    )
