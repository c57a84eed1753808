"""A place for compiled kernels that follows from graphopt's source, not from where that lies.

A job brings its own copy of graphopt, in which numba alone would compile everything again.
"""

import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from numba import config
from numba.core.caching import UserWideCacheLocator

from graphopt.common.source import source_files


class BySource(UserWideCacheLocator):
    """numba uses it when NUMBA_CACHE_LOCATOR_CLASSES names it. NUMBA_CACHE_DIR is its folder."""

    def __init__(self, function: Callable[..., Any], file: str) -> None:
        super().__init__(function, file)
        folder = config.CACHE_DIR or Path(super().get_cache_path()).parent
        self.path = Path(folder, f"graphopt-{source_digest()}", function.__module__)

    def get_cache_path(self) -> str:
        return str(self.path)

    def get_source_stamp(self) -> str:
        return source_digest()

    @classmethod
    def from_function(cls, function: Callable[..., Any], file: str) -> Any:
        is_ours = function.__module__.startswith("graphopt.")
        return super().from_function(function, file) if is_ours else None


@cache
def source_digest() -> str:
    """Of all modules, since a kernel holds functions and constants from other files."""
    digest = hashlib.sha256()
    for path in source_files().values():
        if path.suffix == ".py":
            digest.update(hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()[:16]
