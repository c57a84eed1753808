"""What-if: statistics that samples are asked to have, in place of the observed ones."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from graphopt.common.errors import InputError
from graphopt.graph_data.graph import Graph
from graphopt.graph_data.metrics.statistics import measure

Targets = dict[str, float]
RANGES = {
    "clustering": (0, 1),
    "triangles": (0, math.inf),
    "assortativity": (-1, 1),
    "path_length": (1, math.inf),
    "mean_degree": (0, math.inf),
}
RELATIVE_MISS, ASSORTATIVITY_MISS, CLUSTERING_MISS = 0.05, 0.02, 0.001


def read_targets(asked: Any, observed: Graph, nodes: int | None) -> Targets:
    """From `{"clustering": "x2"}` or `["clustering=x2"]`. Triangles grow with the `nodes`."""
    if isinstance(asked, Mapping):
        pairs = list(asked.items())
    else:
        words = [asked] if isinstance(asked, str) else asked or ()
        pairs = [str(word).partition("=")[::2] for word in words]
    targets: Targets = {}
    for typed, text in pairs:
        name = re.sub(r"[\s-]+", "_", str(typed).strip().lower())
        if name not in RANGES:
            raise InputError(f"Unknown target {typed!r}. Choose from: {', '.join(RANGES)}.")
        if name in targets:
            raise InputError(f"The target {name} is given twice. Keep one.")
        value, is_factor = _number(name, text)
        if is_factor:
            growth = (nodes or observed.n) / observed.n if name == "triangles" else 1
            value *= growth * measure(observed, name)
        least, most = RANGES[name]
        if not (math.isfinite(value) and least <= value <= most):
            allowed = f"from {least} to {most}" if most < math.inf else f"at least {least}"
            raise InputError(f"The target {name}={text} comes to {value:.3g}. It is {allowed}.")
        targets[name] = value
    return targets


def _number(name: str, text: Any) -> tuple[float, bool]:
    """The number, and whether it is a factor."""
    plain = str(text).strip().lower()
    try:
        return float(plain.strip("x*")), plain != plain.strip("x*")
    except ValueError:
        raise InputError(
            f"The target {name} has no number. Write {name}=0.5 for a value, or {name}=x2 for a "
            "factor."
        ) from None


def measured(graph: Graph, names: Iterable[str]) -> Targets:
    return {name: measure(graph, name) for name in names}


def misses(targets: Targets, samples: Sequence[Targets]) -> Targets:
    """How far the samples' mean is above each target. Up to 1 either way counts as reached."""

    def miss(name: str, wanted: float) -> float:
        least = {"assortativity": ASSORTATIVITY_MISS, "triangles": 1}.get(name, CLUSTERING_MISS)
        allowed = max(least, RELATIVE_MISS * wanted * (name != "assortativity"))
        return float(np.nan_to_num(np.mean([one[name] for one in samples]) - wanted) / allowed)

    return {name: miss(name, wanted) for name, wanted in targets.items()}


def shortfalls(targets: Targets, samples: Sequence[Targets]) -> list[str]:
    """A sentence for each target that the samples did not reach."""
    return [
        f"The target {name} = {targets[name]:.4g} was not reached: the samples have "
        f"{np.mean([one[name] for one in samples]):.4g}. Degrees, components and the other "
        "targets limit it."
        for name, miss in misses(targets, samples).items()
        if abs(miss) > 1
    ]
