"""Copy an output off this machine each time that it is in a state to resume from."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

_COPIERS: list[Callable[[], None]] = []


@contextmanager
def at_each_checkpoint(copy: Callable[[], None]) -> Iterator[None]:
    _COPIERS.append(copy)
    try:
        yield
    finally:
        _COPIERS.remove(copy)


def checkpoint_written() -> None:
    """Training waits for the copies, so they never see a checkpoint without its metrics."""
    for copy in _COPIERS:
        copy()
