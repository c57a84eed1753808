"""Test which textbook model could have produced a graph."""

import numpy as np

from graphopt.graph_data.metrics.profile import Profile
from graphopt.graph_data.metrics.textbook import MODELS, Draw, Rng

NONE = "none of these"
DRAWS, DRAWN_EDGES = 10, 40_000
"""Fewer than DRAWS graphs are sampled from a model if they would exceed DRAWN_EDGES in total."""
DEVIATIONS = 3.5
TOLERANCES = {
    "degree_spread": (0.005, 0.015),
    "log_max_degree": (0.15, 0),
    "clustering": (0.002, 0.035),
    "mean_core": (0, 0.04),
    "assortativity": (0.015, 0),
    "largest_component": (0.02, 0),
    "path_length": (0, 0.025),
    "modularity": (0.008, 0.025),
    "four_cycles_per_edge": (0.003, 0.07),
}
"""The statistics to check, cheapest first. Each has an absolute and a relative tolerance, which
widen the spread of the model's samples to allow for error in its fitted parameters."""


def check_models(real: Profile, rng: Rng) -> tuple[str, dict[str, str]]:
    """Return the first model that fits `real`, or NONE, and why each earlier one was rejected."""
    ruled_out: dict[str, str] = {}
    for name, fit in MODELS.items():
        draw = fit(real, rng)
        mismatch = _mismatch(real, _draws(real, draw, rng)) if draw else "the degrees do not fit"
        if mismatch is None:
            return name, ruled_out
        ruled_out[name] = mismatch
    return NONE, ruled_out


def _draws(real: Profile, draw: Draw, rng: Rng) -> list[Profile]:
    count = int(np.clip(DRAWN_EDGES // real.graph.m, 1, DRAWS))
    return [Profile(draw(rng), rng) for _ in range(count)]


def _mismatch(real: Profile, drawn: list[Profile]) -> str | None:
    """Describe the first statistic in which the model's samples differ from the real graph."""
    for name, (absolute, relative) in TOLERANCES.items():
        ours, theirs = real.value(name), np.array([one.value(name) for one in drawn])
        deviation = np.hypot(theirs.std(), absolute + relative * abs(theirs.mean()))
        if abs(ours - theirs.mean()) > DEVIATIONS * deviation:
            return (
                f"{name.replace('_', ' ')} is {ours:.3g}, but this model gives {theirs.mean():.3g}"
            )
    return None
