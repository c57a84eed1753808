import os
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

from graphopt import common
from graphopt.cli import main
from graphopt.cluster.session import ray_session

BENCHMARK_DATA = os.environ.get("GRAPHOPT_DATA")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


def pytest_configure(config):
    """Another checkout's environment would mix its subpackages with this one's `graphopt`."""
    if not Path(common.__file__).samefile(config.rootpath / "common/__init__.py"):
        raise pytest.UsageError(f"graphopt comes from {common.__file__}. Run scripts/test here.")


def pytest_collection_modifyitems(items):
    """LDS needs no kernel, so it goes first, while the check of the wheel compiles them.

    Files that start Ray take longest. With them next, the workers finish together.
    """
    slow = {item.path for item in items if "ray" in item.keywords}
    items.sort(key=lambda item: (item.path.parent.name != "lds", item.path not in slow))


@pytest.fixture(scope="session", autouse=True)
def own_ray_folder():
    """A job finds its cluster by a file in Ray's folder, which another worker's would replace.

    pytest's own folders have paths too long for Ray's sockets.
    """
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setenv("RAY_TMPDIR", folder)
        yield


@pytest.fixture(scope="session")
def benchmark_data():
    if BENCHMARK_DATA is None:
        pytest.skip("GRAPHOPT_DATA names no folder of benchmark data")
    return Path(BENCHMARK_DATA)


@pytest.fixture(scope="module")
def local_ray():
    """One private Ray on loopback for a module's tests, which the product then uses as it is."""
    with ray_session():
        yield


@dataclass
class Outcome:
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capsys):
    """Run the command line in this process: `cli("fit", path, "-o", run).status`."""

    def run(*words):
        with pytest.raises(SystemExit) as stop:
            main([str(word) for word in words])
        return Outcome(stop.value.code or 0, *capsys.readouterr())

    return run
