import networkx as nx
import pytest

from graphopt.envs.degrees.settings import DegreeSettings
from graphopt.graph_data.io.reading import read_graph
from graphopt.rllib_models.behaviour_cloning import fit_degree_process
from graphopt.rllib_models.settings import CloningSettings


@pytest.fixture(scope="session")
def clustered():
    return read_graph(nx.powerlaw_cluster_graph(300, 3, 0.6, seed=0))


@pytest.fixture(scope="session")
def formation(clustered):
    return fit_degree_process(clustered, DegreeSettings(), CloningSettings(encoder_updates=8), 0)
