import os
import subprocess
import sys

import pytest

from benchmarks.local_cluster import free_port, local_cluster
from graphopt.cluster.private import loopback_environment

PRIVATE_THEN_OWN = """
import os, subprocess, sys
import ray
from graphopt.cluster.session import ray_session

JOIN = "from graphopt.cluster.session import ray_session\\nwith ray_session({!r}): pass"
with ray_session():
    command = [sys.executable, "-c", JOIN.format(ray.get_runtime_context().gcs_address)]
    wrong = os.environ | {"RAY_AUTH_TOKEN": "0" * 64}
    print(subprocess.run(command, env=wrong, capture_output=True, text=True).stderr)
ray.init(address="local", num_cpus=0, include_dashboard=False)
print(ray.get(ray.put("the caller's own Ray works")))
"""


@pytest.mark.ray
@pytest.mark.drill
def test_a_private_ray_wants_the_token_and_the_caller_can_start_their_own_afterwards(tmp_path):
    environment = os.environ | loopback_environment(tmp_path)
    del environment["RAY_AUTH_TOKEN"]
    command = [sys.executable, "-c", PRIVATE_THEN_OWN]
    said = subprocess.check_output(command, env=environment, text=True)
    assert "Ray keeps the first token" in said and "the caller's own Ray works" in said


@pytest.mark.ray
@pytest.mark.drill
def test_a_cluster_with_authentication_off_is_named_as_such():
    def status(**environment):
        command = [sys.executable, "-m", "graphopt", "job", "status", "none", "--address", url]
        return subprocess.run(command, env=os.environ | environment, capture_output=True).stderr

    url = f"http://127.0.0.1:{(port := free_port())}"
    with local_cluster(enable_token_auth=False) as nodes:
        options = {"dashboard_agent_listen_port": 0, "dashboard_host": "127.0.0.1"}
        nodes.add_node(num_cpus=0, include_dashboard=True, dashboard_port=port, **options)
        assert b"RAY_AUTH_MODE=disabled" in status(RAY_AUTH_MODE="token", no_proxy="127.0.0.1")
        assert b"does not exist" in status(RAY_AUTH_MODE="disabled", no_proxy="127.0.0.1")
