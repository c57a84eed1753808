"""How alike the samples are: `python -m benchmarks.generation [PART...]`.

Parts: graphs, limit, baselines. Each row is the mean of 5 samples from one fit.
"""

import sys

import numpy as np

from benchmarks.cells import run_cells
from benchmarks.formation_runs import SAMPLES, load_graph, measure_fit, quality, show
from graphopt.graph_data.metrics.generators import BASELINES

GRAPHS = ["cora", "cora_ml", "pubmed", "citeseer", "power", "polblogs", "yeast", "usair", "ecoli"]
GRAPHS += ["BA-100", "ER-500", "cliques"]
VGAE_NODES = 5000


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


def fits(graphs, variants):
    cells = [{"graph": g, "seed": 0, "variant": v} for v in variants for g in graphs]
    results = run_cells("generation", measure_fit, cells)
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
    "graphs": lambda: fits(GRAPHS, ["default"]),
    "limit": lambda: fits(["usair", "ecoli"], ["overlap limit"]),
    "baselines": baselines,
}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
