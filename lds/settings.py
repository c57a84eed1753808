"""Settings of LDS. docs/lds.md explains each."""

from typing import Any, Literal

from pydantic import Field

from graphopt_common.settings import Settings
from lds.scaling import Weighting

Metric = Literal["spectral", "cosine", "euclidean"]


class LDSSettings(Settings):
    """The defaults are the `default` preset."""

    # Reading the data
    fill_missing: bool = False
    categorical: tuple[str, ...] = ()
    weighting: Weighting = "tfidf"

    # The graph
    edge_model: Literal["metric", "free"] = "metric"
    metric: Metric = "spectral"
    k: int = Field(10, ge=1, le=200)
    candidates: int = Field(30, ge=1, le=500)
    self_loop: float = Field(2.0, gt=0)
    use_graph: bool = True

    # The inner problem
    hidden: int = Field(32, ge=1, le=4096)
    dropout: float = Field(0.5, ge=0, lt=1)
    input_dropout: float | None = Field(None, ge=0, lt=1)
    weight_decay: float = Field(1e-3, ge=0)
    output_decay: float = Field(1e-3, ge=0)
    consistency: float = Field(1.0, ge=0)
    teacher: bool = True
    inner_rate: float = Field(0.02, gt=0)
    inner_steps: int = Field(100, ge=1)
    inner_patience: int = Field(20, ge=1)

    # The outer problem
    tau: int = Field(5, ge=0, le=200)
    outer_rate: float = Field(0.05, ge=0)
    outer_decay: float = Field(0.001, ge=0)
    self_supervision: float = Field(0.0, ge=0)
    episodes: int = Field(3, ge=0)
    outer_patience: int = Field(2, ge=1)

    # The result
    keep_start: bool = True
    refits: int = Field(3, ge=0, le=100)
    samples: int = Field(16, ge=1, le=1000)

    device: str = Field("auto", pattern=r"^(auto|cpu|cuda(:\d+)?)$")
    threads: int = Field(1, ge=1, le=256)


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
        "self_supervision": 0.0,
        "episodes": 8,
        "outer_patience": 3,
        "keep_start": False,
        "refits": 0,
    },
}
