"""The private Ray, seen from outside the command that starts it."""

import ipaddress
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress

import networkx as nx
import numpy as np
import psutil
import pytest

import graphopt

pytestmark = pytest.mark.ray


def is_loopback(address):
    ip = ipaddress.ip_address(address)
    return (getattr(ip, "ipv4_mapped", None) or ip).is_loopback


def is_running(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def test_ctrl_c_leaves_nothing_but_a_run_that_resumes(tmp_path):
    home, run = tmp_path / "home", tmp_path / "run"
    home.mkdir()
    nx.write_edgelist(nx.karate_club_graph(), tmp_path / "edges.txt", data=False)
    command = [sys.executable, "-m", "graphopt", "fit", "edges.txt", "-o", "run"]
    command += ["--set", "epochs=9999", "--set", "updates=5", "--set", "encoder_updates=0"]
    with subprocess.Popen(
        command,
        cwd=tmp_path,
        env=os.environ | {"HOME": str(home)},
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        # A suite that a shell starts in the background would pass on an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as fit:
        try:
            deadline = time.monotonic() + 300
            while not (run / "checkpoint" / "state.safetensors").exists():
                assert fit.poll() is None
                assert time.monotonic() < deadline
                time.sleep(0.2)
            family = [psutil.Process(fit.pid), *psutil.Process(fit.pid).children(recursive=True)]
            sockets = []
            for process in family:
                with suppress(psutil.NoSuchProcess):
                    sockets += process.net_connections()
                    if "dashboard.py" in " ".join(process.cmdline()):
                        private_home = process.environ()["HOME"]
            assert "ray_bootstrap_config.yaml" in os.listdir(private_home)  # noqa: PTH208
            os.killpg(fit.pid, signal.SIGINT)
            errors = fit.communicate(timeout=120)[1]
        finally:
            fit.kill()

    assert len(family) > 5
    assert all(is_loopback(end.ip) for s in sockets for end in (s.laddr, s.raddr) if end)
    assert [process for process in family if is_running(process)] == []
    assert list(home.iterdir()) == []
    assert fit.returncode != 0
    assert errors.splitlines() == ["Stopped. Run the same command with --resume to continue."]


@pytest.mark.drill
def test_two_threads_fit_at_once_and_the_callers_home_stays():
    def fit(seed):
        brief = {"epochs": 1, "episodes": 1, "updates": 2, "encoder_updates": 0}
        return graphopt.fit(nx.karate_club_graph(), seed=seed, reward="distance", **brief)

    homes = set()
    with ThreadPoolExecutor(2) as pool:
        fits = [pool.submit(fit, 0) for _ in range(2)]
        while wait(fits, 0.05).not_done:
            homes.add(os.environ["HOME"])
    np.testing.assert_equal(*(one.result().policy.arrays for one in fits))
    assert homes == {os.environ["HOME"]}
