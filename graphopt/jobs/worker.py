"""What a job runs on the cluster: `run ID` trains, and `send ID` prints the output."""

import json
import os
import shutil
import sys
from importlib.resources import files
from pathlib import Path

PAYLOAD = "graphopt_job"


def output_of(job: str) -> Path:
    """Where a job's output stays on the node that ran it."""
    return Path(os.environ.get("GRAPHOPT_JOBS", Path.home() / "graphopt-jobs"), job)


def run(job: str) -> None:
    from graphopt.cli import main

    payload = Path(str(files(PAYLOAD)))
    order = json.loads((payload / "order.json").read_text())
    if (payload / "earlier").is_dir():
        shutil.copytree(payload / "earlier", output_of(job))
    words = [w if isinstance(w, str) else str(payload / w["file"]) for w in order["words"]]
    main([*words, "--output", order["uri"] or str(output_of(job))])


def send(job: str) -> None:
    from graphopt.cluster.jobs import print_archive

    if output_of(job).is_dir():
        print_archive(output_of(job))


if __name__ == "__main__":
    {"run": run, "send": send}[sys.argv[1]](sys.argv[2])
