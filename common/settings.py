"""The base of every package's settings."""

import re

from pydantic import BaseModel, ConfigDict, Field, field_validator


class Settings(BaseModel):
    """Immutable, validated settings that refuse unknown names."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class DeviceSettings(Settings):
    """For everything that can use a GPU. `common.devices.choose_device` resolves it."""

    device: str = Field(
        "auto",
        description="`auto`, `cpu`, `cuda` or `cuda:N`. `auto` is a GPU if there is one, "
        "except for SAC.",
    )

    @field_validator("device")
    @classmethod
    def _is_known(cls, name: str) -> str:
        if not re.fullmatch(r"auto|cpu|cuda(:(0|[1-9]\d?))?", name):
            raise ValueError("choose from auto, cpu, cuda and cuda:N")
        return name
