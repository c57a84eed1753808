"""Whether a sample belongs to a benchmark's family. Only the benchmark knows these rules."""

import networkx as nx
import numpy as np
from scipy.stats import chi2

INSIDE, BETWEEN = 0.3, 0.005


def as_networkx(sample):
    return nx.from_scipy_sparse_array(sample.adjacency())


def is_tree(sample):
    return nx.is_tree(as_networkx(sample))


def is_planar(sample):
    graph = as_networkx(sample)
    return nx.is_connected(graph) and nx.is_planar(graph)


def is_block_model(sample):
    """The test of Martinkus et al. (2022), with Louvain's blocks in place of graph-tool's.

    There are 2 to 5 blocks of 20 to 40 nodes, and Wald tests of their densities have a mean
    p-value over 0.9.
    """
    graph = as_networkx(sample)
    tries = (nx.community.louvain_communities(graph, resolution=0.7, seed=s) for s in range(3))
    blocks = max(tries, key=lambda found: nx.community.modularity(graph, found, resolution=0.7))
    sizes = np.array([len(block) for block in blocks])
    if not (2 <= len(blocks) <= 5 and sizes.min() >= 20 and sizes.max() <= 40):
        return False
    members = np.array([[node in block for block in blocks] for node in graph], float)
    links = members.T @ nx.to_numpy_array(graph) @ members
    density = links / (np.outer(sizes, sizes) - np.diag(sizes))
    expected = np.where(np.eye(len(blocks)), INSIDE, BETWEEN)
    wald = (density - expected) ** 2 / (density * (1 - density) + 1e-6)
    return chi2.sf(wald, 1).mean() > 0.9


VALID = {"planar": is_planar, "tree": is_tree, "sbm": is_block_model}
