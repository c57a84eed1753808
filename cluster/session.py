"""A Ray session for the length of one job."""

import logging
import os
import secrets
import signal
import site
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from unittest import mock

import psutil

from cluster.resources import Request, cores
from graph_data.errors import GraphOptError

LOOPBACK = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # Not a usable scheme, so the report that Ray sends despite the opt-out opens no socket.
    "RAY_USAGE_STATS_REPORT_URL": "disabled://",
    # On every system, this makes 127.0.0.1 the node's address.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "GLOO_SOCKET_IFNAME": "lo" if psutil.LINUX else "lo0",
}
IN_A_JOB = "RAY_JOB_CONFIG_JSON_ENV_VAR"
OBJECT_STORE_SHARE = 0.15


@contextmanager
def ray_session(
    address: str | None = None, log_file: Path | None = None, request: Request | None = None
) -> Iterator[None]:
    """Connect to the Ray at `address`, or else run a private one on loopback.

    A session that the caller already has is used as it is, and left running. Ray's own messages
    go to `log_file`.
    """
    with ExitStack() as stack:
        stack.enter_context(_kept_logging())
        # Otherwise Ray replaces the built-in print for good, and numba cannot compile a call to it.
        stack.enter_context(mock.patch.dict(os.environ, RAY_TQDM_PATCH_PRINT="0"))
        import ray

        stack.enter_context(_ray_log(log_file))
        request = request or Request()
        with _kept_termination_handler():
            if is_private(address):
                stack.enter_context(_private_ray(request))
            elif not ray.is_initialized():
                stack.enter_context(_remote_ray(address or "auto"))
        request.check_cluster()
        yield


def is_private(address: str | None) -> bool:
    """Whether a session would start a Ray of its own. In a Ray job it joins that job's cluster."""
    ray = sys.modules.get("ray")
    return not (address or IN_A_JOB in os.environ or (ray and ray.is_initialized()))


@contextmanager
def _remote_ray(address: str) -> Iterator[None]:
    import ray

    try:
        ray.init(address=address, log_to_driver=False)
    except (ConnectionError, ValueError, ray.exceptions.AuthenticationError) as error:
        raise GraphOptError(f"Cannot join the Ray cluster at {address}: {error}") from None
    try:
        yield
    finally:
        ray.shutdown()


@contextmanager
def loopback_only() -> Iterator[Path]:
    """Make any Ray that starts in the block keep to loopback. Yield the home that it gets."""
    from ray._private import ray_constants
    from ray._raylet import AuthenticationTokenLoader

    with ExitStack() as stack:
        # Ray asks the cloud metadata addresses who it runs on unless this file is in the home
        # folder, so its processes get a home of their own.
        home = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="graphopt-")))
        (home / "ray_bootstrap_config.yaml").write_text("{}\n")
        private = {
            "HOME": str(home),
            "USERPROFILE": str(home),
            "PYTHONUSERBASE": site.getuserbase(),
            # Ray would run its workers at low priority, while this process waits for them.
            "RAY_worker_niceness": "0",
            "RAY_AUTH_TOKEN": secrets.token_hex(32),
        }
        stack.enter_context(mock.patch.dict(os.environ, LOOPBACK | private))
        # Ray read this variable when it was imported.
        stack.enter_context(mock.patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False))
        tokens = AuthenticationTokenLoader.instance()
        tokens.reset_cache()
        stack.callback(tokens.reset_cache)
        yield home


@contextmanager
def _private_ray(request: Request) -> Iterator[None]:
    import ray

    request.check_this_machine()
    with loopback_only() as home, ExitStack() as stack:
        stack.callback(_shut_down, home)
        ray.init(
            address="local",
            num_cpus=max(cores(), request.workers),
            include_dashboard=False,
            object_store_memory=int(OBJECT_STORE_SHARE * psutil.virtual_memory().available),
            log_to_driver=False,
        )
        yield


def _shut_down(home: Path) -> None:
    """Stop the private Ray, and wait until every process that it started is gone."""
    import ray

    ours = []
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            if process.environ().get("HOME") == str(home) and _is_ray(process):
                ours += [process, *process.children(recursive=True)]
    try:
        ray.shutdown()
    finally:
        for process in ours:
            with suppress(psutil.Error):
                process.kill()
        psutil.wait_procs(ours, timeout=0.5)


def _is_ray(process: psutil.Process) -> bool:
    return any(f"{os.sep}ray{os.sep}" in word for word in process.cmdline()[:3])


@contextmanager
def _kept_termination_handler() -> Iterator[None]:
    """Ray takes SIGTERM over and never gives it back."""
    handler = signal.getsignal(signal.SIGTERM)
    try:
        yield
    finally:
        if handler is not None and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, handler)


@contextmanager
def _kept_logging() -> Iterator[None]:
    root = logging.getLogger()
    handlers, level = root.handlers[:], root.level
    try:
        yield
    finally:
        root.handlers[:] = handlers
        root.setLevel(level)


@contextmanager
def _ray_log(path: Path | None) -> Iterator[None]:
    """Send what Ray and RLlib log in this process to a file, or nowhere."""
    import ray.rllib  # noqa: F401  (importing it sets its logger up)

    handler = logging.FileHandler(path) if path else logging.NullHandler()
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(name)s: %(message)s"))
    with ExitStack() as stack:
        stack.callback(handler.close)
        for name in ("ray", "ray.rllib", "ray.tune"):
            logger = logging.getLogger(name)
            stack.enter_context(mock.patch.multiple(logger, handlers=[handler], propagate=False))
        yield
