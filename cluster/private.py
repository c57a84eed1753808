"""A Ray of our own: a child process that keeps to loopback, in an environment of its own."""

import os
import secrets
import site
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path

import psutil

from graphopt.common.errors import GraphOptError

HEAD = Path(__file__).with_name("head.py")
ATTEMPTS, START_SECONDS = 3, 180
OBJECT_STORE_BYTES = 2 * 10**9
"""The most. Ray takes less where memory, a container's limit or /dev/shm is small."""
Reach = Callable[[], str]
"""Waits until a Ray is up, and returns its address."""


@cache
def process_token() -> str:
    """Return the token of every private Ray of this process, since Ray keeps the first it sees.

    It is the user's own, so that their cluster can still be joined afterwards. Without one, it is
    a new secret. That stays in the environment, for any Ray that the caller starts later.
    """
    if token := os.environ.get("RAY_AUTH_TOKEN", "").strip():
        return token
    path = os.environ.get("RAY_AUTH_TOKEN_PATH") or "~/.ray/auth_token"
    with suppress(OSError, RuntimeError, UnicodeError):
        if token := Path(path).expanduser().read_text().strip():
            return token
    token = os.environ["RAY_AUTH_TOKEN"] = secrets.token_hex(32)
    return token


def loopback_environment(home: Path) -> dict[str, str]:
    """Variables under which Ray reaches no other address. `home` is an empty folder for it."""
    # Ray asks the cloud metadata addresses who it runs on, unless this file is in the home folder.
    (home / "ray_bootstrap_config.yaml").write_text("{}\n")
    return {
        "HOME": str(home),
        "USERPROFILE": str(home),
        "PYTHONUSERBASE": site.getuserbase(),
        "RAY_USAGE_STATS_ENABLED": "0",
        # Not a usable scheme, so the report that Ray sends despite the opt-out opens no socket.
        "RAY_USAGE_STATS_REPORT_URL": "disabled://",
        # On every system, this makes 127.0.0.1 the node's address.
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "GLOO_SOCKET_IFNAME": "lo" if psutil.LINUX else "lo0",
        "RAY_AUTH_TOKEN": process_token(),
        # Ray would run its workers at low priority, while the driver waits for them.
        "RAY_worker_niceness": "0",
        "RAY_DEFAULT_OBJECT_STORE_MAX_MEMORY_BYTES": str(OBJECT_STORE_BYTES),
    }


@contextmanager
def private_ray(cpus: int) -> Iterator[Reach]:
    """Run a Ray for the length of the block, which begins while that is still starting."""
    with tempfile.TemporaryDirectory(prefix="graphopt-") as scratch, ExitStack() as running:
        environment = os.environ | loopback_environment(Path(scratch))
        address_file, log = Path(scratch, "address"), Path(scratch, "head.log")
        command = [sys.executable, "-P", str(HEAD), str(cpus), str(address_file)]
        heads = [running.enter_context(_running(command, environment, log))]

        def reach() -> str:
            deadline = time.monotonic() + START_SECONDS
            while not address_file.exists():
                if heads[-1].poll() is not None or time.monotonic() > deadline:
                    running.close()
                    if len(heads) == ATTEMPTS:
                        raise _did_not_start(log)
                    heads.append(running.enter_context(_running(command, environment, log)))
                    deadline = time.monotonic() + START_SECONDS
                time.sleep(0.05)
            port = address_file.read_text().rpartition(":")[2]
            # Ray swaps the usual spellings of loopback for the machine's own address.
            return f"[::ffff:127.0.0.1]:{port}"

        yield reach


def _did_not_start(log: Path) -> GraphOptError:
    said = log.read_text(errors="replace").strip().rpartition("\n")[2] or "nothing"
    return GraphOptError(
        f"Ray did not start in {ATTEMPTS} tries. It last said: {said}\nIf the machine is busy "
        "or short of memory, try again later. Or join a running Ray with --address."
    )


@contextmanager
def _running(
    command: list[str], environment: dict[str, str], log: Path
) -> Iterator[subprocess.Popen[bytes]]:
    """Run a command, and afterwards wait until every process that it started is gone."""
    with (
        log.open("wb") as output,
        # In a session of its own, Ctrl-C leaves it running while the driver tidies up.
        subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            env=environment,
            start_new_session=True,
        ) as child,
    ):
        root = psutil.Process(child.pid)
        try:
            yield child
        finally:
            family = []
            with suppress(psutil.Error):
                family = root.children(recursive=True)
            child.kill()
            for process in family:
                with suppress(psutil.Error):
                    process.kill()
            psutil.wait_procs(family, timeout=0.5)
