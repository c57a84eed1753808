"""The folder of a run in training: its metrics as they come, and its last checkpoint."""

import hashlib
import json
import shutil
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from graph_data.errors import GraphOptError, InputError
from graph_data.outputs import check_output
from graphopt import runs
from graphopt.runs import Arrays

# Where a run is trained may change when it resumes. What it computes may not.
MOVABLE = {"gpus"}
DESCRIBED = {
    "data": "other data",
    "reward_from": "another --reward-from",
    "space": "another space",
}


def check_run(
    folder: Path, job: Mapping[str, Any], overwrite: bool, resume: bool, inputs: Iterable[Any] = ()
) -> bool:
    """Refuse a folder that cannot take this job. Return whether it has finished there already.

    `job` is a flat record of all that decides the result. Only the same job resumes.
    """
    record, finished = folder / "job.json", (folder / "run.json").exists()
    if resume and record.exists():
        check_same_job(folder, runs.read_json(record), job)
        return finished
    if record.exists() and not finished and not overwrite:
        raise InputError(f"{folder} holds an unfinished run. Add --resume, or --overwrite.")
    check_output(folder, overwrite, inputs)
    if folder.is_file():
        raise InputError(f"{folder} is a file, but a run is a folder. Choose another name.")
    return False


def check_same_job(folder: Path, before: Mapping[str, Any], job: Mapping[str, Any]) -> None:
    """Refuse to resume with anything changed, and name it. A setting newer than the run passes."""
    now = json.loads(json.dumps(job))
    # Another seed also splits the data anew, so what the user typed is named first.
    for name in sorted(now.keys() - MOVABLE, key=lambda name: (name in DESCRIBED, name)):
        if before.get(name, now[name]) != now[name]:
            raise InputError(
                f"{folder} was begun with {DESCRIBED.get(name, f'{name}={before[name]}')}. Resume "
                "it as it was begun, or start again with --overwrite and without --resume."
            )


def digest(*arrays: np.ndarray) -> str:
    """A short name for some data, by which a job knows it again."""
    return hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest()[:16]


def open_run(folder: Path, job: Mapping[str, Any], resume: bool) -> None:
    """Begin a job in a folder that `check_run` has passed, in place of any run that is there."""
    if resume and (folder / "job.json").exists():
        return
    for pattern in runs.RUN_FILES:
        for old in list(folder.glob(pattern)):
            shutil.rmtree(old) if old.is_dir() else old.unlink()
    runs.write_json(folder / "job.json", job, indent=2)


class Journal:
    """Records training. Without a folder it keeps the same in memory."""

    def __init__(
        self, folder: Path | None, on_epoch: Callable[[dict[str, Any]], None] | None = None
    ) -> None:
        self.folder, self.on_epoch = folder, on_epoch
        self.rows: list[dict[str, Any]] = []
        self._snapshot: Arrays | None = None

    def add(self, row: dict[str, Any]) -> None:
        self.rows.append(row)
        if self.folder:
            runs.append_metrics(self.folder, row)
        if self.on_epoch:
            self.on_epoch(row)

    def checkpoint(self, snapshot: Arrays) -> None:
        if self.folder is None:
            self._snapshot = {name: array.copy() for name, array in snapshot.items()}
            return
        try:
            runs.store_arrays(self.folder / "checkpoint", "state", snapshot)
        except OSError as error:
            raise GraphOptError(
                f"Cannot write a checkpoint in {self.folder}: {error.strerror}. "
                "Any earlier one is whole. Make room, then run again with --resume."
            ) from None

    def rewind(self) -> tuple[int, Arrays | None]:
        """Return the last checkpoint and its epoch, and forget the metrics of later epochs."""
        snapshot = self._snapshot
        if self.folder and (self.folder / "checkpoint" / "state.safetensors").exists():
            snapshot = runs.load_arrays(self.folder / "checkpoint", "state")
        epoch = int(snapshot["counters/epochs_done"]) if snapshot else 0
        self.rows = self.rows[:epoch]
        if self.folder:
            path = self.folder / "metrics.jsonl"
            lines = path.read_text().splitlines()[:epoch] if path.exists() else []
            self.rows = [json.loads(line) for line in lines]
            runs.write_metrics(self.folder, self.rows)
        return epoch, snapshot
