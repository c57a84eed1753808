"""Condition the default process on targets, and take out the policy's steady miss of them."""

from dataclasses import replace

import numpy as np

from graphopt.common.torch_state import one_thread
from graphopt.envs.degrees.process import DegreeProcess
from graphopt.envs.degrees.targets import leaned, with_targets
from graphopt.envs.process import Act, rollout
from graphopt.graph_data.graph import Graph
from graphopt.processes.targets import Targets, measured, misses

ROUNDS, NEAR = 9, 0.4
EPISODES, EPISODE_EDGES = 12, 30_000
"""A round has fewer episodes where they would have more edges than this in all."""
STEP, LEAN = 0.6, 0.25


def aimed(
    process: DegreeProcess, policy: Act, targets: Targets, rng: np.random.Generator
) -> DegreeProcess:
    """Against the miss of some episodes, each round moves the values that the policy is told, and
    the logit weights that it corrects, since its actions reach only so far."""
    n, m = process.conditioning.n, process.conditioning.m
    settings = process.settings.model_copy(update={"subgraph_nodes": 0})
    process, told, tried = replace(process, settings=settings, informed=True), dict(targets), []
    leaning = dict.fromkeys(targets, 0.0)
    for _ in range(ROUNDS):
        aims = {name: value / m if name == "triangles" else value for name, value in told.items()}
        trial = with_targets(leaned(process, leaning), aims, np.random.default_rng(0))
        with one_thread():
            episodes = range(int(np.clip(EPISODE_EDGES // m, 1, EPISODES)))
            graphs = (Graph.numbered(n, rollout(trial, policy, rng).edges) for _ in episodes)
            samples = [measured(graph, targets) for graph in graphs]
        gaps = np.array(list(misses(targets, samples).values()))
        tried.append((np.square(gaps).sum(), trial))
        if (abs(gaps) < NEAR).all():
            break
        for (name, wanted), gap in zip(targets.items(), gaps, strict=True):
            leaning[name] -= np.clip(gap * LEAN, -1, 1)
            reached = float(np.nan_to_num(np.mean([one[name] for one in samples])))
            if name == "assortativity":
                told[name] += STEP * (wanted - reached)
            else:
                told[name] *= np.clip(wanted / max(reached, 1e-9), 0.5, 2) ** STEP
    return min(tried, key=lambda pair: pair[0])[1]
