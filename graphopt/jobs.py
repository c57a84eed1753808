"""Submit a training command to a cluster, where `cli.worker` runs it, and fetch its output."""

import json
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from graphopt.cluster.jobs import Jobs
from graphopt.cluster.resources import usable_gpus
from graphopt.common.errors import InputError
from graphopt.common.files import atomic_file
from graphopt.common.manifest import ResultKind
from graphopt.common.modules import own_files
from graphopt.common.outputs import check_folder, writing
from graphopt.common.source import source_files
from graphopt.common.uri_names import is_uri, public
from graphopt.common.uris import SAMPLE_NAME, is_read_with
from graphopt.graph_data.io.corpus import corpus_entries
from graphopt.graph_data.io.folders import data_files
from graphopt.runs.results import KINDS, RUN, SWEEP, input_files

WORKER = "python -m graphopt.cli.worker"
MOST_BYTES = 500 * 2**20


@dataclass(frozen=True)
class Submission:
    """A training command. Local input files are the `Path`s among its `words`."""

    words: list[str | Path]
    output: str
    values: dict[str, Any]


def submit(jobs: Jobs, command: Submission, gpus: float = 0) -> str:
    """Start the command as a job, and return the job's id."""
    local = None if is_uri(command.output) else Path(command.output)
    resuming = local is not None and command.values.get("resume") and local.is_dir()
    inputs = [word for word in command.words if isinstance(word, Path)]
    if local is not None:
        check_folder(local, bool(resuming or command.values["overwrite"]), input_files(*inputs))
    words: list[str | dict[str, str]] = []
    sent: dict[str, Path] = {}
    corpora = [str(command.values.get(name)) for name in ("folder", "validate")]
    for number, word in enumerate(command.words):
        if isinstance(word, Path):
            name = f"input-{number}/{word.resolve().name}"
            is_corpus = word.is_dir() and str(word) in corpora
            for entry in corpus_entries(word) if is_corpus else [word]:
                sent |= _input_files(entry, f"{name}/{entry.name}" if is_corpus else name)
        words.append({"file": name} if isinstance(word, Path) else word)
    if objective := command.values.get("objective"):
        sent |= {f"modules/{name}": path for name, path in own_files(objective).items()}
    if local and resuming:
        kind = SWEEP if command.words[0] == "sweep" else RUN
        earlier = kind.latest(local)
        sent |= {f"earlier/{name}": earlier / name for name in _result_files(earlier, kind)}
    with _code() as code:
        payload = code.parent / "payload"
        _copy(sent, payload)
        order = {"words": words, "uri": None if local else command.output}
        (payload / "order.json").write_text(json.dumps(order))
        metadata = {"output": str(local.resolve()) if local else public(command.output)}
        return jobs.submit(f"{WORKER} run", code, payload, metadata, usable_gpus(gpus, "A command"))


def fetch(jobs: Jobs, job: str, folder: Path, overwrite: bool) -> bool:
    """Download a job's output into `folder`, and return whether there was any.

    An unfinished output is stored beside any earlier result, for `--resume`.
    """
    check_folder(folder, overwrite)
    with _code() as code:
        arrived = code.parent / "arrived"
        jobs.fetch(job, f"{WORKER} send", code, arrived)
        kind = next((kind for kind in KINDS if kind.owned(arrived)), None)
        if kind is None:
            return False
        names, is_unfinished = kind.owned(arrived), not (arrived / kind.last_file).exists()
        with writing(folder, kind, names, overwrite=overwrite, resumable=is_unfinished) as work:
            for name in names:
                with atomic_file(work / name) as draft:
                    shutil.copyfile(arrived / name, draft)
    return True


def _result_files(folder: Path, kind: ResultKind) -> set[str]:
    return kind.owned(folder) | {name for name in [kind.manifest] if (folder / name).exists()}


@contextmanager
def _code() -> Iterator[Path]:
    """Yield a temporary folder that holds graphopt's source and none of the user's files."""
    with tempfile.TemporaryDirectory(prefix="graphopt-") as scratch:
        _copy(source_files(), Path(scratch, "code"))
        yield Path(scratch, "code")


def _input_files(source: Path, name: str) -> dict[str, Path]:
    """Return an input's files, keyed by path in the payload. A folder sends only its data files."""
    if not source.exists():
        raise InputError(f"{source} does not exist. Check the path.")
    if not source.is_dir():
        beside = source.parent.iterdir() if SAMPLE_NAME.fullmatch(source.name) else ()
        tables = (path for path in beside if is_read_with(source.name, path.name))
        return {name: source} | {f"{name.rpartition('/')[0]}/{path.name}": path for path in tables}
    names = {path.name for path in data_files(source)[1:]} | _result_files(source, RUN)
    if not names:
        raise InputError(f"{source} has no edges.tsv or nodes.tsv. Add it, or name a table.")
    return {f"{name}/{inner}": source / inner for inner in names}


def _copy(sent: dict[str, Path], payload: Path) -> None:
    sizes = {path: path.stat().st_size for path in sent.values()}
    if (total := sum(sizes.values())) > MOST_BYTES:
        raise InputError(
            f"The job would upload {total / 2**20:,.0f} MiB, and the limit is "
            f"{MOST_BYTES / 2**20:.0f} MiB. The largest file is "
            f"{max(sizes, key=sizes.__getitem__)}. Put the data where the cluster can read it, "
            "and give its URI, such as s3://bucket/edges.csv or file:///shared/edges.csv."
        )
    payload.mkdir()
    for name, source in sent.items():
        (payload / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, payload / name)
