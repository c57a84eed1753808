"""Send a training command to a cluster, and bring its output back."""

import json
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path

import graphopt
from graphopt.cli.words import Command, is_uri
from graphopt.cluster.jobs import Jobs
from graphopt.common.errors import InputError
from graphopt.common.files import atomic_file
from graphopt.common.manifest import ResultKind
from graphopt.common.outputs import check_folder, writing
from graphopt.graph_data.io.folders import data_files
from graphopt.jobs.worker import PAYLOAD
from graphopt.runs.results import KINDS, RUN, SWEEP, input_files

WORKER = "python -m graphopt.jobs.worker"
MOST_BYTES = 500 * 2**20


def submit(jobs: Jobs, command: Command, gpus: float = 0) -> str:
    """Start the command as a job, and return the job's id."""
    local = None if is_uri(command.output) else Path(command.output)
    resuming = local is not None and command.values.get("resume") and local.is_dir()
    inputs = [word for word in command.words if isinstance(word, Path)]
    if local is not None:
        check_folder(local, bool(resuming or command.values["overwrite"]), input_files(*inputs))
    with _code() as code:
        payload = code.parent / PAYLOAD
        payload.mkdir()
        (payload / "__init__.py").touch()
        words = [
            {"file": _stage(word, payload, f"input-{i}")} if isinstance(word, Path) else word
            for i, word in enumerate(command.words)
        ]
        if local and resuming:
            kind = SWEEP if command.words[0] == "sweep" else RUN
            _copy(kind.latest(local), _result_files(kind.latest(local), kind), payload / "earlier")
        order = {"words": words, "uri": None if local else command.output}
        (payload / "order.json").write_text(json.dumps(order))
        metadata = {"output": str(local.resolve()) if local else command.output}
        return jobs.submit(f"{WORKER} run", code, payload, metadata, gpus)


def fetch(jobs: Jobs, job: str, folder: Path, overwrite: bool) -> bool:
    """Bring a job's output into `folder`, and return whether there was any.

    An unfinished one waits beside any earlier result, for `--resume`.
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
    """A folder that holds graphopt as it is installed, and nothing of the user's."""
    with tempfile.TemporaryDirectory(prefix="graphopt-") as scratch:
        for package in ("graphopt", *(f"graphopt.{name}" for name in graphopt.SUBPACKAGES)):
            copy = Path(scratch, "code", *package.split("."))
            ignored = shutil.ignore_patterns("__pycache__")
            shutil.copytree(str(files(package)), copy, ignore=ignored, dirs_exist_ok=True)
        yield Path(scratch, "code")


def _stage(source: Path, payload: Path, slot: str) -> str:
    """Copy an input under its own name, and return where it lies in the payload."""
    if not source.exists():
        raise InputError(f"{source} does not exist. Check the path.")
    name = Path(slot, source.resolve().name)
    if source.is_dir():  # Only what a command could read is sent.
        names = {path.name for path in data_files(source)[1:]} | _result_files(source, RUN)
        _copy(source, names, payload / name)
    else:
        _copy(source.resolve().parent, {name.name}, payload / slot)
    return name.as_posix()


def _copy(folder: Path, names: set[str], into: Path) -> None:
    size = sum((folder / name).stat().st_size for name in names)
    if size > MOST_BYTES:
        raise InputError(
            f"{folder} would send {size / 2**20:,.0f} MB, and a job can carry "
            f"{MOST_BYTES / 2**20:.0f}. Put the data on the cluster, and use `ray job submit`."
        )
    into.mkdir(parents=True)
    for name in names:
        (into / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(folder / name, into / name)
