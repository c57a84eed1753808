"""Copy a run's metrics to TensorBoard's format as they are written."""

import json
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import pandas as pd
from tensorboardX import SummaryWriter

from graphopt.common.errors import GraphOptError
from graphopt.common.outputs import locked
from graphopt.runs.results import RUN

POLL_SECONDS = 5


@contextmanager
def mirroring(run: Path) -> Iterator[None]:
    """While the block runs, copy new lines of the run's `metrics.jsonl` into `tensorboard/`."""
    began, ended, seen = time.time(), threading.Event(), set[str]()
    folder, mark = run / "tensorboard", f".{uuid.uuid4().hex[:8]}"
    writer: Any = None

    def copy() -> None:
        nonlocal writer
        with suppress(FileNotFoundError):
            staged = RUN.staging(run) / "metrics.jsonl"
            path = staged if staged.exists() else run / "metrics.jsonl"
            if path.stat().st_mtime < began:  # The file is from an earlier run.
                return
            for line in path.read_text().splitlines(keepends=True):
                if line.endswith("\n") and line not in seen:
                    seen.add(line)
                    writer = writer or SummaryWriter(
                        str(folder), flush_secs=5, filename_suffix=mark
                    )
                    row = pd.json_normalize(json.loads(line), sep="/").select_dtypes("number")
                    for name, value in row.drop(columns="epoch").iloc[0].items():
                        writer.add_scalar(name, value, int(row["epoch"].iloc[0]))

    def follow() -> None:
        while not ended.wait(POLL_SECONDS):
            copy()

    follower = threading.Thread(target=follow, daemon=True)
    follower.start()
    try:
        try:
            yield
        finally:
            ended.set()
            follower.join()
        copy()
    finally:
        if writer:
            writer.close()
            with suppress(GraphOptError, OSError), locked(run):
                RUN.claim(run, (f"tensorboard/{file.name}" for file in folder.glob(f"*{mark}")))
