"""Make a process aim at target statistics instead of the observed ones."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from graphopt.envs.degrees.process import UNKNOWN_AT_OTHER_SIZES, DegreeProcess
from graphopt.envs.kernel.partial_graph import POOLED, STATISTICS

FREED_BY_TARGET = {
    "clustering": ("triangles", "four_cycles", "path_length"),
    "triangles": ("clustering", "four_cycles", "path_length"),
    "assortativity": ("triangles", "four_cycles", "path_length"),
    "path_length": ("edges_within_groups",),
}
"""For each statistic that can have a target, the others that are then left unconstrained."""
TARGETED_SHARE, UNKNOWN_SHARE = 0.4, 0.1
"""The shares of pretraining episodes that have targets, and that imitate another graph size."""
TARGET_PROBABILITIES = {
    "clustering": 0.5,
    "assortativity": 0.4,
    "triangles": 0.2,
    "path_length": 0.15,
}
"""The probability that each statistic is among an episode's targets."""
FACTORS = {"clustering": (0.3, 2.0), "triangles": (0.3, 2.0), "path_length": (0.75, 1.4)}
ASSORTATIVITY_SHIFT = 0.2


def observed_statistics(process: DegreeProcess) -> dict[str, float]:
    """Return the observed value of each possible target. Triangles are counted per edge."""
    return {name: float(process.reference[-1, STATISTICS.index(name)]) for name in FREED_BY_TARGET}


def with_targets(
    process: DegreeProcess, targets: Mapping[str, float], rng: np.random.Generator
) -> DegreeProcess:
    """Return a process whose revision goal and expert trajectories end at the targets."""
    experts, shift = process.experts.copy(), np.zeros(len(STATISTICS))
    time, before = np.linspace(0, 1, process.steps + 1), observed_statistics(process)
    for name, value in targets.items():
        column = STATISTICS.index(name)
        shift[column], trajectory = value - before[name], process.reference[:, column]
        if name == "assortativity":
            trajectory = np.sqrt(time)  # Hubs decide it, and they act early.
        experts[..., column] += shift[column] * (
            trajectory / trajectory[-1] if trajectory[-1] else time
        )
    freed = {
        *process.unknown,
        *STATISTICS[-POOLED:],
        *(n for name in targets for n in FREED_BY_TARGET[name]),
    }
    given = replace(process.conditioning, colour=None)
    if "path_length" in targets:  # Closed groups allow no shortcuts.
        given = replace(given, is_closed=False)
    closure = next((name for name in ("clustering", "triangles") if name in targets), None)
    if closure and before[closure]:
        given = given.with_scaled_clustering(targets[closure] / before[closure], rng)
    unknown = tuple(sorted(freed - targets.keys()))
    goal = process.goal and replace(
        process.goal.with_statistics(targets, unknown), keeps_groups=not targets
    )
    changed = replace(process, conditioning=given, experts=experts, shift=shift)
    return replace(changed, unknown=unknown, goal=goal)


def vary_for_pretraining(env: DegreeProcess, rng: np.random.Generator) -> DegreeProcess:
    """Randomise a process for one pretraining episode, so the policy learns targets and sizes."""
    kind = rng.random()
    if kind < UNKNOWN_SHARE:
        return replace(env, unknown=UNKNOWN_AT_OTHER_SIZES)
    names = [name for name, often in TARGET_PROBABILITIES.items() if rng.random() < often] or [
        "clustering"
    ]
    if kind < 1 - TARGETED_SHARE:
        return env
    targets = observed_statistics(env)
    targets["assortativity"] += rng.uniform(-ASSORTATIVITY_SHIFT, ASSORTATIVITY_SHIFT)
    for name, bounds in FACTORS.items():
        targets[name] *= np.exp(rng.uniform(*np.log(bounds)))
    if "clustering" in names:
        names = [name for name in names if name != "triangles" or rng.random() < 0.3]
    return with_targets(env, {name: targets[name] for name in names}, rng)
