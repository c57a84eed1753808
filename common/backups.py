"""Copy an output off this machine each time that it is in a state to resume from."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_COPIERS: ContextVar[tuple[Callable[[], None], ...]] = ContextVar("copiers", default=())
"""Each thread has its own, so that a checkpoint never copies what another thread is writing."""


@contextmanager
def at_each_checkpoint(copy: Callable[[], None]) -> Iterator[None]:
    before = _COPIERS.set((*_COPIERS.get(), copy))
    try:
        yield
    finally:
        _COPIERS.reset(before)


def checkpoint_written() -> None:
    """Training waits for the copies, so they never see a checkpoint without its metrics."""
    for copy in _COPIERS.get():
        copy()
