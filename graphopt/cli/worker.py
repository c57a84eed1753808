"""A job's entry point on the cluster: `run ID` trains, and `send ID` prints the output."""

import json
import os
import shutil
import sys
import tempfile
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from graphopt.cli import main
from graphopt.cluster import archives


def output_of(job: str, suffix: str = "") -> Path:
    """Return the path of a job's output on this node. The head keeps a worker's as a `.zip`."""
    return Path(os.environ.get("GRAPHOPT_JOBS", Path.home() / "graphopt-jobs"), job + suffix)


def run(job: str) -> None:
    """Unpack the job's input files and run its command."""
    from graphopt.cluster.session import job_session

    with ExitStack() as stack:
        payload = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="graphopt-")))
        archives.unpack(archives.take_parts(), payload)
        order = json.loads((payload / "order.json").read_text())
        (payload / "order.json").unlink()  # A URI in it may hold a secret.
        if (payload / "earlier").is_dir():
            shutil.copytree(payload / "earlier", output_of(job))
        stack.enter_context(job_session())
        if not order["uri"]:
            on_head = partial(output_of, job, ".zip")
            stack.enter_context(archives.copied_to_head(output_of(job), on_head))
        sys.path.insert(0, str(payload / "modules"))  # It holds the module of any objective.
        words = [w if isinstance(w, str) else str(payload / w["file"]) for w in order["words"]]
        main([*words, "--output", order["uri"] or str(output_of(job))])


def send(job: str) -> None:
    """Print the job's output as an encoded archive, for `job fetch` to read from the log."""
    if output_of(job, ".zip").is_file():
        archives.print_lines(output_of(job, ".zip").read_bytes())
    elif output_of(job).is_dir():
        archives.print_lines(archives.pack(output_of(job)))


if __name__ == "__main__":
    {"run": run, "send": send}[sys.argv[1]](sys.argv[2])
