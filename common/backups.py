"""Hooks that copy an output to remote storage after each checkpoint."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_COPIERS: ContextVar[tuple[Callable[[], None], ...]] = ContextVar("copiers", default=())
"""Hooks are per thread, so that a checkpoint never copies what another thread is writing."""


@contextmanager
def at_each_checkpoint(copy: Callable[[], None]) -> Iterator[None]:
    """Call `copy` after every checkpoint that this thread writes within the block."""
    before = _COPIERS.set((*_COPIERS.get(), copy))
    try:
        yield
    finally:
        _COPIERS.reset(before)


def checkpoint_written() -> None:
    """Run the hooks synchronously, so that they never see a checkpoint without its metrics."""
    for copy in _COPIERS.get():
        copy()
