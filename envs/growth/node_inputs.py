"""What the GNN is told of each node of a growing graph: what message passing cannot count."""

import numpy as np
from numba import njit

from graphopt.envs.growth import layout as own
from graphopt.envs.growth.features import RECENT
from graphopt.envs.growth.layout import Growing
from graphopt.envs.kernel import layout as at
from graphopt.envs.kernel.bookkeeping import root_of
from graphopt.envs.kernel.features import log1p
from graphopt.envs.pooled import Snapshot

NODE_INPUTS = 13
IN_LARGEST = 0.1
"""Small, since in a connected graph it has no spread by which to be standardised."""


def snapshot(graph: Growing) -> Snapshot:
    n, m = graph.cursor[at.ACTIVE] + 1, graph.cursor[at.EDGES]
    inputs = _inputs(graph.node[:n], graph.edges[:m], graph.spans[:m], graph.cursor[own.LARGEST])
    return Snapshot(inputs, graph.edges[:m], n / len(graph.node))


@njit(cache=True, nogil=True)
def _inputs(node: np.ndarray, edges: np.ndarray, spans: np.ndarray, largest: int) -> np.ndarray:
    """Counts come as they are too, since a logarithm would hide a small dense core in a mean."""
    inputs = np.zeros((len(node), NODE_INPUTS), np.float32)
    for v in range(len(node)):
        degree, triangles = node[v, at.DEGREE], node[v, at.TRIANGLES]
        squares = max(node[v, own.SQUARES], 0)
        inputs[v, 0], inputs[v, 1], inputs[v, 2] = degree, log1p(degree), 1 / (1 + degree)
        inputs[v, 3], inputs[v, 4] = triangles, log1p(triangles)
        inputs[v, 5] = triangles / max(degree * (degree - 1.0), 1.0)
        inputs[v, 6], inputs[v, 7] = squares, log1p(squares)
        size = node[root_of(node, v), at.SIZE]
        inputs[v, 8], inputs[v, 12] = log1p(min(size, RECENT)), IN_LARGEST * (size == largest)
    for i in range(len(edges)):
        for end in edges[i]:
            inputs[end, 9] += 4 / spans[i] if spans[i] > 3 else 0
            inputs[end, 10] += spans[i] == own.SHORTCUT
            inputs[end, 11] += edges[i, 1] < node[edges[i, 0], own.OPENED]
    return inputs
