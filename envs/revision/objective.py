"""A user's objective: a function that scores a whole graph, and that revision raises."""

import math
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from importlib import invalidate_caches
from numbers import Real
from pathlib import Path
from pkgutil import resolve_name
from typing import Any
from uuid import uuid4
from weakref import WeakValueDictionary

import cloudpickle
import networkx as nx
import numpy as np

from graphopt.common.errors import InputError, ObjectiveError
from graphopt.common.modules import is_installed, split_name

Score = Callable[[nx.Graph], float]
ONE_AT_A_TIME = threading.RLock()
"""Samples are made in threads, and a user's function may not be thread-safe."""
_SENT: WeakValueDictionary[str, "UserObjective"] = WeakValueDictionary()


@dataclass(eq=False)
class UserObjective:
    """An objective's name, and its function. A loaded run has only the name."""

    name: str
    function: Score | None = None
    key: str = field(default_factory=lambda: uuid4().hex)

    @classmethod
    def of(cls, given: Score | str) -> "UserObjective":
        """Name a callable, or import `MODULE:FUNCTION`, looking in the current folder first."""
        if callable(given):
            return cls(_name_of(given), given)
        split_name(given)
        sys.path.insert(0, folder := str(Path.cwd()))
        try:
            invalidate_caches()
            function = resolve_name(given)
        except (Exception, SystemExit) as error:
            raise InputError(
                f"Cannot import the objective {given} ({type(error).__name__}: {error}). Its "
                "module must be in the current folder, or installed."
            ) from error
        finally:
            sys.path.remove(folder)
        if folder not in sys.path:  # The function may import its neighbours only when it is called.
            sys.path.append(folder)
        if not callable(function):
            raise InputError(f"The objective {given} is not a function.")
        return cls(given, function)

    def __call__(self, n: int, edges: np.ndarray) -> float:
        """Score the graph with these edges on the nodes 0 to n - 1, or raise `ObjectiveError`."""
        assert self.function is not None
        graph = nx.empty_graph(n)
        graph.add_edges_from(edges.tolist())
        try:
            with ONE_AT_A_TIME:
                value: Any = self.function(graph)
        except (Exception, SystemExit) as error:
            raise ObjectiveError(
                f"The objective {self.name} raised {type(error).__name__}: {error}"
            ) from error
        value = value.item() if getattr(value, "shape", None) == () else value
        with suppress(OverflowError):
            if isinstance(value, Real) and math.isfinite(value):
                return float(value)
        raise ObjectiveError(
            f"The objective {self.name} returned {value!r:.60}. It must return a finite number."
        )

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the function by value, because a worker may not have the user's module."""
        _SENT[self.key] = self
        module = sys.modules.get(self.name.partition(":")[0])
        is_own = module is not None and not is_installed(getattr(module, "__file__", None))
        with ONE_AT_A_TIME:
            if is_own:
                cloudpickle.register_pickle_by_value(module)
            try:
                sent: bytes | str = cloudpickle.dumps(self.function)
            except Exception as error:  # It matters only if another process calls the function.
                sent = str(error)
            finally:
                if is_own:
                    cloudpickle.unregister_pickle_by_value(module)
        return _received, (self.name, self.key, sent)


def _received(name: str, key: str, sent: bytes | str) -> UserObjective:
    """Unpickle an objective. A failure is put off until a call, so that it kills no worker."""
    if key in _SENT:
        return _SENT[key]
    if isinstance(sent, bytes):
        try:
            return UserObjective(name, cloudpickle.loads(sent))
        except Exception as error:
            sent = str(error)

    def fail(graph: nx.Graph) -> float:
        raise RuntimeError(f"it cannot be sent to a Ray worker ({sent})")

    return UserObjective(name, fail)


def _name_of(function: Any) -> str:
    """Return `MODULE:FUNCTION`. A script's function gets the name that would import it."""
    function = getattr(function, "func", function)  # A `partial` has the name of what it wraps.
    named = function if hasattr(function, "__qualname__") else type(function)
    module = named.__module__
    if module == "__main__":
        module = Path(getattr(sys.modules[module], "__file__", module)).stem
    return f"{module}:{named.__qualname__}"
