"""Targets: statistics that a user asks samples to have, in place of the observed ones."""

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
RELATIVE_TOLERANCE, ASSORTATIVITY_TOLERANCE, CLUSTERING_TOLERANCE = 0.05, 0.02, 0.001


def read_targets(asked: Any, observed: Graph, nodes: int | None) -> Targets:
    """Parse and check a user's targets.

    Args:
        asked: A mapping such as `{"clustering": 0.3}`, or text such as `["clustering=x2"]`. An `x`
            marks a multiple of the observed value.
        observed: The observed graph.
        nodes: The size of the samples, or None. A multiple of triangles is scaled to this size.

    Returns:
        The absolute value of each target.

    Raises:
        InputError: A target is unknown, repeated, not a number or out of range.
    """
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
            raise InputError(f"The target {name}={text} equals {value:.3g}, but must be {allowed}.")
        targets[name] = value
    return targets


def _number(name: str, text: Any) -> tuple[float, bool]:
    """Return a target's number, and whether it is a multiple of the observed value."""
    plain = str(text).strip().lower()
    try:
        return float(plain.strip("x*")), plain != plain.strip("x*")
    except ValueError:
        raise InputError(
            f"The target {name} has no number. Write {name}=0.5 for a value, or {name}=x2 for a "
            "factor."
        ) from None


def measure_statistics(graph: Graph, names: Iterable[str]) -> Targets:
    """Return the value of each named statistic in a graph."""
    return {name: measure(graph, name) for name in names}


def target_errors(targets: Targets, samples: Sequence[Targets]) -> Targets:
    """Return the samples' mean minus each target, in tolerances. From -1 to 1 counts as reached."""

    def error(name: str, wanted: float) -> float:
        least = {"assortativity": ASSORTATIVITY_TOLERANCE, "triangles": 1}.get(
            name, CLUSTERING_TOLERANCE
        )
        allowed = max(least, RELATIVE_TOLERANCE * wanted * (name != "assortativity"))
        return float(np.nan_to_num(np.mean([one[name] for one in samples]) - wanted) / allowed)

    return {name: error(name, wanted) for name, wanted in targets.items()}


def missed_target_messages(targets: Targets, samples: Sequence[Targets]) -> list[str]:
    """Return a warning for each of the targets that the samples' statistics did not reach."""
    return [
        f"The target {name} = {targets[name]:.4g} was not reached: the samples have "
        f"{np.mean([one[name] for one in samples]):.4g}. The degrees, the components and any "
        "other targets limit how far it can move."
        for name, error in target_errors(targets, samples).items()
        if abs(error) > 1
    ]
