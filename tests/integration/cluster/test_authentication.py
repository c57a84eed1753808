import os
import subprocess
import sys

import pytest

from benchmarks.local_cluster import free_port, local_cluster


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
