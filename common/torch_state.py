"""The state of torch: networks and optimisers as arrays, its generator, and its threads."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import numpy as np
import torch
from torch import nn

from graphopt.common.arrays import Arrays


def arrays_of(module: nn.Module) -> Arrays:
    return {name: value.cpu().numpy().copy() for name, value in module.state_dict().items()}


def load_into(module: nn.Module, arrays: Mapping[str, np.ndarray]) -> None:
    module.load_state_dict({name: torch.tensor(value) for name, value in arrays.items()})


def optimiser_arrays(optimiser: torch.optim.Optimizer) -> Arrays:
    return {
        f"{index}.{name}": value.cpu().numpy().copy()
        for index, moments in optimiser.state_dict()["state"].items()
        for name, value in moments.items()
    }


def load_optimiser(optimiser: torch.optim.Optimizer, arrays: Mapping[str, np.ndarray]) -> None:
    state: dict[int, dict[str, torch.Tensor]] = {}
    for key, value in arrays.items():
        index, name = key.split(".")
        state.setdefault(int(index), {})[name] = torch.tensor(value)
    optimiser.load_state_dict(optimiser.state_dict() | {"state": state})


@contextmanager
def one_thread() -> Iterator[None]:
    """Small networks run faster on one thread, and give the same sums on every machine size."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


@contextmanager
def seeded(*entropy: int) -> Iterator[None]:
    """Seed torch's generator for a block, on one thread, and then put the caller's back."""
    with torch.random.fork_rng(devices=[]), one_thread():
        torch.default_generator.manual_seed(seed_from(*entropy))
        yield


def seed_from(*entropy: int) -> int:
    return int(np.random.SeedSequence(entropy).generate_state(1)[0])
