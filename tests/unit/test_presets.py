import networkx as nx

from graphopt.graph_data.io.reading import read_graph
from graphopt.presets import MANY_EDGES, fit_settings
from graphopt.processes.settings import FitSettings


def test_a_large_graph_takes_fewer_rollouts_unless_its_run_was_begun_with_more():
    large, released = read_graph(nx.path_graph(MANY_EDGES + 2)), FitSettings()
    chosen = fit_settings(large, "default", None, {})
    assert chosen.epochs * chosen.episodes < released.epochs * released.episodes / 4
    assert fit_settings(large, "default", None, {}, resumed=chosen.model_dump()) == chosen
    assert fit_settings(large, "default", None, {}, resumed=released.model_dump()) == released
