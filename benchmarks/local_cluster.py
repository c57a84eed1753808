"""Several Ray nodes on this machine's loopback, for tests and benchmarks."""

import json
import os
import socket
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest import mock

from graphopt.cluster.private import _running, loopback_environment
from graphopt.cluster.session import variables


@contextmanager
def on_loopback() -> Iterator[Path]:
    """Put this process, and the nodes that it starts, in a private Ray's environment."""
    from ray._private import ray_constants

    with tempfile.TemporaryDirectory(prefix="graphopt-") as home:
        environment = loopback_environment(Path(home))
        with (
            variables(environment),
            # Ray read this one when it was imported.
            mock.patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),
        ):
            yield Path(home)


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def local_cluster(**options: Any) -> Iterator[Any]:
    """Yield a cluster with no nodes yet."""
    from ray.cluster_utils import Cluster

    with on_loopback():
        nodes = Cluster(**options)
        try:
            yield nodes
        finally:
            nodes.shutdown()


@contextmanager
def autoscaling_cluster(groups: dict[str, tuple[dict, int]], version: int) -> Iterator[str]:
    """Yield the address of a lone head, under Ray's autoscaler with its fake node provider.

    `groups` has each kind of worker's resources and greatest number. Ray's own helper for this
    would stop every Ray on the machine.
    """
    from ray.autoscaler._private.fake_multi_node import node_provider as fake

    address = f"127.0.0.1:{(port := free_port())}"
    # Named by its class, since Ray's wheel lacks the defaults that its short name would load.
    provider = {"type": "external", "module": f"{fake.__name__}.FakeMultiNodeProvider"}
    switches = ("use_node_id_as_ip", "disable_node_updaters", "disable_launch_config_check")
    steps = ("initialization", "setup", "head_setup", "worker_setup", "worker_start_ray")
    kinds = groups | {fake.FAKE_HEAD_NODE_TYPE: ({"CPU": 0}, 0)}
    config = {
        "cluster_name": "test",
        "max_workers": sum(most for _, most in groups.values()),
        "provider": provider
        | dict.fromkeys(switches, True)
        | {"gcs_address": address, "launch_multiple": True},
        "available_node_types": {
            name: {"resources": resources, "node_config": {}, "min_workers": 0, "max_workers": most}
            for name, (resources, most) in kinds.items()
        },
        "head_node_type": fake.FAKE_HEAD_NODE_TYPE,
        "idle_timeout_minutes": 5,
        **{name: {} for name in ("auth", "docker", "file_mounts")},
        **{f"{name}_commands": [] for name in steps},
        "cluster_synced_files": [],
        "upscaling_speed": 1.0,
    }
    faked = {
        "RAY_FAKE_CLUSTER": "1",
        "AUTOSCALER_UPDATE_INTERVAL_S": "1",
        "RAY_enable_autoscaler_v2": str(version - 1),
        "RAY_CLOUD_INSTANCE_ID": fake.FAKE_HEAD_NODE_ID,
    }
    with on_loopback() as home:
        (home / "cluster.json").write_text(json.dumps(config))
        command = [str(Path(sys.executable).with_name("ray")), "start", "--head", "--block"]
        command += [f"--port={port}", "--num-cpus=0", "--include-dashboard=false"]
        command += ["--dashboard-agent-listen-port=0", f"--autoscaling-config={home}/cluster.json"]
        environment = os.environ | faked | {"PYTHONUNBUFFERED": "1", "RAY_TMPDIR": str(home)}
        with _running(command, environment, log := home / "head.log") as head:
            while "--block" not in log.read_text():
                assert head.poll() is None, log.read_text()
                time.sleep(0.2)
            yield address
