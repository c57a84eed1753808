"""The statistics of a growing graph, and the features of a choice that raise each of them."""

import numpy as np
from scipy.special import xlogy

from graphopt.envs.growth import layout as own
from graphopt.envs.growth.features import Feature
from graphopt.envs.growth.layout import GrowingGraph
from graphopt.envs.kernel import layout as at
from graphopt.graph_data.metrics.statistics import local_clustering

RAISED_BY = {
    "edges": {Feature.IS_NODE: 1.0},
    "triangles": {Feature.COMMON_NEIGHBOURS: 1.0},
    "clustering": {Feature.CLUSTERING_GAIN: 1.0},
    "four_cycles": {Feature.THREE_PATHS: 0.5},
    "max_degree": {Feature.DEGREE_OVER_MOST: 1.0},
    "degree_spread": {Feature.DEGREE: 0.5},
    "components": {Feature.NO_PARTNER_YET: 1.0, Feature.SAME_COMPONENT: 1.0},
    "shortcuts": {Feature.IN_NEAREST: -1.0},
    "edges_between_communities": {Feature.IS_OUTSIDE: 1.0},
}
"""For each statistic, the logit weights that raise it. A newcomer's features act on stopping."""
STATISTICS = tuple(RAISED_BY)
DIRECTIONS = np.array([[one.get(f, 0) for f in Feature] for one in RAISED_BY.values()])
MAX_DEGREE = STATISTICS.index("max_degree")


def growth_statistics(graph: GrowingGraph) -> np.ndarray:
    """Return the current `STATISTICS`, all but the greatest degree divided by the final nodes."""
    n, m = graph.cursor[at.ACTIVE] + 1, graph.cursor[at.EDGES]
    node, edges = graph.node[:n], graph.edges[:m]
    degree, triangles = node[:, at.DEGREE], node[:, at.TRIANGLES]
    over_mean = degree * (n / max(2 * m, 1))
    counts = {
        "edges": m,
        "triangles": triangles.sum() / 3,
        "clustering": local_clustering(degree, triangles).sum(),
        "four_cycles": node[:, own.SQUARES].sum() / 3,
        "max_degree": graph.cursor[own.MAX_DEGREE] * len(graph.node),
        "degree_spread": 2 * xlogy(over_mean, over_mean).sum(),
        # Every graph has one component, so only the further ones grow with its size.
        "components": (node[:, at.PARENT] == np.arange(n)).sum() - 1,
        "shortcuts": graph.cursor[own.SHORTCUTS],
        "edges_between_communities": (edges[:, 1] < node[:, own.OPENED][edges[:, 0]]).sum(),
    }
    return np.array([counts[name] for name in STATISTICS]) / len(graph.node)
