"""Base classes for the settings of every package."""

import re

from pydantic import BaseModel, ConfigDict, Field, field_validator


class Settings(BaseModel):
    """Immutable, validated settings. An unknown name is an error."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class DeviceSettings(Settings):
    """Settings of anything that can use a GPU. See `common.devices.choose_device`."""

    device: str = Field(
        "auto",
        description=(
            "Where PyTorch computes: `auto`, `cpu`, `cuda` or `cuda:N`. `auto` uses a GPU if there "
            "is one, except for SAC."
        ),
    )

    @field_validator("device")
    @classmethod
    def _is_known(cls, name: str) -> str:
        if not re.fullmatch(r"auto|cpu|cuda(:(0|[1-9]\d?))?", name):
            raise ValueError("choose from auto, cpu, cuda and cuda:N")
        return name
