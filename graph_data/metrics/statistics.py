"""The statistics by which two graphs are compared, and two measures of copying."""

from typing import TypeVar

import numpy as np
import pandas as pd
import scipy.sparse as sp
from scipy.stats import ks_2samp

from graphopt.graph_data.graph import Graph, pair_keys
from graphopt.graph_data.metrics import counting
from graphopt.graph_data.triples import KnowledgeGraph, among

G = TypeVar("G", Graph, KnowledgeGraph)
EXACT_PATHS_UP_TO = 20_000
PATH_SOURCES, KS_VALUES = 2048, 200_000
DIFFERENCES = ("assortativity", "reciprocity", "ks_", "tv_", "weight_correlation", "share_of_")
"""Name prefixes of the statistics near 0 or 1, whose errors are not given in percent."""


def statistics(graph: Graph) -> dict[str, float]:
    """Measure `graph`, which needs an edge. Above 20,000 nodes, path length is from a sample."""
    adjacency = graph.adjacency()
    lists = adjacency.indptr, adjacency.indices
    triangles = counting.triangles_per_node(*lists)
    return {
        "nodes": graph.n,
        "edges": graph.m,
        "triangles": int(triangles.sum() // 3),
        "clustering": float(local_clustering(graph.degrees, triangles).mean()),
        "largest_component": int(component_sizes(adjacency).max()),
        "max_degree": int(graph.degrees.max()),
        "four_cycles": int(counting.four_cycles(*lists)),
        "path_length": _path_length(adjacency),
        "spectral_radius": _spectral_radius(adjacency),
        "mean_core": float(counting.core_numbers(*lists).mean()),
        "assortativity": assortativity(graph),
    }


def measure(graph: Graph, name: str) -> float:
    """Return one statistic: mean_degree, assortativity, path_length, triangles or clustering."""
    if name in ("mean_degree", "assortativity"):
        return 2 * graph.m / graph.n if name == "mean_degree" else assortativity(graph)
    adjacency = graph.adjacency()
    if name == "path_length":
        return _path_length(adjacency)
    triangles = counting.triangles_per_node(adjacency.indptr, adjacency.indices)
    if name == "triangles":
        return int(triangles.sum() // 3)
    return float(local_clustering(graph.degrees, triangles).mean())


def errors(real: dict[str, float], other: dict[str, float]) -> dict[str, float]:
    """Return each statistic's absolute error in `other`, as a percentage of its `real` value.

    It is NaN if only the real value is 0. For `DIFFERENCES` it is the absolute difference itself.
    """

    def error(name: str) -> float:
        difference = abs(other[name] - real[name])
        if name.startswith(DIFFERENCES) or difference == 0:
            return difference
        return 100 * difference / real[name] if real[name] else float("nan")

    return {name: error(name) for name in real if name in other}


def ks_distance(ours: np.ndarray, theirs: np.ndarray) -> float:
    """Return the Kolmogorov-Smirnov distance. Long lists are thinned to evenly spaced ranks."""
    thinned = (np.sort(one)[:: len(one) // KS_VALUES + 1] for one in (ours, theirs))
    with np.errstate(divide="ignore"):  # The p-value of a single number is not defined.
        return float(ks_2samp(*thinned, method="asymp").statistic)


def total_variation(ours: pd.Series, theirs: pd.Series) -> float:
    """Return the share of one set of counts that must move for it to have the other's shares."""
    if not (ours.sum() and theirs.sum()):
        return float(ours.sum() != theirs.sum())
    return float((ours / ours.sum()).sub(theirs / theirs.sum(), fill_value=0).abs().sum() / 2)


def local_clustering(degrees: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    """Return each node's clustering coefficient from its degree and triangles; 0 below degree 2."""
    return 2 * triangles / np.maximum(degrees * (degrees - 1.0), 1)


def component_sizes(adjacency: sp.csr_array) -> np.ndarray:
    """Return the size of each node's connected component in `adjacency`."""
    component = sp.csgraph.connected_components(adjacency, directed=False)[1]
    return np.bincount(component)[component]


def assortativity(graph: Graph) -> float:
    """Return the correlation of the degrees at an edge's two ends, or NaN if all are equal."""
    ends = graph.degrees[graph.edges].astype(float)
    ends -= ends.mean()
    spread = np.mean(ends**2)
    return float(np.mean(ends[:, 0] * ends[:, 1]) / spread) if spread else float("nan")


def overlap(real: G, other: G) -> float:
    """Return the percentage of the edges of `real` that `other` also has, matching nodes by id."""
    if isinstance(real, KnowledgeGraph):
        return float(100 * among(real.known, real.numbers(other.frame().to_numpy())).mean())
    pairs = other.edges if other.ids is real.ids else real.find(other.ids, other.side)[other.edges]
    keys = pair_keys(pairs[(pairs >= 0).all(axis=1)], real.n)
    return float(100 * pd.Index(pair_keys(real.edges, real.n)).isin(keys).mean())


def structural_copying(real: Graph, other: Graph) -> float:
    """Return the percentage of nodes in `other`, of degree 3 or more, that match some real node.

    Nodes match if they have the same Weisfeiler-Lehman colour, starting from degrees, in two
    rounds.
    """
    theirs = wl_colours(other)[other.degrees >= 3]
    return float(100 * np.isin(theirs, wl_colours(real)).mean()) if len(theirs) else 0.0


def wl_colours(graph: Graph, rounds: int = 2) -> np.ndarray:
    """Return each node's Weisfeiler-Lehman colour, starting from the degrees."""
    colour = pd.util.hash_array(graph.degrees.astype(np.uint64) + np.uint64(1))
    for _ in range(rounds):
        around = pd.util.hash_array(~colour)
        np.add.at(around, graph.edges.ravel(), colour[graph.edges[:, ::-1].ravel()])
        colour = pd.util.hash_array(around)
    return colour


def _path_length(adjacency: sp.csr_array) -> float:
    n = adjacency.shape[0]
    sources = np.arange(n)
    if n > EXACT_PATHS_UP_TO:
        sources = np.random.default_rng(0).choice(n, PATH_SOURCES, replace=False)
    indptr = adjacency.indptr
    return counting.mean_distance(indptr[:-1], np.diff(indptr), adjacency.indices, sources)


def _spectral_radius(adjacency: sp.csr_array) -> float:
    start = np.ones(adjacency.shape[0])
    values = sp.linalg.eigsh(
        adjacency.astype(float), 1, which="LA", v0=start, tol=1e-4, return_eigenvectors=False
    )
    return float(values[0])
