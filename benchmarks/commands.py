"""Run graphopt's commands with the words that a user would type."""

import atexit
import io
import json
import subprocess
import sys
import time
from contextlib import ExitStack, redirect_stdout, suppress
from functools import cache
from typing import Any

import psutil

from graphopt.cli import build_app
from graphopt.cluster.session import ray_session


def command(*words: object) -> Any:
    """Run `graphopt WORDS --json` in this process, to save its start-up, and parse its output."""
    with redirect_stdout(io.StringIO()) as printed:
        build_app()([*map(str, words), "--json"], prog_name="graphopt", standalone_mode=False)
    return json.loads(printed.getvalue())


def timed_command(*words: object) -> dict[str, float]:
    """Run `graphopt WORDS` in a new process, and return its seconds and its peak memory in GB.

    The memory is the sum over its processes, with shared pages counted once.
    """
    began, peak = time.monotonic(), 0
    process = psutil.Popen([sys.executable, "-m", "graphopt", *map(str, words)])
    while True:
        with suppress(psutil.Error):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(one.memory_full_info().pss for one in family))
        with suppress(psutil.TimeoutExpired):
            if status := process.wait(timeout=2):
                raise subprocess.CalledProcessError(status, words)
            return {"seconds": time.monotonic() - began, "gigabytes": peak / 1e9}


@cache
def keep_ray() -> None:
    """Start one Ray for all the commands that this process runs."""
    stack = ExitStack()
    stack.enter_context(ray_session())
    atexit.register(stack.close)
