"""Whether a sample belongs to a benchmark's family. Only the benchmark knows these rules."""

import networkx as nx


def as_networkx(sample):
    return nx.from_scipy_sparse_array(sample.adjacency())


def is_tree(sample):
    return nx.is_tree(as_networkx(sample))


def is_planar(sample):
    graph = as_networkx(sample)
    return nx.is_connected(graph) and nx.is_planar(graph)


VALID = {"planar": is_planar, "tree": is_tree}
