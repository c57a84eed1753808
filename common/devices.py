"""Choose the device and the number of threads that PyTorch computes on."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from threadpoolctl import threadpool_limits

from graphopt.common.errors import InputError


class _WithoutCaptureCheck:
    """Skip the check for CUDA graph capture, which starts CUDA even for weights on the CPU."""

    def _accelerator_graph_capture_health_check(self) -> None:
        pass


class Adam(_WithoutCaptureCheck, torch.optim.Adam):
    """Adam that does not start CUDA when its weights are on the CPU."""


class AdamW(_WithoutCaptureCheck, torch.optim.AdamW):
    """AdamW that does not start CUDA when its weights are on the CPU."""


def choose_device(name: str) -> torch.device:
    """Return the device that the setting `name` asks for. `auto` is the GPU if there is one.

    Raises:
        InputError: If it names a GPU that this machine lacks.
    """
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    if not is_present(name):
        raise InputError(f"PyTorch finds no GPU {name!r} on this machine. Use --set device=auto.")
    return torch.device(name)


def is_present(name: str) -> bool:
    """Return whether this machine has the device `name`, such as `cuda:1`."""
    kind, _, index = name.partition(":")
    return kind != "cuda" or int(index or 0) < torch.cuda.device_count()


@contextmanager
def fixed_threads(threads: int) -> Iterator[None]:
    """Enable autograd and fix the number of `threads`, on which the last digits of sums depend."""
    before = torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        with threadpool_limits(threads), torch.enable_grad():
            yield
    finally:
        torch.set_num_threads(before)
