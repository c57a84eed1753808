"""Copy a run's metrics to TensorBoard's format as they are written."""

import json
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import pandas as pd
from tensorboardX import SummaryWriter

POLL_SECONDS = 5


@contextmanager
def mirroring(run: Path) -> Iterator[None]:
    """Follow `metrics.jsonl`, which every kind of training writes, into `tensorboard/`."""
    began, ended, seen = time.time(), threading.Event(), set[str]()
    folder = run / "tensorboard"
    writer: Any = None

    def copy() -> None:
        nonlocal writer
        with suppress(FileNotFoundError):
            path = run / "metrics.jsonl"
            if path.stat().st_mtime < began:  # It is an earlier run's.
                return
            if writer and not folder.exists():  # Saving a run clears the folder of earlier output.
                writer.close()
                writer = None
                seen.clear()
            for line in path.read_text().splitlines(keepends=True):
                if line.endswith("\n") and line not in seen:
                    seen.add(line)
                    writer = writer or SummaryWriter(str(folder), flush_secs=5)
                    row = pd.json_normalize(json.loads(line), sep="/").select_dtypes("number")
                    for name, value in row.drop(columns="epoch").iloc[0].items():
                        writer.add_scalar(name, value, int(row["epoch"].iloc[0]))

    def follow() -> None:
        while not ended.wait(POLL_SECONDS):
            copy()

    follower = threading.Thread(target=follow, daemon=True)
    follower.start()
    try:
        yield
    finally:
        ended.set()
        follower.join()
        copy()
        if writer:
            writer.close()
