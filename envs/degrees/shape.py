"""Graphs with long paths, such as roads and grids, which a few stray edges make a small world."""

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
"""Its mean path has no more hops than this."""
NEAR_ENOUGH = 0.1
BAND_WIDTHS = ((3, None), (1, None), (1, 6), (1, 3))
"""In hops, along the graph and across it."""


def path_miss(
    process: DegreeProcess, graph: Graph, act: Act | None, rng: np.random.Generator
) -> float:
    """By what share a sample's paths are off, under a pretrained policy if there is one.

    Where the build is too far off, the sample is revised, since that may be enough.
    """
    if process.reference[-1, PATH_LENGTH] <= SMALL_WORLD:
        return 0.0
    process = replace(process, informed=act is not None, goal=Goal.of(graph, process.conditioning))
    with one_thread():
        episode = rollout(process, act, rng)
        if episode.errors()["path_length"] > 100 * NEAR_ENOUGH:
            episode.revise(None, process.settings.sweeps)
        return episode.errors()["path_length"] / 100


def tighter(graph: Graph, conditioning: Conditioning) -> Iterator[Conditioning]:
    """Each tells more of where a node lies, and so raises the overlap.

    First the groups are closed, and act from one end of the largest component to the other. Then
    they are cut into ever thinner bands, by their distance from that end, and then from one side.
    """
    closed, group = replace(conditioning, is_closed=True), conditioning.group
    depth, breadth = _axes(graph, int(conditioning.target_size.argmax()))
    place = (np.bincount(group, depth) / np.bincount(group)).argsort(stable=True).argsort()[group]
    yield closed.regrouped(graph, place)
    for deep, broad in BAND_WIDTHS:
        bands = np.stack([depth // deep, breadth // (broad or graph.n), place], axis=1)
        cells = np.unique(bands, axis=0, return_inverse=True)[1].ravel()
        if cells.max() < min(MOST_GROUPS, graph.n / 2):  # Smaller groups would give a copy.
            yield closed.regrouped(graph, cells)


def _axes(graph: Graph, start: int) -> tuple[np.ndarray, np.ndarray]:
    """Hops from one end of a component, and from a node far from both ends. Others have 0."""
    adjacency = graph.adjacency()

    def hops(node: np.intp | int) -> np.ndarray:
        found = sp.csgraph.dijkstra(adjacency, indices=node, unweighted=True)
        return np.nan_to_num(found, posinf=0).astype(np.int64)

    depth = hops(hops(start).argmax())
    midway = np.minimum(depth, hops(depth.argmax()))
    far = hops(midway.argmax())
    return depth, hops((far * (midway >= 0.9 * midway.max())).argmax())
