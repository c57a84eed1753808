"""A private Ray instance: a child process with its own environment that uses only loopback."""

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
"""An upper limit. Ray takes less if memory, a container's limit or /dev/shm is small."""
AddressWaiter = Callable[[], str]
"""A function that waits until Ray has started, and returns its address."""


@cache
def process_token() -> str:
    """Return the one token for all private instances, since Ray keeps the first token it sees.

    It is the user's own token if they have one, so that they can still join their cluster later.
    Otherwise it is a new secret, which stays in the environment for any Ray started later.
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
    """Return environment variables that keep Ray on loopback. `home` is an empty folder for Ray."""
    # Ray queries the cloud metadata addresses, unless this file is in the home folder.
    (home / "ray_bootstrap_config.yaml").write_text("{}\n")
    return {
        "HOME": str(home),
        "USERPROFILE": str(home),
        "PYTHONUSERBASE": site.getuserbase(),
        "RAY_USAGE_STATS_ENABLED": "0",
        # Ray sends one report despite the opt-out. With this invalid scheme, it opens no socket.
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
def private_ray(cpus: int) -> Iterator[AddressWaiter]:
    """Run a private Ray for the duration of the block, which begins while Ray is starting."""
    with tempfile.TemporaryDirectory(prefix="graphopt-") as scratch, ExitStack() as running:
        environment = os.environ | loopback_environment(Path(scratch))
        address_file, log = Path(scratch, "address"), Path(scratch, "head.log")
        command = [sys.executable, "-P", str(HEAD), str(cpus), str(address_file)]
        heads = [running.enter_context(_running(command, environment, log))]

        def wait_for_address() -> str:
            deadline = time.monotonic() + START_SECONDS
            while not address_file.exists():
                if heads[-1].poll() is not None or time.monotonic() > deadline:
                    running.close()
                    if len(heads) == ATTEMPTS:
                        raise _start_error(log)
                    heads.append(running.enter_context(_running(command, environment, log)))
                    deadline = time.monotonic() + START_SECONDS
                time.sleep(0.05)
            port = address_file.read_text().rpartition(":")[2]
            # Ray replaces the usual spellings of loopback with the machine's own address.
            return f"[::ffff:127.0.0.1]:{port}"

        yield wait_for_address


def _start_error(log: Path) -> GraphOptError:
    last_line = log.read_text(errors="replace").strip().rpartition("\n")[2] or "nothing"
    return GraphOptError(
        f"Ray did not start in {ATTEMPTS} tries. Its last message was: {last_line}\n"
        "If the machine is busy or short of memory, try later. Or join a cluster with --address."
    )


@contextmanager
def _running(
    command: list[str], environment: dict[str, str], log: Path
) -> Iterator[subprocess.Popen[bytes]]:
    """Run a command during the block. Afterwards, kill it and every process that it started."""
    with (
        log.open("wb") as output,
        # With its own session, it survives Ctrl-C while the driver cleans up.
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
            descendants = []
            with suppress(psutil.Error):
                descendants = root.children(recursive=True)
            child.kill()
            for process in descendants:
                with suppress(psutil.Error):
                    process.kill()
            psutil.wait_procs(descendants, timeout=0.5)
