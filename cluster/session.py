"""A Ray session for the length of one job."""

import json
import logging
import os
import signal
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from unittest import mock

import psutil

from graphopt.cluster.private import Reach, private_ray, process_token
from graphopt.cluster.resources import IN_A_JOB, Request, driver_gpus, hide_gpus
from graphopt.common.errors import GraphOptError
from graphopt.common.threads import cores

OWN_PRINT = {"RAY_TQDM_PATCH_PRINT": "0"}
"""Otherwise Ray replaces the built-in print for good, and numba cannot compile a call to it."""

ONE_AT_A_TIME = threading.RLock()
"""A process has one connection to Ray and one torch generator, so threads take turns to train."""
_STARTED: list[Reach] = []


@contextmanager
def ray_session(
    address: str | None = None, log_file: Path | None = None, request: Request | None = None
) -> Iterator[None]:
    """Connect to the Ray at `address`, or else run a private one on loopback.

    A session that the caller already has is used as it is, and left running. Ray's own messages
    go to `log_file`.
    """
    request = request or Request()
    with ExitStack() as stack:
        stack.enter_context(_kept_logging(logging.getLogger()))
        stack.enter_context(variables(OWN_PRINT))
        import ray

        stack.enter_context(_ray_log(log_file))
        if is_private(address):
            stack.enter_context(started_early(address, request))
            address = _STARTED[0]()
            stack.enter_context(variables({"RAY_AUTH_TOKEN": process_token()}))
        if not ray.is_initialized():
            stack.enter_context(_joined(address or "auto"))
        request.check_cluster()
        yield


@contextmanager
def started_early(address: str | None, request: Request) -> Iterator[None]:
    """Let a private Ray start while the block goes on, for a `ray_session` within it to use."""
    if _STARTED or not is_private(address):
        yield
        return
    request.check_this_machine()
    with private_ray(max(cores(), request.workers)) as reach:
        _STARTED.append(reach)
        try:
            yield
        finally:
            _STARTED.clear()


@contextmanager
def job_session() -> Iterator[None]:
    """Join the cluster that runs this job. The job's data stays on this node, but not its code."""
    config = json.loads(os.environ[IN_A_JOB])
    config["runtime_env"].pop("py_modules", None)
    with variables(OWN_PRINT | {IN_A_JOB: json.dumps(config)}), _joined("auto"):
        if not driver_gpus():
            hide_gpus()
        yield


def is_private(address: str | None) -> bool:
    """Whether a session would start a Ray of its own. In a Ray job it joins that job's cluster."""
    ray = sys.modules.get("ray")
    return not (address or IN_A_JOB in os.environ or (ray and ray.is_initialized()))


@contextmanager
def variables(values: Mapping[str, str]) -> Iterator[None]:
    """Set environment variables for a block. Ray takes some of its options in no other way."""
    before = {name: os.environ.get(name) for name in values}
    os.environ.update(values)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                del os.environ[name]
            else:
                os.environ[name] = value


@contextmanager
def _joined(address: str) -> Iterator[None]:
    import ray

    on_termination = signal.getsignal(signal.SIGTERM)
    try:
        with _hidden_command_line():
            ray.init(address=address, log_to_driver=False, logging_level=logging.WARNING)
    except ray.exceptions.AuthenticationError as error:
        raise GraphOptError(
            f"Cannot join the Ray cluster at {address}: {error}\nRay keeps the first token that a "
            "process uses. If you have changed it since, start Python again."
        ) from None
    except (ConnectionError, ValueError) as error:
        raise GraphOptError(f"Cannot join the Ray cluster at {address}: {error}") from None
    finally:  # Ray takes SIGTERM over and never gives it back.
        if on_termination is not None and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, on_termination)
    try:
        yield
    finally:
        ray.shutdown()


@contextmanager
def _hidden_command_line() -> Iterator[None]:
    """Ray records the command line that psutil reports, and a URI in ours may hold a secret."""
    actual = psutil.Process.cmdline

    def shown(process: psutil.Process) -> list[str]:
        return ["graphopt"] if process.pid == os.getpid() else actual(process)

    with mock.patch.object(psutil.Process, "cmdline", shown):
        yield


@contextmanager
def _kept_logging(logger: logging.Logger) -> Iterator[logging.Logger]:
    handlers, level, propagate = logger.handlers[:], logger.level, logger.propagate
    try:
        yield logger
    finally:
        logger.handlers, logger.propagate = handlers, propagate
        logger.setLevel(level)


@contextmanager
def _ray_log(path: Path | None) -> Iterator[None]:
    """Send what Ray and RLlib log in this process to a file, or nowhere."""
    import ray.rllib  # noqa: F401  (importing it sets its logger up)

    handler = logging.FileHandler(path) if path else logging.NullHandler()
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(name)s: %(message)s"))
    with ExitStack() as stack:
        stack.callback(handler.close)
        for name in ("ray", "ray.rllib", "ray.tune"):
            logger = stack.enter_context(_kept_logging(logging.getLogger(name)))
            logger.handlers, logger.propagate = [handler], False
        yield
