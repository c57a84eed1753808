"""Named NumPy arrays: the form in which weights travel and are stored, without pickles."""

from collections.abc import Mapping

import numpy as np

Arrays = dict[str, np.ndarray]


def join(**groups: Mapping[str, np.ndarray]) -> Arrays:
    """One flat mapping from several, each under its own prefix."""
    return {f"{name}/{key}": v for name, group in groups.items() for key, v in group.items()}


def part(arrays: Mapping[str, np.ndarray], name: str) -> Arrays:
    """One of the groups that `join` was given."""
    prefix = f"{name}/"
    return {key.removeprefix(prefix): v for key, v in arrays.items() if key.startswith(prefix)}
