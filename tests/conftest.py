import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

from cluster.session import ray_session
from graphopt.cli import main

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """Files that start Ray take longest. With them first, the workers finish together."""
    slow = {item.path for item in items if item.get_closest_marker("ray")}
    items.sort(key=lambda item: item.path not in slow)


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
def shared_data():
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the benchmark data sets are not in ../shared/data")
    return folder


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
