"""Giving directions to a sample's edges."""

import networkx as nx
import numpy as np
import pytest

from graphopt.envs.annotation.traits import traits_of
from graphopt.envs.revision.directions import fit_directions, orient_edges
from graphopt.graph_data.edge_rows import EdgeRows
from graphopt.graph_data.graph import Graph
from graphopt.graph_data.metrics.directed import reciprocity, triad_census

EDGES = np.sort(nx.powerlaw_cluster_graph(400, 8, 0.7, seed=0).edges)
WIRED = Graph.numbered(400, EDGES)


def pointed_like(pairs, blurs_traits=False):
    real = WIRED.with_rows(EdgeRows(pairs, directed=True))
    traits = [one.values for one in traits_of(real)]
    if blurs_traits:
        traits = [np.full(real.n, values.mean()) for values in traits]
    rows = orient_edges(WIRED, fit_directions(real), *traits, np.random.default_rng(0))
    return real, WIRED.with_rows(rows)


@pytest.mark.parametrize("blurs_traits", [False, True])
def test_the_triad_census_is_kept_even_with_uninformative_node_traits(blurs_traits):
    pairs = np.vstack([EDGES, EDGES[EDGES.sum(axis=1) % 3 == 0, ::-1]])
    real, ours = pointed_like(pairs, blurs_traits)
    assert reciprocity(ours) == pytest.approx(reciprocity(real), abs=0.01)
    wanted, found = triad_census(real), triad_census(ours)
    for name, count in wanted.items():
        if count > 0.01 * sum(wanted.values()):
            assert found[name] == pytest.approx(count, rel=0.05), name


@pytest.mark.parametrize("share", [0, 1])
def test_no_edge_or_every_edge_is_mutual(share):
    _, ours = pointed_like(np.vstack([EDGES, *[EDGES[:, ::-1]] * share]))
    assert reciprocity(ours) == share
