"""Graphs of known mechanisms, with what `explain` should call each."""

import networkx as nx
import numpy as np


def chung_lu(rng, n, within=0.0, blocks=1):
    """Pareto weights. A share `within` of the edges is drawn inside a block."""
    weight, m = rng.pareto(2.0, n).clip(max=12) + 1, int(n * rng.uniform(3, 6))
    block, pairs = np.arange(n) % blocks, []
    for u in rng.choice(n, m, p=weight / weight.sum()):
        odds = weight * (block == block[u]) if rng.random() < within else weight
        pairs.append((u, rng.choice(n, p=odds / odds.sum())))
    return nx.Graph((int(u), int(v)) for u, v in pairs if u != v)


def forest_fire(rng, n):
    graph = nx.empty_graph(1)
    for new in range(1, n):
        burning = [int(rng.integers(new))]
        for node in burning:
            unburnt = [other for other in graph[node] if other not in burning]
            burning += rng.permutation(unburnt)[: rng.geometric(0.62) - 1].astype(int).tolist()
        graph.add_edges_from((new, node) for node in burning)
    return graph


def blocks(rng, n, seed):
    count, degree = int(rng.integers(3, 9)), rng.uniform(6, 14)
    return nx.planted_partition_graph(
        count, n // count, 0.85 * degree * count / n, 0.15 * degree / n, seed
    )


FAMILIES = {
    "Erdos-Renyi": lambda r, n, s: nx.gnm_random_graph(n, int(n * r.uniform(1.5, 8)), s),
    "Barabasi-Albert": lambda r, n, s: nx.barabasi_albert_graph(n, int(r.integers(2, 7)), s),
    "Holme-Kim": lambda r, n, s: nx.powerlaw_cluster_graph(
        n, int(r.integers(2, 6)), r.uniform(0.3, 0.9), s
    ),
    "Watts-Strogatz": lambda r, n, s: nx.watts_strogatz_graph(
        n, 2 * int(r.integers(2, 7)), r.uniform(0.03, 0.3), s
    ),
    "a block model": blocks,
    "degree-corrected": lambda r, n, s: chung_lu(r, n, 0.8, int(r.integers(3, 9))),
    "Chung-Lu": lambda r, n, s: chung_lu(r, n),
    "geometric": lambda r, n, s: nx.random_geometric_graph(n, (r.uniform(2, 4) / n) ** 0.5, seed=s),
    "grid": lambda r, n, s: nx.grid_2d_graph(side := int(r.integers(8, 25)), n // side),
    "path": lambda r, n, s: nx.path_graph(n),
    "random tree": lambda r, n, s: nx.random_labeled_tree(n, seed=s),
}
"""Each is named by words of the right answer."""
UNKNOWN = {
    "forest fire": lambda r, n, s: forest_fire(r, n),
    "duplication": lambda r, n, s: nx.duplication_divergence_graph(n, r.uniform(0.3, 0.5), s),
    "honeycomb": lambda r, n, s: nx.hexagonal_lattice_graph(
        a := int(r.integers(6, 16)), n // 2 // a
    ),
}
"""These are neither among the models of `explain` nor among the synthetic graphs of pretraining."""


def planted(family, seed):
    """300 to 1,500 nodes. Parameters are drawn with the seed."""
    rng = np.random.default_rng([seed, len(family)])
    graph = (FAMILIES | UNKNOWN)[family](rng, int(rng.integers(300, 1500)), seed)
    return nx.Graph(nx.convert_node_labels_to_integers(graph).edges)
