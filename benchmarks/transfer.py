"""What a fitted model is good for elsewhere: `python -m benchmarks.transfer [PART...]`.

Parts: size, use, paper.
"""

import sys

import networkx as nx
import numpy as np
import pandas as pd
import torch
from sklearn.preprocessing import normalize
from torch_geometric.nn.models import GCN

import graphopt
from benchmarks.cells import run_cells
from benchmarks.formation_runs import SAMPLES, fitted, keep_ray, load_graph, quality, show
from graphopt.common.torch_state import seeded
from graphopt.graph_data.io.objects import to_kind
from graphopt.graph_data.io.reading import read_graph
from graphopt.graph_data.metrics.statistics import overlap, statistics

SIZE_STATISTICS = ["triangles", "clustering", "max_degree"]
PAPER_EPOCHS = 4


def mean_statistics(graphs):
    return pd.DataFrame([statistics(read_graph(graph)) for graph in graphs]).mean().to_dict()


def measure_size(source):
    if source == "real":
        return mean_statistics(nx.barabasi_albert_graph(1000, 4, seed=100 + i) for i in range(100))
    return mean_statistics(fitted(source, 0).generate(10, nodes=1000))


def size():
    """From BA-200 to 1,000 nodes. The nodes are new, so there is no overlap to measure."""
    sources = ["real", *(f"BA-200-{i}" for i in range(5))]
    results = run_cells("transfer-size", measure_size, [{"source": s} for s in sources])
    real, ours = results[SIZE_STATISTICS].iloc[0], results[SIZE_STATISTICS].iloc[1:].mean()
    print(pd.DataFrame({"real": real, "ours": ours, "error %": 100 * (ours / real - 1)}), "\n")


def gcn_accuracy(graph, real, seed):
    """Kipf and Welling's GCN, trained and stopped early on one graph, and tested on the real."""
    seen, tested = to_kind(graph, "pyg"), to_kind(real, "pyg")
    features = torch.tensor(normalize(real.features, "l1").toarray()).to_sparse_csr()
    with seeded(seed):
        network = GCN(features.shape[1], 16, 2, int(seen.y.max()) + 1, dropout=0.5)
        optimiser = torch.optim.Adam(network.parameters(), 0.01, weight_decay=5e-4)
        best = -1.0, 0.0

        def accuracy(data, mask):
            guesses = network.eval()(features, data.edge_index).argmax(dim=1)
            return 100 * (guesses == data.y)[mask].float().mean().item()

        for _ in range(200):
            logits = network.train()(features, seen.edge_index)[seen.train_mask]
            optimiser.zero_grad()
            torch.nn.functional.cross_entropy(logits, seen.y[seen.train_mask]).backward()
            optimiser.step()
            if (validation := accuracy(seen, seen.val_mask)) > best[0]:
                best = validation, accuracy(tested, tested.test_mask)
    return best[1]


def measure_use(seed, trained_on):
    """A GCN on each of five graphs: the real one, or those of a variant of the fit."""
    real = load_graph("cora")
    graphs = [real] * SAMPLES
    if trained_on != "real":
        graphs = list(fitted("cora", seed, trained_on).samples(SAMPLES, seed))
    scores = [gcn_accuracy(graph, real, SAMPLES * seed + i) for i, graph in enumerate(graphs)]
    return {"accuracy": np.mean(scores), "overlap": np.mean([overlap(real, g) for g in graphs])}


def use():
    sources = "real", "default"
    cells = [{"seed": 0, "trained_on": on} for on in sources]
    show(run_cells("transfer-use", measure_use, cells), ["trained_on"], ["accuracy", "overlap"])


def measure_paper(epochs):
    keep_ray()
    model = graphopt.fit(load_graph("BA-100"), preset="paper", epochs=epochs)
    graphs = model.generate(SAMPLES, anonymous=False)
    made = {"edges_made": np.mean([graph.number_of_edges() for graph in graphs])}
    return (
        quality(model.graph, graphs) | made | {"seconds": sum(r["seconds"] for r in model.metrics)}
    )


def paper():
    print(run_cells("transfer-paper", measure_paper, [{"epochs": PAPER_EPOCHS}]).round(2).T, "\n")


PARTS = {part.__name__: part for part in (size, use, paper)}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
