"""Connect to Ray, or start a private instance, for the duration of one command."""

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

from graphopt.cluster.private import AddressWaiter, private_ray, process_token
from graphopt.cluster.resources import IN_A_JOB, Request, driver_gpus, hide_gpus
from graphopt.common.errors import GraphOptError
from graphopt.common.threads import cores

KEEP_BUILTIN_PRINT = {"RAY_TQDM_PATCH_PRINT": "0"}
"""Without this, Ray permanently replaces the built-in print, which numba then cannot compile."""

TRAINING_LOCK = threading.RLock()
"""A process has one Ray connection and one torch generator, so only one thread trains at once."""
_STARTED: list[AddressWaiter] = []


@contextmanager
def ray_session(
    address: str | None = None, log_file: Path | None = None, request: Request | None = None
) -> Iterator[None]:
    """Provide Ray during the block. An existing connection is reused and left open.

    Args:
        address: The cluster to join. By default, a private Ray is started on loopback.
        log_file: The file for Ray's own log messages, which are otherwise discarded.
        request: The runners, learners and GPUs that must be available.

    Raises:
        GraphOptError: Ray cannot be started or joined, or lacks the requested resources.
    """
    request = request or Request()
    with ExitStack() as stack:
        stack.enter_context(_restore_logger(logging.getLogger()))
        stack.enter_context(variables(KEEP_BUILTIN_PRINT))
        import ray

        stack.enter_context(_ray_log(log_file))
        if is_private(address):
            stack.enter_context(prestart_ray(address, request))
            address = _STARTED[0]()
            stack.enter_context(variables({"RAY_AUTH_TOKEN": process_token()}))
        if not ray.is_initialized():
            stack.enter_context(_connection(address or "auto"))
        request.check_cluster()
        yield


@contextmanager
def prestart_ray(address: str | None, request: Request) -> Iterator[None]:
    """Start a private Ray in the background, for a `ray_session` inside the block to use."""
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
    """Join the cluster that runs this job. Workers receive the job's code but not its data."""
    config = json.loads(os.environ[IN_A_JOB])
    config["runtime_env"].pop("py_modules", None)
    with variables(KEEP_BUILTIN_PRINT | {IN_A_JOB: json.dumps(config)}), _connection("auto"):
        if not driver_gpus():
            hide_gpus()
        yield


def is_private(address: str | None) -> bool:
    """Return whether a session would start its own Ray, rather than join or reuse one."""
    ray = sys.modules.get("ray")
    return not (address or IN_A_JOB in os.environ or (ray and ray.is_initialized()))


@contextmanager
def variables(values: Mapping[str, str]) -> Iterator[None]:
    """Set environment variables during a block. Some of Ray's options have no other interface."""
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
def _connection(address: str) -> Iterator[None]:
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
    finally:  # Ray replaces the SIGTERM handler and never restores it.
        if on_termination is not None and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, on_termination)
    try:
        yield
    finally:
        ray.shutdown()


@contextmanager
def _hidden_command_line() -> Iterator[None]:
    """Hide our command line from Ray, which records it. A URI in it may contain a secret."""
    actual = psutil.Process.cmdline

    def shown(process: psutil.Process) -> list[str]:
        return ["graphopt"] if process.pid == os.getpid() else actual(process)

    with mock.patch.object(psutil.Process, "cmdline", shown):
        yield


@contextmanager
def _restore_logger(logger: logging.Logger) -> Iterator[logging.Logger]:
    handlers, level, propagate = logger.handlers[:], logger.level, logger.propagate
    try:
        yield logger
    finally:
        logger.handlers, logger.propagate = handlers, propagate
        logger.setLevel(level)


@contextmanager
def _ray_log(path: Path | None) -> Iterator[None]:
    """Send this process's Ray and RLlib logs to a file, or discard them."""
    import ray.rllib  # noqa: F401  (importing it sets its logger up)

    handler = logging.FileHandler(path) if path else logging.NullHandler()
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(name)s: %(message)s"))
    with ExitStack() as stack:
        stack.callback(handler.close)
        for name in ("ray", "ray.rllib", "ray.tune"):
            logger = stack.enter_context(_restore_logger(logging.getLogger(name)))
            logger.handlers, logger.propagate = [handler], False
        yield
