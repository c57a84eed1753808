"""Decide whether two graphs use the same ids for the same nodes, which edge overlap requires."""

import numpy as np
import pandas as pd

from graphopt.graph_data.graph import Graph
from graphopt.graph_data.metrics.statistics import overlap

DEVIATIONS, CLEAR_CORRELATION = 4, 0.95


def have_same_nodes(real: Graph, other: Graph) -> bool:
    """Return whether an id in `other` can be taken to name the node of that id in `real`.

    An anonymous sample numbers its nodes from 0, and so may the real graph. Such ids match
    only if the two graphs agree in their degrees or their edges far more than by chance.
    """
    match = real.find(other.ids, other.side)
    is_shared = match >= 0
    are_row_numbers = all(
        name.isdecimal() and int(name) < 2 * other.n for name in map(str, other.ids)
    )
    if not are_row_numbers:
        return bool(is_shared.any())
    if 2 * is_shared.sum() <= min(real.n, other.n):
        return False

    degrees = pd.DataFrame({0: real.degrees[match[is_shared]], 1: other.degrees[is_shared]})
    ours, theirs = (degrees.groupby(other.side[is_shared]).rank(pct=True).to_numpy()).T
    correlation = np.corrcoef(ours, theirs)[0, 1] if ours.std() and theirs.std() else 0
    if correlation > min(CLEAR_CORRELATION, DEVIATIONS / np.sqrt(len(ours))):
        return True

    pairs = real.first_side * (real.n - real.first_side) or real.n * (real.n - 1) / 2
    chance = is_shared[other.edges].all(axis=1).sum() * real.m / pairs
    shared = overlap(real, other) * real.m / 100
    return bool(round(shared) == real.m or shared > 1.5 * chance + DEVIATIONS * np.sqrt(chance + 1))


def real_edges_among(real: Graph, nodes: Graph) -> list[np.ndarray]:
    """Return the real edges as pairs of other nodes, matched by id and then by `origin`.

    If several nodes are modelled on one real node, the first of them represents it.
    """
    found = []
    for match in (real.find(nodes.ids, nodes.side), np.asarray(nodes.origin)):
        matched, first = np.unique(match, return_index=True)
        place = np.full(real.n, -1)
        place[matched[matched >= 0]] = first[matched >= 0]
        pairs = place[real.edges]
        found.append(pairs[pairs.min(axis=1) >= 0])
    return found
