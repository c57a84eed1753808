"""The base of every package's settings."""

from pydantic import BaseModel, ConfigDict, Field


class Settings(BaseModel):
    """Immutable, validated settings that refuse unknown names."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class DeviceSettings(Settings):
    """For everything that can use a GPU. `common.devices.choose_device` resolves it."""

    device: str = Field(
        "auto",
        pattern=r"^(auto|cpu|cuda(:(0|[1-9]\d?))?)$",
        description="`auto`, `cpu`, `cuda` or `cuda:N`. `auto` is a GPU if there is one, "
        "except for SAC.",
    )
