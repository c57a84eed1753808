"""What revision and its reward contribute: `python -m benchmarks.revision [PART...]`.

The parts are `hard`, `targets` and `kernel`. No setting was chosen on the hard graphs, and the
built-in model was not trained on them.
"""

import sys
import time
from dataclasses import replace

import numpy as np
import pandas as pd

import graphopt
from benchmarks.cells import run_cells
from benchmarks.formation_runs import (
    compare,
    corpus_names,
    data_path,
    fit,
    generate,
    generate_control,
    show,
)
from benchmarks.rewiring import is_reachable
from graphopt.envs.process import rollout
from graphopt.envs.revision import layout
from graphopt.envs.revision.reward import untrained_reward
from graphopt.graph_data.io.reading import read_graph
from graphopt.graph_data.metrics.statistics import measure
from graphopt.processes.targets import target_errors

SEEDS = (0, 1, 2)
HARD = ["munin", "link-pedigree", "boards_gender_2m", "cpan-authors", "columbia-mobility"]
HARD += ["DNC-emails", "web-EPA"]
CHANGES = {"clustering": (0.5, 1.5), "assortativity": (-0.1, 0.1)}
"""Factors of the clustering, and shifts of the assortativity."""


def without_revision(model):
    settings = model.settings.model_copy(update={"sweeps": 0})
    return replace(model, process=replace(model.process, settings=settings))


def constant_action(model):
    """In every step, the mean of the actions that the policy took in one episode on this graph."""
    actions = rollout(model.process.env, model.policy, np.random.default_rng(0)).actions
    return replace(model, policy=lambda observation: np.mean(actions, axis=0))


CONTROLS = {
    "untrained reward": lambda model: replace(model, reward=untrained_reward(model.seed)),
    "linear reward": lambda model: replace(
        model, reward={name: 0 * weights for name, weights in model.reward.items()}
    ),
    "constant action": constant_action,
    "no policy": lambda model: replace(model, policy=None),
    "no revision": without_revision,
}
"""All share one fit and one budget of edits. Every reward's last layer adapts during revision."""


def measure_hard(graph, seed):
    run = fit(graph, seed=seed)
    found = {"default": compare(graph, generate(run, count=1))}
    for name, change in CONTROLS.items():
        found[name] = compare(graph, generate_control(change(graphopt.load(run)), count=1))
    return {
        name: {"auc": max(one["tell_apart_auc"], 0.5), "overlap": one["overlap"]}
        | {"error": one["mean_error"]}
        for name, one in found.items()
    }


def hard():
    cells = [{"graph": graph, "seed": seed} for seed in SEEDS for graph in HARD]
    results = run_cells("revision-hard", measure_hard, cells)
    for figure in ("auc", "overlap", "error"):
        table = results[["default", *CONTROLS]].map(lambda cell, figure=figure: cell[figure])
        print(figure, table.groupby(results.graph, sort=False).mean().round(2), sep="\n")
        print(table.groupby(results.seed).mean().round(3), table.mean().round(3), sep="\n")


def wanted_value(graph, name, change):
    value = measure(read_graph(data_path(graph)), name)
    return value * change if name == "clustering" else value + change


def measure_reachable(graph, name, change):
    wanted = wanted_value(graph, name, change)
    return {
        "reachable": bool(
            abs(wanted) <= 1 and is_reachable(read_graph(data_path(graph)), name, wanted)
        )
    }


def measure_targets(graph, targets):
    """Ask one run for each of its targets in turn."""
    run, rows = fit(graph), []
    for name, change in targets:
        wanted = {name: wanted_value(graph, name, change)}
        (sample,) = generate(run, "--target", f"{name}={wanted[name]}", count=1)
        is_reached = bool(abs(target_errors(wanted, [sample])[name]) <= 1)
        row = {"name": name, "wanted": wanted[name], "value": sample[name], "reached": is_reached}
        rows.append({"graph": graph, **row, "overlap": sample["overlap"]})
    return {"rows": rows}


def targets():
    """Measure the targets on corpus/test that greedy edge swaps can reach."""
    cells = [
        {"graph": graph, "name": name, "change": change}
        for graph in corpus_names("test")
        for name in CHANGES
        for change in CHANGES[name]
    ]
    reachable = run_cells("revision-reachable", measure_reachable, cells).query("reachable")
    cells = [
        {"graph": graph, "targets": rows[["name", "change"]].to_numpy().tolist()}
        for graph, rows in reachable.groupby("graph")
    ]
    results = pd.DataFrame(run_cells("revision-targets", measure_targets, cells).rows.sum())
    print(results[~results.reached].round(3).to_string())
    print(f"{results.reached.sum()} of {len(results)}, overlap {results.overlap.median():.0f}%")


def measure_kernel(graph):
    """Profile one core over a whole revision, including its searches for shortest paths."""
    model = graphopt.load(fit(graph))
    episode = rollout(model.process.revising_env, model.policy, np.random.default_rng(0))
    episode.revise(model.reward, 1)
    began = time.process_time()
    episode.revise(model.reward, model.settings.sweeps)
    seconds, counts = time.process_time() - began, episode.revised.scratch.counts
    return {
        "seconds": seconds,
        "edits_a_second": counts[layout.PROPOSED] / seconds,
        "accepted_share": 100 * counts[layout.ACCEPTED] / counts[layout.PROPOSED],
    }


def kernel():
    cells = [{"graph": graph} for graph in ("power", "cora", "yeast", "polblogs")]
    results = run_cells("revision-kernel", measure_kernel, cells, workers=1)
    show(results, ["graph"], ["seconds", "edits_a_second", "accepted_share"])


PARTS = {part.__name__: part for part in (hard, targets, kernel)}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
