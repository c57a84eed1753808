"""What-if: a process whose expert ends at other statistics than the observed graph's."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from graphopt.envs.degrees.process import UNKNOWN_AT_OTHER_SIZES, DegreeProcess
from graphopt.envs.kernel.partial_graph import POOLED, STATISTICS

FREED = {
    "clustering": ("triangles", "four_cycles", "path_length"),
    "triangles": ("clustering", "four_cycles", "path_length"),
    "assortativity": ("triangles", "four_cycles", "path_length"),
    "path_length": ("edges_within_groups",),
}
"""What can have a target, and what cannot then be expected to stay as observed."""
TARGETED_SHARE, UNKNOWN_SHARE = 0.4, 0.1
"""Of the episodes of pretraining: with targets, and with the unknowns of another size."""
DRAWN = {"clustering": 0.5, "assortativity": 0.4, "triangles": 0.2, "path_length": 0.15}
"""How often each is among the targets."""
FACTORS = {"clustering": (0.3, 2.0), "triangles": (0.3, 2.0), "path_length": (0.75, 1.4)}
ASSORTATIVITY_SHIFT = 0.2


def observed(process: DegreeProcess) -> dict[str, float]:
    """The expert's last statistics. Triangles are counted per edge."""
    return {name: float(process.reference[-1, STATISTICS.index(name)]) for name in FREED}


def with_targets(
    process: DegreeProcess, targets: Mapping[str, float], rng: np.random.Generator
) -> DegreeProcess:
    """Move the goal to the targets, and bend the expert's trajectories to end there."""
    experts, shift = process.experts.copy(), np.zeros(len(STATISTICS))
    time, before = np.linspace(0, 1, process.steps + 1), observed(process)
    for name, value in targets.items():
        column = STATISTICS.index(name)
        shift[column], course = value - before[name], process.reference[:, column]
        if name == "assortativity":
            course = np.sqrt(time)  # The hubs, which decide it, have early turns.
        experts[..., column] += shift[column] * (course / course[-1] if course[-1] else time)
    freed = {*process.unknown, *STATISTICS[-POOLED:], *(n for name in targets for n in FREED[name])}
    given = replace(process.conditioning, colour=None)
    if "path_length" in targets:  # Closed groups allow no shortcuts.
        given = replace(given, is_closed=False)
    closure = next((name for name in ("clustering", "triangles") if name in targets), None)
    if closure and before[closure]:
        given = given.scaled_clustering(targets[closure] / before[closure], rng)
    unknown = tuple(sorted(freed - targets.keys()))
    goal = process.goal and replace(process.goal.moved(targets, unknown), keeps_groups=not targets)
    changed = replace(process, conditioning=given, experts=experts, shift=shift)
    return replace(changed, unknown=unknown, goal=goal)


def varied(env: DegreeProcess, rng: np.random.Generator) -> DegreeProcess:
    """The process as an episode of pretraining meets it, so that the policy learns all its uses."""
    kind = rng.random()
    if kind < UNKNOWN_SHARE:
        return replace(env, unknown=UNKNOWN_AT_OTHER_SIZES)
    names = [name for name, often in DRAWN.items() if rng.random() < often] or ["clustering"]
    if kind < 1 - TARGETED_SHARE:
        return env
    targets = observed(env)
    targets["assortativity"] += rng.uniform(-ASSORTATIVITY_SHIFT, ASSORTATIVITY_SHIFT)
    for name, bounds in FACTORS.items():
        targets[name] *= np.exp(rng.uniform(*np.log(bounds)))
    if "clustering" in names:
        names = [name for name in names if name != "triangles" or rng.random() < 0.3]
    return with_targets(env, {name: targets[name] for name in names}, rng)
