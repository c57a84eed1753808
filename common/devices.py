"""The device and the threads that torch computes on."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from threadpoolctl import threadpool_limits

from graphopt.common.errors import InputError


class _WithoutCaptureCheck:
    """Torch's Adam starts CUDA in every step, even for weights on the CPU, to ask whether a CUDA
    graph is being captured. Here none ever is."""

    def _accelerator_graph_capture_health_check(self) -> None:
        pass


class Adam(_WithoutCaptureCheck, torch.optim.Adam):
    """Adam that uses no device but that of its weights."""


class AdamW(_WithoutCaptureCheck, torch.optim.AdamW):
    """AdamW that uses no device but that of its weights."""


def choose_device(name: str) -> torch.device:
    """Resolve the `device` setting. `auto` is the GPU if there is one.

    Raises:
        InputError: If it names a GPU that this machine lacks.
    """
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    if not is_present(name):
        raise InputError(f"PyTorch finds no GPU {name!r} on this machine. Use --set device=auto.")
    return torch.device(name)


def is_present(name: str) -> bool:
    """Whether this machine has the device of that name."""
    kind, _, index = name.partition(":")
    return kind != "cuda" or int(index or 0) < torch.cuda.device_count()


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
