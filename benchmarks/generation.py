"""How closely samples match a graph, given degrees: `python -m benchmarks.generation [PART...]`.

The parts are `graphs`, for graphopt, and `baselines`, for the classic generators and a VGAE.
"""

import sys

import numpy as np

from benchmarks.cells import run_cells
from benchmarks.formation_runs import EIGHT_STATISTICS, compare, data_path, fit, generate, show
from graphopt.graph_data.io.reading import read_graph
from graphopt.graph_data.metrics.comparison import compare_samples
from graphopt.graph_data.metrics.generators import BASELINES

GRAPHS = ["cora", "cora_ml", "pubmed", "citeseer", "power", "polblogs", "yeast", "usair", "ecoli"]
GRAPHS += ["cliques"]
COLUMNS = [*EIGHT_STATISTICS, "assortativity", "overlap", "structural_copying", "tell_apart_auc"]
BASELINE_SAMPLES = 5
VGAE_NODES = 5000


def vgae_samples(graph, rng):
    """Draw as many edges as the graph has, without replacement, by the decoder's odds."""
    from graphopt.link_models.pairs.vgae import train_vgae

    pairs = np.stack(np.triu_indices(graph.n, 1), axis=1)
    vectors = train_vgae(graph, seed=0, device_name="cpu").vectors
    logits = (vectors @ vectors.T)[pairs[:, 0], pairs[:, 1]]
    for _ in range(BASELINE_SAMPLES):
        noisy = logits - np.log(rng.standard_exponential(len(logits), np.float32) + 1e-30)
        yield graph.with_edges(pairs[np.argpartition(-noisy, graph.m)[: graph.m]])


def shuffle_edges(graph, seed):
    """The configuration model without lost edges: NetworKit's degree-preserving randomisation."""
    import networkit

    networkit.setSeed(seed, False)
    source = networkit.GraphFromCoo(tuple(np.ascontiguousarray(graph.edges.T)), n=graph.n)
    mixed = networkit.randomization.GlobalCurveball(source, 50).run().getGraph()
    return graph.with_edges(np.array(list(mixed.iterEdges())))


def measure_baseline(graph, variant):
    real, rng = read_graph(data_path(graph)), np.random.default_rng(0)
    if variant == "degrees kept":
        samples = [shuffle_edges(real, seed) for seed in range(BASELINE_SAMPLES)]
    elif variant == "VGAE":
        samples = list(vgae_samples(real, rng))
    else:
        samples = [BASELINES[variant](real, rng) for _ in range(BASELINE_SAMPLES)]
    table = compare_samples(real, samples, examine=True)
    return table["error"].fillna(table["mean"]).to_dict()


def measure_graph(graph):
    return compare(graph, generate(fit(graph)))


def graphs():
    results = run_cells("generation", measure_graph, [{"graph": graph} for graph in GRAPHS])
    show(results, ["graph"], ["mean_error", *COLUMNS])


def baselines():
    cells = [
        {"graph": graph, "variant": variant}
        for graph in GRAPHS
        for variant in [*BASELINES, "degrees kept", "VGAE"]
        if variant != "VGAE" or read_graph(data_path(graph)).n <= VGAE_NODES
    ]
    show(run_cells("generation-baselines", measure_baseline, cells), ["graph", "variant"], COLUMNS)


PARTS = {part.__name__: part for part in (graphs, baselines)}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
