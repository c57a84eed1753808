"""Checks on remote learners. `test_learners.py` runs them where there is only loopback."""

import os
import signal

import networkx as nx
import numpy as np
import pytest
import torch

import graphopt
from benchmarks.local_cluster import local_cluster
from graphopt.cluster.session import ray_session
from graphopt.graph_data.io.reading import read_graph
from graphopt.processes.settings import FitSettings
from graphopt.rllib_models.behaviour_cloning import fit_degree_process
from graphopt.rllib_models.training.task import Task

GRAPH = read_graph(nx.karate_club_graph())
BRIEF = {"updates": 5, "encoder_updates": 0, "reward": "distance", "batch_size": 16}


@pytest.fixture(scope="module", autouse=True)
def gpu_node():
    """Join a node of CPUs and a node with a logical GPU. Yield the second's id."""
    with local_cluster() as nodes:
        nodes.add_node(num_cpus=3, include_dashboard=False)
        node = nodes.add_node(num_cpus=0, num_gpus=1)
        with ray_session(nodes.address):
            yield node.node_id


def test_a_gpu_learner_and_its_runner_go_to_their_own_nodes(gpu_node, monkeypatch):
    import ray
    from ray.train.torch import TorchConfig

    from graphopt.rllib_models.training.algorithm import METRICS, GraphOpt
    from graphopt.rllib_models.training.learner import FormationLearner

    def place(_):
        return ray.get_runtime_context().get_node_id(), len(ray.get_gpu_ids())

    class OnCpu(FormationLearner):
        def _make_module(self):
            self._device = torch.device("cpu")
            return super()._make_module()

    # The GPU is only a label, so CUDA and NCCL are left out.
    monkeypatch.setattr("graphopt.rllib_models.training.algorithm.FormationLearner", OnCpu)
    monkeypatch.setattr(
        "ray.rllib.core.learner.learner_group._get_backend_config", lambda _: TorchConfig("gloo")
    )
    settings = FitSettings(runners=1, learners=1, gpus=1, epochs=1, **BRIEF)
    algorithm = GraphOpt(Task(fit_degree_process(GRAPH, settings, settings, 0), settings, 0))
    try:
        assert np.isfinite(algorithm.train()[METRICS]["critic_loss"])
        assert algorithm.on_learners(place) == [(gpu_node, 1)]
        runners = algorithm.env_runner_group.foreach_env_runner(place, local_env_runner=False)
        assert [(node == gpu_node, gpus) for node, gpus in runners] == [(False, 0)]
    finally:
        algorithm.stop()


def test_learners_that_fail_to_start_are_let_go_while_ray_runs(monkeypatch):
    from ray.rllib.core.learner.learner_group import LearnerGroup

    def interrupted(*_, **__):
        raise KeyboardInterrupt

    stopped = []
    monkeypatch.setattr("ray.train._internal.backend_executor.BackendExecutor.start", interrupted)
    monkeypatch.setattr(LearnerGroup, "shutdown", lambda _: stopped.append(True))
    with pytest.raises(KeyboardInterrupt) as held:
        graphopt.fit(GRAPH, learners=1, epochs=1, **BRIEF)
    assert stopped and held.tb


def test_two_learners_stay_equal_and_a_dead_one_is_recovered(monkeypatch):
    from graphopt.rllib_models.training.algorithm import METRICS, GraphOpt

    original, snapshots, epochs = GraphOpt.train, [], []

    def watched(algorithm):
        if epochs == [1, 2]:
            epochs.append("killed")
            os.kill(algorithm.on_learners(lambda _: os.getpid())[1], signal.SIGKILL)
        result = original(algorithm)
        epochs.append(result[METRICS]["epoch"])
        snapshots.append(algorithm.on_learners(lambda learner: learner.snapshot()))
        return result

    monkeypatch.setattr(GraphOpt, "train", watched)
    published = {"preset": "published", "max_steps": 8, "episodes": 2, "width": 16}
    model = graphopt.fit(GRAPH, learners=2, epochs=3, **published, **BRIEF)
    assert epochs == [1, 2, "killed", 2, 3]
    assert [row["epoch"] for row in model.metrics] == [1, 2, 3]
    np.testing.assert_equal(*snapshots[-1])
    np.testing.assert_equal(snapshots[1][0], snapshots[2][0])
    encoder = "networks/actor.reader.graph.read.0.weight"
    assert not np.allclose(snapshots[0][0][encoder], snapshots[-1][0][encoder])
