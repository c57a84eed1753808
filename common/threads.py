"""Thread pools for compiled kernels and NumPy, which release the GIL."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import psutil

T = TypeVar("T")
R = TypeVar("R")


def cores() -> int:
    """Return the number of cores that this process may use."""
    process = psutil.Process()
    return len(process.cpu_affinity()) if psutil.LINUX else psutil.cpu_count() or 1


def threads_for(bytes_each: int) -> int:
    """Return one thread per core, or fewer if free memory cannot give each `bytes_each`."""
    return max(1, min(cores(), psutil.virtual_memory().available // max(bytes_each, 1)))


def in_threads(work: Callable[[T], R], items: Iterable[T], bytes_each: int = 0) -> list[R]:
    """Return `work(item)` for all `items`, in order. Each thread needs `bytes_each` of memory."""
    with ThreadPoolExecutor(threads_for(bytes_each)) as pool:
        return list(pool.map(work, items))
