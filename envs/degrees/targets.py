"""What-if: a process whose expert ends at other statistics than the observed graph's."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from graphopt.envs.degrees.process import UNKNOWN_AT_OTHER_SIZES, DegreeProcess
from graphopt.envs.kernel.features import Feature
from graphopt.envs.kernel.partial_graph import POOLED, STATISTICS

FREED = {
    "clustering": ("triangles", "four_cycles", "path_length"),
    "triangles": ("clustering", "four_cycles", "path_length"),
    "assortativity": ("triangles", "four_cycles", "path_length"),
    "path_length": ("edges_within_groups",),
}
"""What can have a target, and what cannot then be expected to stay as observed."""
RAISED_BY = {
    "clustering": {Feature.CLOSES_TRIANGLE: 1.0, Feature.CLUSTERING_GAIN: 1.0},
    "triangles": {Feature.CLOSES_TRIANGLE: 0.7, Feature.COMMON_NEIGHBOURS: 0.7},
    "assortativity": {Feature.LOG_DEGREE_PRODUCT: 0.8},
    "path_length": {Feature.WITHIN_THREE_HOPS: 0.7, Feature.SAME_GROUP: 1.0},
}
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
    """Bend the expert's trajectories so that they end at the targets."""
    experts, shift = process.experts.copy(), np.zeros(len(STATISTICS))
    time, before = np.linspace(0, 1, process.steps + 1), observed(process)
    for name, value in targets.items():
        column = STATISTICS.index(name)
        shift[column], course = value - before[name], process.reference[:, column]
        if name == "assortativity":
            course = np.sqrt(time)  # The hubs, which decide it, have early turns.
        experts[..., column] += shift[column] * (course / course[-1] if course[-1] else time)
    freed = {*process.unknown, *STATISTICS[-POOLED:], *(n for name in targets for n in FREED[name])}
    given = process.conditioning
    if "path_length" in targets:  # Closed groups allow no shortcuts.
        given = replace(given, is_closed=False)
    closure = next((name for name in ("clustering", "triangles") if name in targets), None)
    if closure and before[closure]:
        given = given.scaled_clustering(targets[closure] / before[closure], rng)
    unknown = tuple(sorted(freed - targets.keys()))
    return replace(process, conditioning=given, experts=experts, shift=shift, unknown=unknown)


def leaned(process: DegreeProcess, amounts: Mapping[str, float]) -> DegreeProcess:
    """Move the logit weights so as to raise each statistic, or by a negative amount lower it."""
    logit_weights = process.logit_weights.copy()
    for name, amount in amounts.items():
        for feature, weight in RAISED_BY[name].items():
            logit_weights[:, feature] += amount * weight
    return replace(process, logit_weights=logit_weights)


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
