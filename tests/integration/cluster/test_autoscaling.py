"""Ray's own autoscaler, with workers that it starts on loopback."""

import networkx as nx
import pytest

import graphopt
from benchmarks.local_cluster import autoscaling_cluster
from graphopt.cluster import resources
from graphopt.cluster.resources import Request
from graphopt.cluster.session import ray_session

pytestmark = pytest.mark.ray

GROUPS = {"cpu": ({"CPU": 1}, 2), "gpu": ({"CPU": 0, "GPU": 1}, 1)}


@pytest.mark.parametrize("version", [2, 1])
@pytest.mark.drill
def test_a_cluster_grows_from_no_workers_to_its_limit(version, monkeypatch):
    import ray

    with autoscaling_cluster(GROUPS, version) as address, ray_session(address):
        assert "CPU" not in ray.cluster_resources()
        brief = {"epochs": 2, "updates": 2, "encoder_updates": 0, "reward": "distance"}
        model = graphopt.fit(nx.karate_club_graph(), address=address, runners=1, **brief)
        assert len(model.metrics) == 2 and "GPU" not in ray.cluster_resources()
        here, there = (model.generate(5, address=where) for where in (None, address))
        assert [graph.edges for graph in there] == [graph.edges for graph in here]

        Request(runners=2, learners=1, gpus=1).check_cluster()
        assert (ray.cluster_resources()["CPU"], ray.cluster_resources()["GPU"]) == (2, 1)
        monkeypatch.setattr(resources, "GROWTH_SECONDS", 3)
        with pytest.raises(graphopt.InputError, match="need 3 CPUs, and the cluster has 2"):
            Request(runners=3).check_cluster()
