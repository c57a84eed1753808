"""Several Ray nodes on this machine's loopback, for tests and benchmarks."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest import mock

from graphopt.cluster.private import loopback_environment
from graphopt.cluster.session import authenticated, variables


@contextmanager
def local_cluster() -> Iterator[Any]:
    """Yield a cluster with no nodes yet. This process starts them, in their environment."""
    from ray._private import ray_constants
    from ray.cluster_utils import Cluster

    with tempfile.TemporaryDirectory(prefix="graphopt-") as home:
        environment = loopback_environment(Path(home))
        with (
            variables(environment),
            authenticated(environment["RAY_AUTH_TOKEN"]),
            # Ray read this one when it was imported.
            mock.patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),
        ):
            nodes = Cluster()
            try:
                yield nodes
            finally:
                nodes.shutdown()
