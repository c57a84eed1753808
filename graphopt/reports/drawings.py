"""Drawings of a whole graph, of its communities, and of single neighbourhoods."""

from functools import partial
from typing import Any

import networkx as nx
import numpy as np
import scipy.sparse as sp

from graphopt.graph_data.graph import Graph
from graphopt.graph_data.metrics.communities import louvain
from graphopt.reports.page import GENERATED, REAL, Section, panels

DRAWN_NODES, DRAWN_COMMUNITIES = 250, 30
SPRING_LAYOUT = partial(nx.spring_layout, seed=0)
NEIGHBOURHOODS, FEWEST_NEIGHBOURS, DRAWN_NEIGHBOURS = 3, 3, 40


def side_by_side(real: Graph, generated: Graph) -> Section:
    """Draw both graphs: node by node if they are small, and by community otherwise."""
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
        f"Each disc is one of the {DRAWN_COMMUNITIES} largest Louvain communities. A disc's area "
        "shows its number of nodes, and a line's width shows the number of edges between two "
        "communities."
    )
    hub = (
        f"The real node of highest degree is {real.ids[real.degrees.argmax()]}. For a report "
        "without node ids or drawings, run graphopt report with --anonymous."
    )
    return Section("Drawings", [hub] if is_small else [sentence, hub], figure=figure)


def neighbourhoods(graph: Graph, rewards: np.ndarray) -> Section | None:
    """Draw the neighbourhoods of the nodes with the highest and the lowest rewards."""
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
        "The most typical neighbourhoods, above, are around "
        f"{', '.join(map(str, graph.ids[most]))}. The least typical, below, are around "
        f"{', '.join(map(str, graph.ids[least]))}.",
        "The reward is high for neighbourhoods that distinguish this graph from the samples made "
        "in training. It is low for those that were as common in the samples. A disc's size "
        "shows the node's degree.",
    ]
    return Section("Typical and untypical neighbourhoods", sentences, figure=figure)


def _communities(graph: Graph) -> tuple[sp.csr_array, np.ndarray]:
    """Return the line widths between the largest communities, and the areas of their discs."""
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
    layout: Any = SPRING_LAYOUT,
) -> None:
    graph = nx.from_scipy_sparse_array(widths)
    place = layout(graph)
    lines = [0.4 * width for *_, width in graph.edges(data="weight")]
    nx.draw_networkx_edges(graph, place, ax=axes, width=lines, alpha=0.4)
    axes.scatter(*np.array(list(place.values())).T, areas, colour, zorder=2)
    axes.set_title(title)
    axes.set_axis_off()
