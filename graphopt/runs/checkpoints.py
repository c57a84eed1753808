"""The folder of a run in training: its metrics as they come, and its last checkpoint."""

import hashlib
import json
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from graphopt.common.arrays import Arrays
from graphopt.common.backups import checkpoint_written
from graphopt.common.errors import GraphOptError, InputError
from graphopt.common.files import read_json, write_json
from graphopt.common.manifest import checksum
from graphopt.common.outputs import settle, writing
from graphopt.graph_data.graph import Graph
from graphopt.graph_data.triples import KnowledgeGraph
from graphopt.runs import migrations, store
from graphopt.runs.results import RUN

STATE = "checkpoint/state"
# Where a run is trained may change when it resumes. What it computes may not.
MOVABLE = {"device", "gpus"}
DESCRIBED = {
    "data": "other data",
    "names": "other ids",
    "features": "other node features",
    "labels": "other labels",
    "rows": "other directions, sides, weights or times",
    "attributes": "other node attributes",
    "split": "another split",
    "columns": "other columns",
    "reward_from": "another --reward-from",
    "start_from": "another --start-from",
    "validation": "other validation graphs",
    "space": "another space",
}


def begun_job(output: Path) -> dict[str, Any] | None:
    """The record of the job that `--resume` would go on with."""
    settle(output)
    folder = RUN.latest(output)
    if not RUN.owned(folder):
        return None
    if (folder / "job.json").exists():
        return dict(read_json(folder / "job.json"))
    return migrations.lds_job_of_format_1(folder)


def has_finished(output: Path, job: Mapping[str, Any]) -> bool:
    """Whether a job that is to resume has nothing left to do. Another job there is an error.

    `job` is a flat record of all that decides the result.
    """
    before = begun_job(output)
    if before is None:
        return False
    check_same_job(output, before, job)
    return RUN.latest(output) == output and (output / "run.json").exists()


@contextmanager
def training_run(
    output: Path | None,
    job: Mapping[str, Any],
    names: Collection[str],
    overwrite: bool,
    resume: bool,
    inputs: Collection[Path] = (),
) -> Iterator[Path | None]:
    """Yield the folder in which a job keeps its checkpoints and writes its run, if it has one."""
    if output is None:
        yield None
        return
    resume = resume and begun_job(output) is not None
    with writing(
        output, RUN, names, overwrite=overwrite, inputs=inputs, resumable=True, resume=resume
    ) as folder:
        if not resume:
            write_json(folder / "job.json", job, indent=2)
        yield folder


def check_same_job(folder: Path, before: Mapping[str, Any], job: Mapping[str, Any]) -> None:
    """Refuse to resume with anything changed, and name it. A setting newer than the run passes."""
    before, now = migrations.migrated_settings(before), json.loads(json.dumps(job))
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


def data_record(graph: Graph | KnowledgeGraph) -> dict[str, str]:
    """A digest of each part of the input, so that a change to one can be named."""

    def of_texts(*columns: np.ndarray | None) -> str:
        texts = [None if cells is None else store.pack_ids(cells) for cells in columns]
        return digest(np.frombuffer(json.dumps(texts).encode(), np.uint8))

    record = {"names": of_texts(*graph.names().values())}
    if isinstance(graph, KnowledgeGraph):
        return record | {"data": digest(graph.known), "split": digest(graph.valid)}
    return record | {
        "data": digest(graph.edges),
        "features": digest(*store.pack_features(graph.features).values()),
        "labels": of_texts(graph.labels),
        "split": of_texts(graph.split),
        "rows": digest(*store.pack_rows(graph).values()),
        "attributes": of_texts(*store.attribute_columns(graph).values()),
    }


class Journal:
    """Records training. Without a folder it keeps the same in memory."""

    def __init__(
        self, folder: Path | None, on_epoch: Callable[[dict[str, Any]], None] | None = None
    ) -> None:
        self.folder, self.on_epoch = folder, on_epoch
        self.rows: list[dict[str, Any]] = []
        self._kept: dict[str, Arrays] = {}

    def add(self, row: dict[str, Any]) -> None:
        self.rows.append(row)
        if self.folder:
            store.append_metrics(self.folder, row)
        if self.on_epoch:
            self.on_epoch(row)

    def checkpoint(self, arrays: Arrays, name: str = STATE) -> None:
        if self.folder is None:
            self._kept[name] = {key: array.copy() for key, array in arrays.items()}
            return
        try:
            store.store_arrays(self.folder, name, arrays | {"job": self._job(self.folder)})
        except OSError as error:
            raise GraphOptError(
                f"Cannot write a checkpoint in {self.folder}: {error.strerror}. "
                "Any earlier one is whole. Make room, then run again with --resume."
            ) from None
        checkpoint_written()

    def recall(self, name: str = STATE) -> Arrays | None:
        """The last checkpoint of that name, which must be this job's."""
        if self.folder is None or not (path := self.folder / f"{name}.safetensors").exists():
            return self._kept.get(name)
        arrays, job = store.load_arrays(self.folder, name), self._job(self.folder)
        store.require(np.array_equal(arrays.pop("job", job), job), path)
        return arrays

    def rewind(self) -> tuple[int, Arrays | None]:
        """Return the last checkpoint and its epoch, and forget the metrics of later epochs."""
        snapshot = self.recall()
        with store.reading(Path(self.folder or "", f"{STATE}.safetensors")):
            epoch = int(snapshot["counters/epochs_done"]) if snapshot else 0
        self.rows = self.rows[:epoch]
        if self.folder:
            self.rows = store.read_metrics(self.folder, epoch)
            store.write_metrics(self.folder, self.rows)
        return epoch, snapshot

    @staticmethod
    def _job(folder: Path) -> np.ndarray:
        record = folder / "job.json"
        return np.frombuffer(checksum(record).encode() if record.exists() else b"", np.uint8)
