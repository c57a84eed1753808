"""Dictionaries of NumPy arrays, in which weights are sent and stored without pickling."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import safetensors.numpy

from graphopt.common.errors import damaged_error

Arrays = dict[str, np.ndarray]


def join(**groups: Mapping[str, np.ndarray]) -> Arrays:
    """Merge the groups into one flat dictionary, with keys of the form `group/key`."""
    return {f"{name}/{key}": v for name, group in groups.items() for key, v in group.items()}


def part(arrays: Mapping[str, np.ndarray], name: str) -> Arrays:
    """Return the group `name` from the result of `join`, with its original keys."""
    prefix = f"{name}/"
    return {key.removeprefix(prefix): v for key, v in arrays.items() if key.startswith(prefix)}


def read_arrays(path: Path) -> Arrays:
    """Load the safetensors file at `path`. Raise InputError if it is missing or damaged."""
    try:
        return safetensors.numpy.load_file(path)
    except (OSError, safetensors.SafetensorError):
        raise damaged_error(path) from None
