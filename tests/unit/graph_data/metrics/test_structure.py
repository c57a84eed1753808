import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr

from graphopt.graph_data.attributes import attributes_of
from graphopt.graph_data.io.flags import Flags
from graphopt.graph_data.io.reading import read_graph
from graphopt.graph_data.metrics.directed import outbreak_size, triad_census
from graphopt.graph_data.metrics.structure import ExtraStatistics


def test_extra_statistics_agree_with_networkx():
    source, rng = nx.gnp_random_graph(40, 0.2, seed=0, directed=True), np.random.default_rng(0)
    for node, data in source.nodes(data=True):
        data.update(age=rng.normal(node), team="ab"[node % 2])
    shared = [len(nx.common_neighbors(source.to_undirected(), *edge)) for edge in source.edges]
    weights = np.array(shared) + rng.integers(3, size=len(shared))
    nx.set_edge_attributes(source, dict(zip(source.edges, weights, strict=True)), "weight")
    graph = read_graph(source, Flags(directed=True, weight="weight", node_table=source))
    census, truth = nx.triadic_census(source), ExtraStatistics(graph).truth
    assert triad_census(graph) == {
        k: n for k, n in census.items() if k not in ("003", "012", "102")
    }
    plain = source.to_undirected()
    assert truth["reciprocity"] == pytest.approx(nx.reciprocity(source))
    assert truth["assortativity_age"] == pytest.approx(
        nx.numeric_assortativity_coefficient(plain, "age")
    )
    assert truth["within_team"] == pytest.approx(
        np.mean([(u + v) % 2 == 0 for u, v in plain.edges])
    )
    assert truth["weight_correlation"] == pytest.approx(spearmanr(weights, shared).statistic)


def test_an_outbreak_follows_the_directions():
    inwards = read_graph(nx.DiGraph((leaf, 0) for leaf in range(1, 50)), Flags(directed=True))
    assert 1.9 < outbreak_size(inwards, 1.0) <= 2


def test_columns_are_recognised_as_categories_or_numbers():
    columns = pd.DataFrame(
        {
            "name": [f"person {i}" for i in range(30)],
            "pay": ["NA", *(f"{i},5" for i in range(29))],
            "floor": [str(i % 3) for i in range(30)],
        }
    )
    found = [(one.name, one.is_category) for one in attributes_of(columns)]
    assert found == [("floor", True), ("pay", False), ("floor", False)]
