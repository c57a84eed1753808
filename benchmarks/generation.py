"""How alike the samples are: `python -m benchmarks.generation [PART...]`.

Parts: cora, graphs, features, limit, baselines, ablations, weights. Each row is the mean of 5
graphs from each of 3 seeds.
"""

import sys
import time

import numpy as np

from benchmarks.cells import run_cells
from benchmarks.formation_runs import SAMPLES, SEEDS, fitted, load_graph, measure_fit, quality, show
from graphopt.common.torch_state import one_thread
from graphopt.envs.process import rollout
from graphopt.graph_data.metrics.generators import BASELINES

GRAPHS = ["cora", "cora_ml", "pubmed", "citeseer", "power", "polblogs", "yeast", "usair", "ecoli"]
GRAPHS += ["BA-100", "ER-500", "cliques"]
ABLATED = ["cora", "power", "yeast"]
WITHOUT_ONE_PART = ["cloning alone", "fixed distance", "no likelihood start", "no GNN"]
WITHOUT_ONE_PART += ["constant taste"]
VGAE_NODES = 5000
POPULATION, ELITE = 16, 4


def vgae_samples(graph, rng):
    """Draw as many edges as the graph has, without replacement, by the decoder's odds."""
    from graphopt.link_models.pairs.vgae import train_vgae

    pairs = np.stack(np.triu_indices(graph.n, 1), axis=1)
    vectors = train_vgae(graph, seed=0, device_name="cpu").vectors
    logits = (vectors @ vectors.T)[pairs[:, 0], pairs[:, 1]]
    for _ in range(SAMPLES):
        noisy = logits - np.log(rng.standard_exponential(len(logits), np.float32) + 1e-30)
        yield graph.with_edges(pairs[np.argpartition(-noisy, graph.m)[: graph.m]])


def swapped(graph, seed):
    """The configuration model without lost edges: NetworKit's degree-preserving randomisation."""
    import networkit

    networkit.setSeed(seed, False)
    source = networkit.GraphFromCoo(tuple(np.ascontiguousarray(graph.edges.T)), n=graph.n)
    mixed = networkit.randomization.GlobalCurveball(source, 50).run().getGraph()
    return graph.with_edges(np.array(list(mixed.iterEdges())))


def measure_baseline(graph, variant):
    real, rng = load_graph(graph), np.random.default_rng(0)
    if variant == "degrees kept":
        return quality(real, [swapped(real, seed) for seed in range(SAMPLES)])
    if variant == "VGAE":
        return quality(real, vgae_samples(real, rng))
    return quality(real, [BASELINES[variant](real, rng) for _ in range(SAMPLES)])


def constant_correction(graph, seed):
    """One action for all steps, by the cross-entropy method, in the time that SAC's epochs took."""
    model = fitted(graph, seed, "from scratch")
    formation, rng = model.process.env, np.random.default_rng(seed)
    deadline = time.monotonic() + sum(row["seconds"] for row in model.metrics)

    def episode(action):
        return rollout(formation, lambda _: action, rng)

    mean, spread = np.zeros(formation.action_size), np.full(formation.action_size, 0.4)
    with one_thread():
        while time.monotonic() < deadline:
            actions = rng.normal(mean, spread, (POPULATION, len(mean))).clip(-1, 1)
            gaps = [np.square(episode(action).observe()[:-1]).mean() for action in actions]
            elite = actions[np.argsort(gaps)[:ELITE]]
            mean, spread = elite.mean(axis=0), 0.7 * spread + 0.3 * elite.std(axis=0)
        graphs = [model.graph.with_edges(episode(mean).edges) for _ in range(SAMPLES)]
    return quality(model.graph, graphs)


def measure(graph, seed, variant):
    if variant == "constant taste":
        return constant_correction(graph, seed)
    return measure_fit(graph, seed, variant)


def fits(graphs, variants):
    cells = [{"graph": g, "seed": s, "variant": v} for s in SEEDS for v in variants for g in graphs]
    results = run_cells("generation", measure, cells)
    if not results.empty:
        show(results.sort_values("graph", key=lambda g: g.map(graphs.index), kind="stable"), KEYS)


def baselines():
    cells = [
        {"graph": graph, "variant": variant}
        for graph in GRAPHS
        for variant in [*BASELINES, "degrees kept", "VGAE"]
        if variant != "VGAE" or load_graph(graph).n <= VGAE_NODES
    ]
    show(run_cells("generation-baselines", measure_baseline, cells), KEYS)


KEYS = ["graph", "variant"]
PARTS = {
    "cora": lambda: fits(["cora"], ["default", "quick", "features"]),
    "graphs": lambda: fits(GRAPHS, ["default"]),
    "features": lambda: fits(["cora_ml", "citeseer"], ["features"]),
    "limit": lambda: fits(["usair", "ecoli"], ["overlap limit"]),
    "baselines": baselines,
    "ablations": lambda: fits(ABLATED, ["default", "quick", "from scratch", *WITHOUT_ONE_PART]),
    "weights": lambda: fits(["cora"], ["from scratch", "importance weights"]),
}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
