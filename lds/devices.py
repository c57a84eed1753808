"""Where LDS computes."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from threadpoolctl import threadpool_limits

from graphopt.common.errors import InputError


def choose_device(name: str) -> torch.device:
    """`auto` is the GPU when there is one."""
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    device = torch.device(name)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise InputError(f"torch finds no GPU {name!r} here. Use --set device=auto.")
    return device


@contextmanager
def computing(threads: int) -> Iterator[None]:
    """Fix the number of threads, which changes the last digits of sums, and turn autograd on."""
    before = torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        with threadpool_limits(threads), torch.enable_grad():
            yield
    finally:
        torch.set_num_threads(before)
