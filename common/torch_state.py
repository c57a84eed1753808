"""Save and restore PyTorch networks and optimisers as arrays, and control seeds and threads."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import numpy as np
import torch
from torch import nn

from graphopt.common.arrays import Arrays


def arrays_of(module: nn.Module) -> Arrays:
    """Return a copy of the state of `module` as NumPy arrays."""
    return {name: value.cpu().numpy().copy() for name, value in module.state_dict().items()}


def load_into(module: nn.Module, arrays: Mapping[str, np.ndarray]) -> None:
    """Restore `module` from the result of `arrays_of`."""
    module.load_state_dict({name: torch.tensor(value) for name, value in arrays.items()})


def optimiser_arrays(optimiser: torch.optim.Optimizer) -> Arrays:
    """Return a copy of the state of `optimiser`, such as Adam's moments, as NumPy arrays."""
    return {
        f"{index}.{name}": value.cpu().numpy().copy()
        for index, moments in optimiser.state_dict()["state"].items()
        for name, value in moments.items()
    }


def load_optimiser(optimiser: torch.optim.Optimizer, arrays: Mapping[str, np.ndarray]) -> None:
    """Restore `optimiser` from the result of `optimiser_arrays`."""
    state: dict[int, dict[str, torch.Tensor]] = {}
    for key, value in arrays.items():
        index, name = key.split(".")
        state.setdefault(int(index), {})[name] = torch.tensor(value)
    optimiser.load_state_dict(optimiser.state_dict() | {"state": state})


@contextmanager
def one_thread() -> Iterator[None]:
    """Use one thread, which is faster for small networks and makes sums independent of cores."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


@contextmanager
def seeded(*entropy: int) -> Iterator[None]:
    """Run a block on one thread with PyTorch seeded from `entropy`, then restore its generator."""
    with torch.random.fork_rng(devices=[]), one_thread():
        torch.default_generator.manual_seed(seed_from(*entropy))
        yield


def seed_from(*entropy: int) -> int:
    """Mix the integers in `entropy` into one 32-bit seed."""
    return int(np.random.SeedSequence(entropy).generate_state(1)[0])
