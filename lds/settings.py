"""Settings of LDS."""

from typing import Any, Literal

from pydantic import Field

from graphopt.common.settings import DeviceSettings
from graphopt.lds.scaling import Weighting

Metric = Literal["spectral", "cosine", "euclidean"]


class LDSSettings(DeviceSettings):
    """The defaults are the `default` preset."""

    # Reading the data
    fill_missing: bool = Field(
        False, description="Take NaN in a matrix, and infinite values, as blank."
    )
    categorical: tuple[str, ...] = Field((), description="Columns to read as categories.")
    numeric: tuple[str, ...] = Field((), description="Columns to keep as numbers.")
    weighting: Weighting = Field("tfidf", description="`plain` divides counts by their row's sum.")

    # The graph
    edge_model: Literal["metric", "free"] = Field(
        "metric", description="Shared weights, or a `free` probability for each pair."
    )
    metric: Metric = Field(
        "spectral", description="For neighbours: `spectral`, `cosine` or `euclidean`."
    )
    k: int = Field(10, ge=1, le=200, description="Neighbours in the starting graph.")
    candidates: int = Field(30, ge=1, le=500, description="Neighbours that may become edges.")
    self_loop: float = Field(
        2.0, gt=0, description="A row's starting weight against all its neighbours'."
    )
    use_graph: bool = Field(True, description="Use a given graph.")

    # The inner problem
    hidden: int = Field(32, ge=1, le=4096, description="Hidden units.")
    dropout: float = Field(0.5, ge=0, lt=1, description="Of the hidden layer.")
    input_dropout: float | None = Field(
        None, ge=0, lt=1, description="Unset: 0.05 to 0.9, by width."
    )
    weight_decay: float = Field(1e-3, ge=0, description="L2 penalty on the first layer.")
    output_decay: float = Field(1e-3, ge=0, description="L2 penalty on the second.")
    consistency: float = Field(1.0, ge=0, description="Weight of the consistency loss.")
    teacher: bool = Field(True, description="Let classic classifiers teach the GCN.")
    trees: int = Field(200, ge=2, le=10_000, description="In the random forest.")
    inner_rate: float = Field(0.02, gt=0, description="Adam's rate for the GCN.")
    inner_steps: int = Field(100, ge=1, description="Most steps in an episode.")
    inner_patience: int = Field(20, ge=1, description="Steps over which the loss must fall.")

    # The outer problem
    tau: int = Field(
        5, ge=0, le=200, description="Steps differentiated through. Sets the peak memory."
    )
    outer_rate: float = Field(0.05, ge=0, description="Adam's rate, or plain descent for `free`.")
    outer_decay: float = Field(0.001, ge=0, description="The rate is divided by 1 + decay x steps.")
    episodes: int = Field(3, ge=0, description="Most episodes.")
    outer_patience: int = Field(2, ge=1, description="Most in a row that are not the best.")

    # The result
    keep_start: bool = Field(True, description="An episode must beat the start.")
    folds: int = Field(5, ge=2, le=100, description="Of cross-validation.")
    refits: int = Field(
        3,
        ge=0,
        le=100,
        description="Final GCNs that are averaged. For `free`, 0 keeps the episode's.",
    )
    samples: int = Field(16, ge=1, le=1000, description="Drawn graphs that are averaged.")

    threads: int = Field(1, ge=1, le=256, description="More change the last digits.")


PRESETS: dict[str, dict[str, Any]] = {
    "default": {},
    "paper": {
        "weighting": "plain",
        "edge_model": "free",
        "metric": "cosine",
        "hidden": 16,
        "input_dropout": 0.5,
        "weight_decay": 5e-4,
        "output_decay": 0.0,
        "consistency": 0.0,
        "inner_steps": 200,
        "tau": 20,
        "outer_rate": 100.0,
        "episodes": 8,
        "outer_patience": 3,
        "keep_start": False,
        "refits": 0,
    },
}
