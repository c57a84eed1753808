import gc
import os
import sys
import tempfile
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import pytest
from hypothesis import settings

from graphopt import common
from graphopt.cli import main
from graphopt.cluster.session import ray_session

BENCHMARK_DATA = os.environ.get("GRAPHOPT_DATA")
SHARED_RAY = ExitStack()
FILES_WITH_SHARED_RAY = set()

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


def pytest_configure(config):
    """Another checkout's environment would mix its subpackages with this one's `graphopt`."""
    if not Path(common.__file__).samefile(config.rootpath / "common/__init__.py"):
        raise pytest.UsageError(f"graphopt comes from {common.__file__}. Run scripts/test here.")


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """Order the files so that each worker starts the shared Ray once and both finish together.

    The files that use `local_ray` come first and the other files that start Ray next, because they
    take longest.
    """
    FILES_WITH_SHARED_RAY.update(item.path for item in items if "local_ray" in item.fixturenames)
    slow = {item.path for item in items if item.get_closest_marker("ray")}
    items.sort(key=lambda item: (item.path not in FILES_WITH_SHARED_RAY, item.path not in slow))


def pytest_collection_finish():
    """Keep the garbage collector from scanning the objects of the imported libraries again."""
    gc.freeze()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_teardown(item, nextitem):
    """Stop the shared Ray before a file that does not use it, since that may start its own."""
    try:
        return (yield)
    finally:
        if nextitem and nextitem.path not in {item.path, *FILES_WITH_SHARED_RAY}:
            SHARED_RAY.close()


@pytest.fixture(scope="session", autouse=True)
def own_ray_folder():
    """Give each worker its own Ray folder, because a job finds its cluster through a file there.

    The paths of pytest's own folders are too long for Ray's sockets.
    """
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setenv("RAY_TMPDIR", folder)
        yield
        SHARED_RAY.close()


@pytest.fixture(scope="session")
def benchmark_data():
    if BENCHMARK_DATA is None:
        pytest.skip("GRAPHOPT_DATA names no folder of benchmark data")
    return Path(BENCHMARK_DATA)


@pytest.fixture(scope="session")
def unavailable():
    """Return a function that skips a test for lack of a system feature, or fails it in CI."""
    return pytest.fail if os.environ.get("CI") else pytest.skip


class ReusedActors:
    """Replaces `ray` in the reward service, so that a fit takes over the actors of earlier fits.

    A new actor spends seconds on importing torch. A reused one runs its `__init__` again.
    """

    def __init__(self):
        import ray

        self.ray, self.kinds, self.idle = ray, {}, []

    def __getattr__(self, name):
        return getattr(self.ray, name)

    def remote(self, **options):
        return lambda kind: SimpleNamespace(remote=partial(self.start, kind, options))

    def start(self, kind, options, *arguments):
        for actor in self.idle:
            if self.kinds[actor] is kind:
                self.idle.remove(actor)
                self.ray.get(actor.__ray_call__.remote(kind.__init__, *arguments))
                return actor
        actor = self.ray.remote(**options)(kind).remote(*arguments)
        self.kinds[actor] = kind
        return actor

    def kill(self, actor):
        with suppress(self.ray.exceptions.RayActorError):
            self.ray.get(actor.__ray_ready__.remote())
            self.idle.append(actor)


@pytest.fixture(scope="module")
def local_ray():
    """Keep a private Ray running on loopback. graphopt uses it instead of starting its own."""
    ray = sys.modules.get("ray")
    if not (ray and ray.is_initialized()):
        SHARED_RAY.enter_context(ray_session())
        SHARED_RAY.enter_context(mock.patch("graphopt.irl_service.actors.ray", ReusedActors()))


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
