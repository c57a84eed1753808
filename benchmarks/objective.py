"""The example's objective beside greedy swaps with as many calls: `python -m benchmarks.objective`.

The constants of the objective's term were chosen on usair and power.
"""

import random

import networkx as nx
import numpy as np

import graphopt
from benchmarks.cells import DATA, run_cells
from examples.robustness import robustness
from graphopt.graph_data.metrics.statistics import overlap
from graphopt.graph_data.metrics.tell_apart import tell_apart

GRAPHS, SEEDS = ["usair", "cora", "power"], [0]


def as_networkx(graph):
    result = nx.empty_graph(graph.n)
    result.add_edges_from(graph.edges.tolist())
    return result


def greedy(real, calls, seed):
    """Swap the ends of two random edges of the real graph, and keep that if the score rises."""
    rng, edges, graph = random.Random(seed), real.edges.tolist(), as_networkx(real)
    best = robustness(graph)
    while calls := calls - 1:
        while True:
            i, j = rng.sample(range(real.m), 2)
            (a, b), (c, d) = edges[i], rng.sample(edges[j], 2)
            if len({a, b, c, d}) == 4 and not (graph.has_edge(a, d) or graph.has_edge(c, b)):
                break
        old, new = [(a, b), (c, d)], [(a, d), (c, b)]
        graph.remove_edges_from(old)
        graph.add_edges_from(new)
        if (value := robustness(graph)) > best:
            best, (edges[i], edges[j]) = value, new
        else:
            graph.remove_edges_from(new)
            graph.add_edges_from(old)
    return real.with_edges(np.array(edges))


def measure(graph, seed):
    calls = []

    def counted(sample):
        calls.append(1)
        return robustness(sample)

    model = graphopt.fit(DATA / graph, preset="quick", seed=seed, objective=counted)
    real, samples = model.graph, {}
    samples["ours"] = next(model.samples(1, seed))
    samples["greedy"] = greedy(real, len(calls), seed)
    model.objective = None
    samples["no objective"] = next(model.samples(1, seed))
    result = {"calls": len(calls), "real": robustness(as_networkx(real))}
    for (name, sample), auc in zip(
        samples.items(), tell_apart(real, [*samples.values()]), strict=True
    ):
        result[name] = robustness(as_networkx(sample))
        result |= {f"{name} AUC": auc, f"{name} overlap": overlap(real, sample)}
    return result


if __name__ == "__main__":
    cells = [{"graph": graph, "seed": seed} for seed in SEEDS for graph in GRAPHS]
    print(run_cells("objective", measure, cells).round(3).to_string(index=False))
