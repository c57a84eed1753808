"""Remote learners listen on every interface, so they run in a namespace that has only loopback."""

import shutil
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import networkx as nx
import numpy as np
import psutil
import pytest

import graphopt

pytestmark = pytest.mark.ray

HERE = Path(__file__).parent
LOOPBACK_ONLY = HERE.parents[2] / "scripts" / "loopback-only"
BRIEF = {"epochs": 2, "updates": 5, "encoder_updates": 0, "sweeps": 8, "reward": "distance"}


@pytest.fixture
def isolated_python(unavailable):
    """Return the command that runs Python in a new network namespace."""
    if not shutil.which("unshare") or subprocess.run([LOOPBACK_ONLY, "true"]).returncode:
        unavailable("scripts/loopback-only needs Linux, iproute2 and user namespaces")
    return [LOOPBACK_ONLY, sys.executable]


def descendant_names(pid):
    names = set()
    with suppress(psutil.Error):
        for process in psutil.Process(pid).children(recursive=True):
            names.update(process.cmdline()[:1])
    return names


def test_a_remote_learner_learns_the_same_as_a_local_one(isolated_python, local_ray, tmp_path):
    nx.write_edgelist(nx.karate_club_graph(), club := tmp_path / "club.txt", data=False)
    command = [*isolated_python, "-m", "graphopt", "fit", club, "-o", tmp_path / "run"]
    command += ["--learners", "1", "--no-report"]
    command += [f"--set={name}={value}" for name, value in BRIEF.items()]
    names, deadline = set(), time.monotonic() + 300
    with subprocess.Popen(command) as fit:
        while fit.poll() is None:
            names |= descendant_names(fit.pid)
            time.sleep(0.5)
            if time.monotonic() > deadline:
                fit.kill()
    assert fit.returncode == 0
    assert "ray::_WrappedExecutable" in names, "RLlib's learner actor never ran"
    remote, local = graphopt.load(tmp_path / "run"), graphopt.fit(club, **BRIEF)
    np.testing.assert_equal(remote.policy.arrays, local.policy.arrays)


@pytest.mark.drill
def test_remote_learners(isolated_python):
    command = [*isolated_python, "-m", "pytest", "-q", HERE / "remote_learners.py"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stdout[-6000:]
    assert "Started a local Ray" not in done.stderr
