"""Time and memory of the formation: `python -m benchmarks.speed [PART...]`.

Parts: fits, update, repeat, kernel, large-fits, predict, million. Cells run one at a time, with the
whole machine. `predict` needs `large-fits` first.
"""

import subprocess
import sys
import time
from contextlib import suppress

import networkx as nx
import numpy as np
import pandas as pd
import psutil
import torch

import graphopt
from benchmarks.cells import DATA, WORK, run_cells
from benchmarks.formation_runs import SAMPLES, fitted, keep_ray
from graphopt.common.torch_state import one_thread
from graphopt.envs.process import rollout
from graphopt.graph_data.metrics.comparison import compare_samples

RUNS = WORK / "speed"
LARGE = ("github", "biogrid")


def timed(*words):
    """Run a command. Memory is the peak sum over its processes, with shared pages counted once."""
    began, peak = time.monotonic(), 0
    process = psutil.Popen([sys.executable, "-m", "graphopt", *map(str, words)])
    while True:
        with suppress(psutil.Error):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(one.memory_full_info().pss for one in family))
        with suppress(psutil.TimeoutExpired):
            if status := process.wait(timeout=2):
                raise subprocess.CalledProcessError(status, words)
            return {"seconds": time.monotonic() - began, "gigabytes": peak / 1e9}


def measure_fit(graph, preset):
    run = RUNS / f"{graph}-{preset}"
    cost = timed("fit", DATA / graph, "-o", run, "--preset", preset, "--overwrite")
    model = graphopt.load(run)
    table = compare_samples(model.graph, [*model.samples(SAMPLES if model.graph.m < 1e6 else 2, 0)])
    errors = table["error"].dropna().to_dict() | {"overlap": table["mean"]["overlap"]}
    spans = pd.DataFrame(model.metrics).filter(like="_seconds").median().to_dict()
    return cost | spans | errors


def measure_predict(graph):
    links = RUNS / f"{graph}-links.tsv"
    return timed("predict", RUNS / f"{graph}-default", "--top", 1000, "-o", links, "--overwrite")


def measure_update():
    """Milliseconds for an update through RLlib, drawing the batch included, and in a bare loop."""
    keep_ray()
    from graphopt.rllib_models.sac import ALPHA_RATE, SacNetworks, sac_losses
    from graphopt.rllib_models.training.algorithm import GraphOpt

    model = fitted("cora", 0)
    settings, process = model.settings, model.process.env
    algorithm = GraphOpt(model.process.task(frozen_reward=model.reward))
    algorithm.train()
    networks = SacNetworks(
        process.state_size + algorithm.task.context, process.action_size, settings, None
    )
    log_alpha = torch.zeros(1, requires_grad=True)
    groups = [*networks.parameter_groups().values(), ([log_alpha], ALPHA_RATE)]
    optimisers = [torch.optim.Adam(*group, fused=True) for group in groups]
    rows = algorithm.replay.sample(
        settings.batch_size, lambda _, b: b[:, 0], np.random.default_rng()
    )
    batch = {name: torch.tensor(column) for name, column in rows.items()}

    def plain():
        for _ in range(settings.updates):
            for optimiser in optimisers:
                optimiser.zero_grad()
            sum(sac_losses(batch, networks(batch), log_alpha, settings).values()).backward()
            for optimiser in optimisers:
                optimiser.step()
            networks.follow()

    times = {"rllib": [], "plain": []}
    with one_thread():
        for _ in range(7):
            for name, work in (("rllib", lambda: algorithm.update_learners(1)), ("plain", plain)):
                began = time.process_time()
                work()
                times[name].append(1000 * (time.process_time() - began) / settings.updates)
    algorithm.stop()
    medians = {name: np.median(values) for name, values in times.items()}
    return medians | {"ratio": medians["rllib"] / medians["plain"]}


def measure_repeat():
    """The command's fit of Cora against the API's, in another process and another Ray."""
    first, second = graphopt.load(RUNS / "cora-default"), fitted("cora", 0)
    pairs = [(first.policy.arrays, second.policy.arrays), (first.reward, second.reward)]
    return {
        "same_weights": all(np.array_equal(a[name], b[name]) for a, b in pairs for name in a),
        "same_graphs": first.generate()[0].edges == second.generate()[0].edges,
    }


def peer(nodes):
    """NetworkX's growth model with triangles, at about PubMed's mean degree."""
    return nx.powerlaw_cluster_graph(nodes, 2, 0.3, seed=0)


def measure_kernel():
    """Edges a second on one core. Both include setting up; `episode` adds the state and policy."""
    model = fitted("pubmed", 0)
    formation, logit_weights, rates = (
        model.process.env,
        model.process.step_weights(model.policy),
        {},
    )

    def kernel():
        partial = formation.episode(np.random.default_rng(0)).partial
        for weights, until in zip(logit_weights, formation.cuts[1:], strict=True):
            partial.grow(weights, until)
        return len(partial.edges)

    def episode():
        return len(rollout(formation, model.policy, np.random.default_rng(0)).edges)

    works = {"kernel": kernel, "episode": episode}
    works["networkx"] = lambda: peer(model.graph.n).number_of_edges()
    with one_thread():
        for name in [*works] * 5:
            began = time.process_time()
            rates[name] = max(rates.get(name, 0), works[name]() / (time.process_time() - began))
    return rates | {"ratio": rates["kernel"] / rates["networkx"]}


def measure_million(nodes):
    model = fitted("pubmed", 0)
    cost = timed("generate", model.path, "--nodes", nodes, "-o", RUNS / "large", "--overwrite")
    began = time.monotonic()
    theirs = peer(nodes)
    nx.write_edgelist(theirs, RUNS / "large" / "networkx.txt", data=False)
    their_rate = theirs.number_of_edges() / (time.monotonic() - began)
    edges = round(nodes * model.graph.m / model.graph.n)
    return cost | {"edges": edges, "rate_ratio": edges / cost["seconds"] / their_rate}


PARTS = {
    "fits": (measure_fit, [{"graph": "cora", "preset": p} for p in ("quick", "default")]),
    "update": (measure_update, [{}]),
    "repeat": (measure_repeat, [{}]),
    "kernel": (measure_kernel, [{}]),
    "large-fits": (measure_fit, [{"graph": g, "preset": "default"} for g in LARGE]),
    "predict": (measure_predict, [{"graph": "biogrid"}]),
    "million": (measure_million, [{"nodes": 4_450_000}]),
}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        print(run_cells(f"speed-{part}", *PARTS[part], workers=1).round(2).to_string(), "\n")
