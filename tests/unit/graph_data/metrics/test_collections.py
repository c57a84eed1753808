import math

import networkx as nx
import pytest

from graphopt.graph_data.io.reading import read_graph
from graphopt.graph_data.metrics.collections import novelty_rates, orbit_counts, squared_mmds


@pytest.mark.parametrize(
    ("graph", "totals"),
    [
        (nx.path_graph(4), {0: 6, 1: 4, 2: 2, 4: 2, 5: 2}),
        (nx.star_graph(3), {0: 6, 1: 6, 2: 3, 6: 3, 7: 1}),
        (nx.cycle_graph(4), {0: 8, 1: 8, 2: 4, 8: 4}),
        (nx.lollipop_graph(3, 1), {0: 8, 1: 4, 2: 2, 3: 3, 9: 1, 10: 2, 11: 1}),
        (nx.diamond_graph(), {0: 10, 1: 4, 2: 2, 3: 6, 12: 2, 13: 2}),
        (nx.complete_graph(4), {0: 12, 3: 12, 14: 4}),
    ],
)
def test_orbits_of_each_graphlet(graph, totals):
    assert (4 * orbit_counts(read_graph(graph))).tolist() == [totals.get(i, 0) for i in range(15)]


def test_the_mmd_of_two_single_graphs_matches_a_worked_example():
    ring, clique = [read_graph(nx.cycle_graph(4))], [read_graph(nx.complete_graph(4))]
    assert squared_mmds(ring, clique)["degree_mmd"] == pytest.approx(2 - 2 * math.exp(-0.5))
    assert max(squared_mmds(ring + clique, clique + ring).values()) < 1e-12


def test_a_relabelled_copy_is_neither_unique_nor_novel():
    path, shuffled = nx.path_graph(5), nx.Graph([(0, 4), (1, 2), (4, 1), (2, 3)])
    samples = [read_graph(g) for g in (path, shuffled, nx.star_graph(4), nx.cycle_graph(5))]
    assert novelty_rates([read_graph(path)], samples) == {"unique": 75, "novel": 50}
