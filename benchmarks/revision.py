"""What revision and its reward earn: `python -m benchmarks.revision [PART...]`.

Parts: hard, targets, kernel. No setting was chosen on the hard graphs, and the built-in model has
not met them.
"""

import sys
import time
import warnings
from dataclasses import replace
from functools import cache

import numpy as np

import graphopt
from benchmarks.cells import run_cells
from benchmarks.formation_runs import EIGHT, SEEDS, corpus_names, fitted, load_graph, quality, show
from benchmarks.rewiring import is_reachable
from graphopt.envs.process import rollout
from graphopt.envs.revision import layout
from graphopt.envs.revision.reward import untrained_reward
from graphopt.graph_data.metrics.statistics import measure, overlap
from graphopt.processes.targets import measured, misses, read_targets

HARD = ["munin", "link-pedigree", "boards_gender_2m", "cpan-authors", "columbia-mobility"]
HARD += ["DNC-emails", "web-EPA"]
CHANGES = {"clustering": (0.5, 1.5), "assortativity": (-0.1, 0.1)}
"""Factors of the clustering, and shifts of the assortativity."""


def unrevised(model):
    settings = model.settings.model_copy(update={"sweeps": 0})
    return replace(model, process=replace(model.process, settings=settings))


def constant_action(model):
    """In every step, the mean of the actions that the policy took in one episode on this graph."""
    actions = rollout(model.process.env, model.policy, np.random.default_rng(0)).actions
    return replace(model, policy=lambda observation: np.mean(actions, axis=0))


VARIANTS = {
    "default": lambda model: model,
    "untrained reward": lambda model: replace(model, reward=untrained_reward(model.seed)),
    "linear reward": lambda model: replace(
        model, reward={name: 0 * weights for name, weights in model.reward.items()}
    ),
    "constant action": constant_action,
    "no policy": lambda model: replace(model, policy=None),
    "no revision": unrevised,
}
"""All share one fit and one budget of edits. Every reward's last layer adapts during revision."""


def measure_hard(graph, seed):
    model, row = fitted(graph, seed), {}
    for name, varied in VARIANTS.items():
        found = quality(model.graph, varied(model).samples(1, 0))
        score = np.nanmean([found.get(key, np.nan) for key in EIGHT])
        row[name] = {"auc": max(found["tell_apart_auc"], 0.5), "overlap": found["overlap"]}
        row[name]["error"] = score
    return row


def hard():
    cells = [{"graph": graph, "seed": seed} for seed in SEEDS for graph in HARD]
    results = run_cells("revision-hard", measure_hard, cells)
    for figure in ("auc", "overlap", "error"):
        table = results[[*VARIANTS]].map(lambda cell, figure=figure: cell[figure])
        print(figure, table.groupby(results.graph, sort=False).mean().round(2), sep="\n")
        print(table.groupby(results.seed).mean().round(3), table.mean().round(3), sep="\n")


def wanted_value(graph, name, change):
    value = measure(load_graph(graph), name)
    return value * change if name == "clustering" else value + change


def measure_reachable(graph, name, change):
    wanted = wanted_value(graph, name, change)
    return {"reachable": bool(abs(wanted) <= 1 and is_reachable(load_graph(graph), name, wanted))}


@cache
def quick(graph):
    return graphopt.fit(load_graph(graph), preset="quick")


def measure_target(graph, name, change):
    model = quick(graph)
    targets = read_targets({name: wanted_value(graph, name, change)}, model.graph, None)
    with warnings.catch_warnings(action="ignore"):
        (sample,) = model.samples(1, 0, targets=targets)
    reached = measured(sample, targets)
    return {
        "wanted": targets[name],
        "value": reached[name],
        "reached": abs(misses(targets, [reached])[name]) <= 1,
        "overlap": overlap(model.graph, sample),
    }


def targets():
    """On corpus/test, those that greedy swaps reach."""
    cells = [
        {"graph": graph, "name": name, "change": change}
        for graph in corpus_names("test")
        for name in CHANGES
        for change in CHANGES[name]
    ]
    reachable = run_cells("revision-reachable", measure_reachable, cells).reachable
    cells = [cell for cell, is_kept in zip(cells, reachable, strict=True) if is_kept]
    results = run_cells("revision-targets", measure_target, cells)
    print(results[~results.reached.astype(bool)].round(3).to_string())
    print(f"{results.reached.sum():.0f} of {len(results)}, overlap {results.overlap.median():.0f}%")


def measure_kernel(graph):
    """One core's rate over a whole revision, with its searches for paths."""
    model = quick(graph)
    episode = rollout(model.process.revising_env, model.policy, np.random.default_rng(0))
    episode.revise(model.reward, 1)
    began = time.process_time()
    episode.revise(model.reward, model.settings.sweeps)
    seconds, counts = time.process_time() - began, episode.revised.scratch.counts
    return {
        "seconds": seconds,
        "judged_a_second": counts[layout.PROPOSED] / seconds,
        "accepted_share": 100 * counts[layout.ACCEPTED] / counts[layout.PROPOSED],
    }


def kernel():
    cells = [{"graph": graph} for graph in ("power", "cora", "yeast", "polblogs")]
    results = run_cells("revision-kernel", measure_kernel, cells, workers=1)
    show(results, ["graph"], ["seconds", "judged_a_second", "accepted_share"])


PARTS = {part.__name__: part for part in (hard, targets, kernel)}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
