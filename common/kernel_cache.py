"""A numba cache that is keyed by a hash of graphopt's source instead of by its path.

Each Ray job unpacks its own copy of graphopt, so numba's default cache would miss every time.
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
    """A cache locator, enabled by NUMBA_CACHE_LOCATOR_CLASSES, that writes to NUMBA_CACHE_DIR."""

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
    """Hash every module, because a kernel inlines functions and constants from other files."""
    digest = hashlib.sha256()
    for path in source_files().values():
        if path.suffix == ".py":
            digest.update(hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()[:16]
