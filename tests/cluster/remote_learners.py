"""Checks on remote learners. `test_learners.py` runs them where there is only loopback."""

import os
import signal

import networkx as nx
import numpy as np
import pytest

from cluster.resources import Request
from cluster.session import ray_session
from graph_data.convert import as_graph
from graphopt.fitting import fit_start, train
from graphopt.presets import FitSettings

GRAPH = as_graph(nx.karate_club_graph())
BRIEF = {"updates": 5, "steps": 8, "encoder_updates": 0, "reward": "distance", "batch_size": 16}


@pytest.fixture(scope="module", autouse=True)
def session():
    with ray_session(request=Request(runners=2, learners=2)):
        yield


def test_two_learners_stay_equal_and_a_dead_one_is_recovered(monkeypatch):
    from rllib_models.training.algorithm import GraphOpt

    original, snapshots, epochs = GraphOpt.epoch, [], []

    def watched(algorithm):
        if epochs == [1, 2]:
            epochs.append("killed")
            os.kill(algorithm.on_learners(lambda _: os.getpid())[1], signal.SIGKILL)
        row = original(algorithm)
        epochs.append(row["epoch"])
        snapshots.append(algorithm.on_learners(lambda learner: learner.snapshot()))
        return row

    monkeypatch.setattr(GraphOpt, "epoch", watched)
    model = fit_start(GRAPH, FitSettings(learners=2, epochs=3, subgraph_nodes=8, **BRIEF), 0)
    train(model)
    assert epochs == [1, 2, "killed", 2, 3]
    assert [row["epoch"] for row in model.metrics] == [1, 2, 3]
    np.testing.assert_equal(*snapshots[-1])
    np.testing.assert_equal(snapshots[1][0], snapshots[2][0])
    encoder = "networks/actor.reader.graph.read.0.weight"
    assert not np.allclose(snapshots[0][0][encoder], snapshots[-1][0][encoder])
