"""Named NumPy arrays: the form in which weights travel and are stored, without pickles."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import safetensors.numpy

from graphopt.common.errors import damaged

Arrays = dict[str, np.ndarray]


def join(**groups: Mapping[str, np.ndarray]) -> Arrays:
    """One flat mapping from several, each under its own prefix."""
    return {f"{name}/{key}": v for name, group in groups.items() for key, v in group.items()}


def part(arrays: Mapping[str, np.ndarray], name: str) -> Arrays:
    """One of the groups that `join` was given."""
    prefix = f"{name}/"
    return {key.removeprefix(prefix): v for key, v in arrays.items() if key.startswith(prefix)}


def read_arrays(path: Path) -> Arrays:
    try:
        return safetensors.numpy.load_file(path)
    except (OSError, safetensors.SafetensorError):
        raise damaged(path) from None
