"""Keep the metrics and the last checkpoint of a run in training, so that it can resume."""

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
from graphopt.common.outputs import finish_interrupted_write, writing
from graphopt.graph_data.graph import Graph
from graphopt.graph_data.triples import KnowledgeGraph
from graphopt.runs import migrations, store
from graphopt.runs.results import RUN

STATE = "checkpoint/state"
# These settings may change when a run resumes, since they only say where it is trained.
MOVABLE = {"device", "gpus"}
DESCRIBED = {
    "data": "other data",
    "names": "other ids",
    "features": "other node features",
    "labels": "other labels",
    "rows": "other directions, sides, weights or times",
    "attributes": "other node attributes or columns",
    "split": "another split",
    "columns": "other columns",
    "reward_from": "another --reward-from",
    "start_from": "another --start-from",
    "validation": "other validation graphs",
    "space": "another space",
}


def previous_job(output: Path) -> dict[str, Any] | None:
    """Return the record of the job in `output` that `--resume` would continue, or None."""
    finish_interrupted_write(output)
    folder = RUN.latest(output)
    if not RUN.owned(folder):
        return None
    if (folder / "job.json").exists():
        return dict(read_json(folder / "job.json"))
    return migrations.lds_job_of_format_1(folder)


def has_finished(output: Path, job: Mapping[str, Any]) -> bool:
    """Check whether a job that is to be resumed has already finished.

    Args:
        output: The run folder.
        job: A flat record of everything that decides the result.

    Returns:
        True if the folder holds this job's finished run.

    Raises:
        InputError: The folder holds a different job.
    """
    before = previous_job(output)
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
    """Lock and prepare the folder in which a job keeps its checkpoints and writes its run.

    Args:
        output: The run folder, or None to store nothing.
        job: The record to write as `job.json`.
        names: The files that the job may write.
        overwrite: Whether an existing run may be replaced.
        resume: Whether to continue a job that is already there.
        inputs: Files that the output must not replace.

    Yields:
        The folder to write in, or None.

    Raises:
        InputError: The output cannot be written without losing something.
    """
    if output is None:
        yield None
        return
    resume = resume and previous_job(output) is not None
    with writing(
        output, RUN, names, overwrite=overwrite, inputs=inputs, resumable=True, resume=resume
    ) as folder:
        if not resume:
            write_json(folder / "job.json", job, indent=2)
        yield folder


def check_same_job(folder: Path, before: Mapping[str, Any], job: Mapping[str, Any]) -> None:
    """Raise an `InputError` that names a difference between the jobs `before` and `job`.

    A setting that the earlier record lacks is newer than the run, and is accepted.
    """
    before, now = migrations.migrate_settings(before), json.loads(json.dumps(job))
    # Another seed also changes the split, so report a changed setting before changed data.
    for name in sorted(now.keys() - MOVABLE, key=lambda name: (name in DESCRIBED, name)):
        if before.get(name, now[name]) != now[name]:
            raise InputError(
                f"{folder} was begun with {DESCRIBED.get(name, f'{name}={before[name]}')}. Resume "
                "with the same data and settings, or start again with --overwrite and without "
                "--resume."
            )


def digest(*arrays: np.ndarray) -> str:
    """Return a short hash of some arrays, by which a resumed job recognises its data."""
    return hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest()[:16]


def data_record(graph: Graph | KnowledgeGraph) -> dict[str, str]:
    """Hash each part of a graph separately, so that an error can say which part has changed."""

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
        "attributes": of_texts(
            *(store.attribute_columns(graph) | store.detail_cells(graph)).values()
        ),
    }


class Journal:
    """The metrics and checkpoints of one training job.

    Args:
        folder: Where to write them. With None, they are kept in memory.
        on_epoch: Called with each row of metrics.
    """

    def __init__(
        self, folder: Path | None, on_epoch: Callable[[dict[str, Any]], None] | None = None
    ) -> None:
        self.folder, self.on_epoch = folder, on_epoch
        self.rows: list[dict[str, Any]] = []
        self._kept: dict[str, Arrays] = {}

    def add(self, row: dict[str, Any]) -> None:
        """Record one epoch's row of metrics."""
        self.rows.append(row)
        if self.folder:
            store.append_metrics(self.folder, row)
        if self.on_epoch:
            self.on_epoch(row)

    def checkpoint(self, arrays: Arrays, name: str = STATE) -> None:
        """Store `arrays` as the checkpoint `name`, or raise a `GraphOptError`."""
        if self.folder is None:
            self._kept[name] = {key: array.copy() for key, array in arrays.items()}
            return
        try:
            store.store_arrays(self.folder, name, arrays | {"job": self._job(self.folder)})
        except OSError as error:
            raise GraphOptError(
                f"Cannot write a checkpoint in {self.folder}: {error.strerror}. "
                "Any earlier checkpoint is intact. Free some space, then run again with --resume."
            ) from None
        checkpoint_written()

    def recall(self, name: str = STATE) -> Arrays | None:
        """Return the checkpoint `name`, or None. One from another job counts as damaged."""
        if self.folder is None or not (path := self.folder / f"{name}.safetensors").exists():
            return self._kept.get(name)
        arrays, job = store.load_arrays(self.folder, name), self._job(self.folder)
        store.require(np.array_equal(arrays.pop("job", job), job), path)
        return arrays

    def rewind(self) -> tuple[int, Arrays | None]:
        """Return the last checkpoint's epoch and arrays, and drop the metrics of later epochs."""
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
