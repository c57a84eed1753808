"""Pictures of graphs: whole, by community, or around one node."""

from functools import partial
from typing import Any

import networkx as nx
import numpy as np
import scipy.sparse as sp

from graphopt.graph_data.graph import Graph
from graphopt.graph_data.metrics.communities import louvain
from graphopt.reports.page import GENERATED, REAL, Section, panels

DRAWN_NODES, DRAWN_COMMUNITIES = 250, 30
SPRINGS = partial(nx.spring_layout, seed=0)
NEIGHBOURHOODS, FEWEST_NEIGHBOURS, DRAWN_NEIGHBOURS = 3, 3, 40


def side_by_side(real: Graph, generated: Graph) -> Section:
    figure, axes = panels(2, height=4.4)
    is_small = max(real.n, generated.n) <= DRAWN_NODES
    for one, graph, title, colour in zip(
        axes, (real, generated), ("real", "generated"), (REAL, GENERATED), strict=True
    ):
        if is_small:
            _draw(one, graph.adjacency(), 5 * np.sqrt(graph.degrees), colour, title)
        else:
            _draw(one, *_communities(graph), colour, title, nx.circular_layout)
    sentence = (
        f"A disc is one of the {DRAWN_COMMUNITIES} largest Louvain communities. Its area shows its "
        "nodes, and a line's width the edges between two."
    )
    hub = (
        f"The real graph's largest hub is {real.ids[real.degrees.argmax()]}. For a report that "
        "names and draws no real node, run graphopt report with --anonymous."
    )
    return Section("Drawings", [hub] if is_small else [sentence, hub], figure=figure)


def neighbourhoods(graph: Graph, rewards: np.ndarray) -> Section | None:
    """Those with the highest rewards, and with the lowest."""
    ranked, adjacency = np.argsort(-rewards, kind="stable"), graph.adjacency()
    ranked = ranked[graph.degrees[ranked] >= FEWEST_NEIGHBOURS]
    if len(ranked) < 2 * NEIGHBOURHOODS:
        return None
    figure, axes = panels(2 * NEIGHBOURHOODS, height=2.6)
    most, least = ranked[:NEIGHBOURHOODS], ranked[::-1][:NEIGHBOURHOODS]
    for one, node in zip(axes, [*most, *least], strict=True):
        shown = [node, *adjacency[[node]].indices[:DRAWN_NEIGHBOURS]]
        colour, title = REAL if node in most else GENERATED, f"reward {rewards[node]:+.2f}"
        _draw(one, adjacency[shown][:, shown], 8 * np.sqrt(graph.degrees[shown]), colour, title)
    sentences = [
        f"The most typical, above, are around {', '.join(map(str, graph.ids[most]))}. The least "
        f"typical, below, are around {', '.join(map(str, graph.ids[least]))}.",
        "The reward is high for surroundings that set this graph apart from the samples made in "
        "training, and low for those that they had as often. A disc's size shows its degree.",
    ]
    return Section("Typical and untypical neighbourhoods", sentences, figure=figure)


def _communities(graph: Graph) -> tuple[sp.csr_array, np.ndarray]:
    """The lines between the largest, and their discs' areas."""
    adjacency = graph.adjacency()
    community = louvain(adjacency, np.random.default_rng(0))[0]
    sizes = np.bincount(community)
    shown = np.argsort(-sizes, kind="stable")[:DRAWN_COMMUNITIES]
    members = sp.csr_array((np.ones(graph.n), (community, np.arange(graph.n))))[shown]
    links = (members @ adjacency @ members.T).toarray()
    np.fill_diagonal(links, 0)
    return sp.csr_array(10 * links / max(links.max(), 1)), 4000 * sizes[shown] / graph.n


def _draw(
    axes: Any,
    widths: sp.csr_array,
    areas: np.ndarray,
    colour: str,
    title: str,
    layout: Any = SPRINGS,
) -> None:
    graph = nx.from_scipy_sparse_array(widths)
    place = layout(graph)
    lines = [0.4 * width for *_, width in graph.edges(data="weight")]
    nx.draw_networkx_edges(graph, place, ax=axes, width=lines, alpha=0.4)
    axes.scatter(*np.array(list(place.values())).T, areas, colour, zorder=2)
    axes.set_title(title)
    axes.set_axis_off()
