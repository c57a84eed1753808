"""What a job is asked to run."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Command:
    """A training command, with its local input files told apart from its other words."""

    words: list[str | Path]
    output: str
    values: dict[str, Any]
