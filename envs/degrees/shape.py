"""Preserve long paths, as in roads and grids, which a few random edges would make a small world."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from graphopt.common.torch_state import one_thread
from graphopt.envs.degrees.process import DegreeProcess
from graphopt.envs.kernel.conditioning import MOST_GROUPS, Conditioning
from graphopt.envs.kernel.partial_graph import STATISTICS
from graphopt.envs.process import Act, rollout
from graphopt.envs.revision.goal import Goal
from graphopt.graph_data.graph import Graph

PATH_LENGTH = STATISTICS.index("path_length")
SMALL_WORLD = 5
"""A graph counts as a small world if its mean path has at most this many hops."""
PATH_LENGTH_TOLERANCE = 0.1
BAND_WIDTHS = ((3, None), (1, None), (1, 6), (1, 3))
"""The widths of the bands to try, in hops along the graph and across it."""


def path_length_error(
    process: DegreeProcess, graph: Graph, act: Act | None, rng: np.random.Generator
) -> float:
    """Draw one sample, and measure the error in its mean path length.

    Args:
        process: The process to test.
        graph: The observed graph.
        act: A pretrained policy, or None.
        rng: The source of all randomness.

    Returns:
        The relative error, or 0 for a small world. A sample that is too far off is revised first,
        since that may be enough.
    """
    if process.reference[-1, PATH_LENGTH] <= SMALL_WORLD:
        return 0.0
    process = replace(
        process, has_context=act is not None, goal=Goal.of(graph, process.conditioning)
    )
    with one_thread():
        episode = rollout(process, act, rng)
        if episode.errors()["path_length"] > 100 * PATH_LENGTH_TOLERANCE:
            episode.revise(None, process.settings.sweeps)
        return episode.errors()["path_length"] / 100


def finer_conditionings(graph: Graph, conditioning: Conditioning) -> Iterator[Conditioning]:
    """Yield conditionings of a graph that locate its nodes ever more exactly, at more overlap.

    The first closes the groups, and lets them act from one end of the largest component to the
    other. The later ones cut the groups into ever thinner bands, by distance from that end and then
    also from one side.
    """
    closed, group = replace(conditioning, is_closed=True), conditioning.group
    depth, breadth = _axes(graph, int(conditioning.target_size.argmax()))
    place = (np.bincount(group, depth) / np.bincount(group)).argsort(stable=True).argsort()[group]
    yield closed.with_groups(graph, place)
    for deep, broad in BAND_WIDTHS:
        bands = np.stack([depth // deep, breadth // (broad or graph.n), place], axis=1)
        cells = np.unique(bands, axis=0, return_inverse=True)[1].ravel()
        if cells.max() < min(MOST_GROUPS, graph.n / 2):  # Smaller groups would give a copy.
            yield closed.with_groups(graph, cells)


def _axes(graph: Graph, start: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the hops from one end of a component, and from one side. Other components get 0."""
    adjacency = graph.adjacency()

    def hops(node: np.intp | int) -> np.ndarray:
        found = sp.csgraph.dijkstra(adjacency, indices=node, unweighted=True)
        return np.nan_to_num(found, posinf=0).astype(np.int64)

    depth = hops(hops(start).argmax())
    midway = np.minimum(depth, hops(depth.argmax()))
    far = hops(midway.argmax())
    return depth, hops((far * (midway >= 0.9 * midway.max())).argmax())
