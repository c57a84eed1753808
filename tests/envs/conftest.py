import networkx as nx
import pytest

from envs.settings import FormationSettings
from graph_data.reading import read_graph
from rllib_models.likelihood import fit_formation
from rllib_models.settings import LikelihoodSettings


@pytest.fixture(scope="session")
def clustered():
    return read_graph(nx.powerlaw_cluster_graph(300, 3, 0.6, seed=0))


@pytest.fixture(scope="session")
def formation(clustered):
    return fit_formation(clustered, FormationSettings(), LikelihoodSettings(encoder_updates=8), 0)
