"""Settings of LDS."""

from typing import Any, Literal

from pydantic import Field

from graphopt.common.settings import DeviceSettings
from graphopt.lds.scaling import Weighting

Metric = Literal["spectral", "cosine", "euclidean"]

READING_SETTINGS = ("fill_missing", "categorical", "numeric", "text", "text_model")


class LDSSettings(DeviceSettings):
    """The settings of LDS. The defaults are the `default` preset."""

    # Reading the data
    fill_missing: bool = Field(
        False, description="Treat NaN in a matrix, and infinite values, as missing."
    )
    categorical: tuple[str, ...] = Field((), description="Columns to read as categories.")
    numeric: tuple[str, ...] = Field(
        (), description="Columns to keep as numbers, even if they look like row ids."
    )
    text: tuple[str, ...] = Field(
        (), description="Columns to read as text, even if they look like names or categories."
    )
    text_model: str | None = Field(
        None,
        description="A sentence-transformers model that embeds text in place of TF-IDF: its name "
        "on Hugging Face, or a folder.",
    )
    weighting: Weighting = Field(
        "tfidf",
        description="Feature scaling. `tfidf` weights counts and compresses skewed columns; "
        "`plain` only divides counts by their row's sum and rescales other columns.",
    )

    # The graph
    edge_model: Literal["metric", "free"] = Field(
        "metric",
        description="`metric` computes edge probabilities from a learned distance; "
        "`free` learns one probability per pair, as the paper does.",
    )
    metric: Metric = Field(
        "spectral",
        description="Distance for finding neighbours: `spectral` (cosine on principal "
        "components), `cosine` or `euclidean`.",
    )
    k: int = Field(10, ge=1, le=200, description="Neighbours per row in the initial graph.")
    candidates: int = Field(
        30, ge=1, le=500, description="Nearest neighbours per row that may become edges."
    )
    self_loop: float = Field(
        2.0,
        gt=0,
        description="Initial self-loop weight, relative to all of a row's neighbours together.",
    )
    use_graph: bool = Field(True, description="Use the input's edges, if it has any.")

    # The inner problem
    hidden: int | None = Field(
        None,
        ge=1,
        le=4096,
        description="Hidden units of the GCN. If unset, two for each class, from 64 to 256.",
    )
    dropout: float = Field(0.5, ge=0, lt=1, description="Dropout rate of the hidden layer.")
    input_dropout: float | None = Field(
        None,
        ge=0,
        lt=1,
        description="Dropout rate of the input. If unset, 0.05 to 0.9, rising with the columns.",
    )
    weight_decay: float = Field(1e-3, ge=0, description="L2 penalty on the first layer.")
    output_decay: float = Field(1e-3, ge=0, description="L2 penalty on the second layer.")
    consistency: float = Field(
        1.0,
        ge=0,
        description="Weight of the consistency loss, which trains all rows on pseudo-labels.",
    )
    teacher: bool = Field(
        True,
        description="Distil an ensemble of classic classifiers into the GCN and blend the two, "
        "unless the GCN alone is clearly better. Needs `consistency` above 0.",
    )
    trees: int = Field(200, ge=2, le=10_000, description="Trees in the random forest.")
    inner_rate: float = Field(0.02, gt=0, description="Learning rate of the GCN (Adam).")
    inner_steps: int = Field(100, ge=1, description="Maximum training steps of one GCN.")
    inner_patience: int = Field(
        20, ge=1, description="Stop a GCN when its mean loss over this many steps no longer falls."
    )

    # The outer problem
    tau: int = Field(
        5,
        ge=0,
        le=200,
        description="GCN steps that each hypergradient is backpropagated through. "
        "Peak memory grows with it.",
    )
    outer_rate: float = Field(
        0.05, ge=0, description="Learning rate of the graph and of its metric."
    )
    outer_decay: float = Field(
        0.001, ge=0, description="After t updates, `outer_rate` is divided by 1 + outer_decay * t."
    )
    metric_decay: float = Field(
        0.5, ge=0, description="L2 penalty that keeps the columns' weights near their start."
    )
    episodes: int = Field(
        3, ge=0, description="Maximum episodes. Each trains a new GCN and updates the graph."
    )
    outer_patience: int = Field(
        2, ge=1, description="Stop after this many episodes without improvement."
    )

    # The result
    keep_start: bool = Field(
        True, description="Keep the initial graph if every episode is clearly worse."
    )
    folds: int = Field(5, ge=2, le=100, description="Cross-validation folds.")
    refits: int = Field(
        3,
        ge=0,
        le=100,
        description="Final GCNs to train on all labels and average. "
        "With `free` edges, 0 keeps the best episode's GCN.",
    )
    samples: int = Field(
        16, ge=1, le=1000, description="Sampled graphs that each prediction averages."
    )

    threads: int = Field(
        1,
        ge=1,
        le=256,
        description="CPU threads. Results can differ in their last digits with the count.",
    )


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
