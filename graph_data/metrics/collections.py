"""Compare two collections of graphs by maximum mean discrepancy (MMD), uniqueness and novelty.

Descriptors, kernel and bandwidths are those of GRAN (Liao et al., 2019), which later papers use.
"""

from collections.abc import Callable, Sequence

import numpy as np
import scipy.sparse as sp
from scipy.spatial.distance import cdist

from graphopt.graph_data.graph import Graph
from graphopt.graph_data.metrics.counting import triangles_per_node
from graphopt.graph_data.metrics.statistics import local_clustering, wl_colours

MOST_NODES = 5000
"""The limit for one graph in a collection, because its spectrum takes cubic time."""
# For each orbit of the connected graphlets of three and four nodes, in ORCA's order: the
# graphlet's size, its isomorphism class in igraph, and how many of its nodes are in the orbit.
ORBITS = (
    *((3, 2, 2), (3, 2, 1), (3, 3, 3)),  # path, triangle
    *((4, 6, 2), (4, 6, 2), (4, 4, 3), (4, 4, 1), (4, 8, 4)),  # path, star, cycle
    *((4, 7, 1), (4, 7, 2), (4, 7, 1), (4, 9, 2), (4, 9, 2), (4, 10, 4)),  # paw, diamond, clique
)


def degree_histogram(graph: Graph) -> np.ndarray:
    """Return the share of nodes with each degree."""
    return np.bincount(graph.degrees) / graph.n


def clustering_histogram(graph: Graph) -> np.ndarray:
    """Return the distribution of local clustering coefficients, in 100 bins."""
    adjacency = graph.adjacency()
    local = local_clustering(graph.degrees, triangles_per_node(adjacency.indptr, adjacency.indices))
    return np.histogram(local, 100, (0, 1))[0] / graph.n


def orbit_counts(graph: Graph) -> np.ndarray:
    """Return the mean number of times that a node is in each graphlet orbit."""
    import igraph

    counted = igraph.Graph(graph.n, graph.edges.tolist())
    graphlets = {size: counted.motifs_randesu(size) for size in (3, 4)}
    totals = [graphlets[size][kind] * members for size, kind, members in ORBITS]
    return np.array([2 * graph.m, *totals]) / graph.n


def spectral_histogram(graph: Graph) -> np.ndarray:
    """Return the distribution of the normalised Laplacian's eigenvalues, in 200 bins."""
    laplacian = sp.csgraph.laplacian(graph.adjacency().toarray().astype(float), normed=True)
    return np.histogram(np.linalg.eigvalsh(laplacian).clip(0, 2), 200, (-1e-5, 2))[0] / graph.n


DESCRIPTORS: dict[str, tuple[Callable[[Graph], np.ndarray], float]] = {
    "degree_mmd": (degree_histogram, 1.0),
    "clustering_mmd": (clustering_histogram, 0.1),
    "orbit_mmd": (orbit_counts, 30.0),
    "spectral_mmd": (spectral_histogram, 1.0),
}
"""Each MMD's descriptor and kernel bandwidth."""


def squared_mmds(first: Sequence[Graph], second: Sequence[Graph]) -> dict[str, float]:
    """Return the biased estimates of squared MMD, with a Gaussian kernel on total variation."""
    witness = np.repeat([1 / len(first), -1 / len(second)], [len(first), len(second)])
    found = {}
    for name, (describe, bandwidth) in DESCRIPTORS.items():
        rows = [describe(graph) for graph in (*first, *second)]
        width = max(map(len, rows))
        table = np.stack([np.pad(row, (0, width - len(row))) for row in rows])
        variation = cdist(table, table, "cityblock") / 2
        found[name] = float(abs(witness @ np.exp(-((variation / bandwidth) ** 2) / 2) @ witness))
    return found


def novelty_rates(real: Sequence[Graph], samples: Sequence[Graph]) -> dict[str, float]:
    """Return the percentages of samples that are unique, and that match no real graph (novel).

    Graphs that Weisfeiler-Lehman colours cannot tell apart count as the same.
    """
    ours, theirs = (
        [np.sort(wl_colours(graph, rounds=6)).tobytes() for graph in graphs]
        for graphs in (samples, real)
    )
    known = set(theirs)
    return {
        "unique": 100 * len(set(ours)) / len(ours),
        "novel": 100 * sum(key not in known for key in ours) / len(ours),
    }
