"""What a fitted model is good for elsewhere: `python -m benchmarks.transfer [PART...]`.

Parts: size, reward, scores, use, paper.
"""

import sys
from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd
import torch
from sklearn.preprocessing import normalize
from torch_geometric.nn.models import GCN

import graphopt
from benchmarks.cells import run_cells
from benchmarks.formation_runs import SAMPLES, SEEDS, fitted, keep_ray, load_graph, quality, show
from graphopt.common.torch_state import arrays_of, seeded
from graphopt.graph_data.io.networks import to_networkx
from graphopt.graph_data.io.objects import to_kind
from graphopt.graph_data.io.reading import read_graph
from graphopt.graph_data.metrics.statistics import overlap, statistics
from graphopt.irl_service.reward import RewardTrainer

SIZE_STATISTICS = ["triangles", "clustering", "max_degree"]
PAPER_EPOCHS = 4


def mean_statistics(graphs):
    return pd.DataFrame([statistics(read_graph(graph)) for graph in graphs]).mean().to_dict()


def measure_size(source):
    if source == "real":
        return mean_statistics(nx.barabasi_albert_graph(1000, 4, seed=100 + i) for i in range(100))
    return mean_statistics(fitted(source, 0, "from scratch").generate(10, nodes=1000))


def size():
    """From BA-200 to 1,000 nodes. The nodes are new, so there is no overlap to measure."""
    sources = ["real", *(f"BA-200-{i}" for i in range(5))]
    results = run_cells("transfer-size", measure_size, [{"source": s} for s in sources])
    real, ours = results[SIZE_STATISTICS].iloc[0], results[SIZE_STATISTICS].iloc[1:].mean()
    print(pd.DataFrame({"real": real, "ours": ours, "error %": 100 * (ours / real - 1)}), "\n")


def measure_reward(seed, variant):
    source, target = fitted("cora", seed, "from scratch"), load_graph("citeseer")
    if variant == "blind":
        return quality(target, source.generate(SAMPLES, like=target, anonymous=False))
    if variant == "untrained reward":
        blank = RewardTrainer(source.process.env.state_size, source.settings, seed).network
        source = replace(source, reward=arrays_of(blank))
    lent = "untrained reward" if variant == "untrained reward" else "cora's reward"
    model = fitted("citeseer", seed, lent, reward_from=source)
    if variant == "same start, no SAC":
        model.policy = None
    return quality(target, model.generate(SAMPLES, anonymous=False))


def reward():
    for variants in (["cora's reward", "untrained reward", "blind"], ["same start, no SAC"]):
        cells = [{"seed": seed, "variant": variant} for variant in variants for seed in SEEDS]
        show(run_cells("transfer-reward", measure_reward, cells), ["variant"])


def measure_scores(graph, seed):
    """A degree-preserving swap moves two edges; 100% takes enough swaps to move nearly all."""
    model, copies = fitted(graph, seed, "from scratch"), []
    for swaps_per_edge in (0.053, 0.18, 3):
        swaps = int(swaps_per_edge * model.graph.m)
        copies.append(nx.double_edge_swap(to_networkx(model.graph), swaps, 100 * swaps, seed=seed))
    values = list(model.explain(*copies).scores.values())
    ordered = {"in_order": values == sorted(values, reverse=True)}
    return dict(zip(["source", "10%", "30%", "100%"], values, strict=True)) | ordered


def scores():
    graphs = ["cora", "citeseer", "power", "yeast"]
    cells = [{"graph": graph, "seed": seed} for graph in graphs for seed in SEEDS]
    print(run_cells("transfer-scores", measure_scores, cells).round(2).to_string(), "\n")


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
    sources = "real", "features, from scratch", "from scratch"
    cells = [{"seed": seed, "trained_on": on} for on in sources for seed in SEEDS]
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


PARTS = {part.__name__: part for part in (size, reward, scores, use, paper)}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
