"""Networks and optimisers as named NumPy arrays, which travel and are stored without pickles."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import numpy as np
import torch
from torch import nn

Arrays = dict[str, np.ndarray]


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


def join(**groups: Mapping[str, np.ndarray]) -> Arrays:
    """One flat mapping from several, each under its own prefix."""
    return {f"{name}/{key}": v for name, group in groups.items() for key, v in group.items()}


def part(arrays: Mapping[str, np.ndarray], name: str) -> Arrays:
    """One of the groups that `join` was given."""
    prefix = f"{name}/"
    return {key.removeprefix(prefix): v for key, v in arrays.items() if key.startswith(prefix)}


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
