"""Send a training command to a cluster, and bring its output back."""

import json
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import graphopt
from cluster.jobs import Jobs
from graph_data.errors import InputError
from graph_data.outputs import atomic_folder, check_output
from graphopt.cli.words import Command, is_uri
from graphopt.jobs.worker import PAYLOAD
from graphopt.runs import RUN_FILES
from graphopt.shadowing import PACKAGES

WORKER = "python -m graphopt.jobs.worker"
MOST_BYTES = 500 * 2**20
# Of a folder, only what a command could read is sent.
READ_FROM_FOLDERS = ("edges.*", "nodes.*", "features.*", "train.*", "valid.*", "test.*", *RUN_FILES)


def submit(jobs: Jobs, command: Command, gpus: float = 0) -> str:
    """Start the command as a job, and return the job's id."""
    local = None if is_uri(command.output) else Path(command.output)
    resuming = local is not None and command.values.get("resume") and local.is_dir()
    inputs = [word for word in command.words if isinstance(word, Path)]
    if local is not None:
        check_output(local, bool(resuming or command.values["overwrite"]), inputs)
    with _code() as code:
        payload = code.parent / PAYLOAD
        payload.mkdir()
        (payload / "__init__.py").touch()
        words = [
            {"file": _stage(word, payload, f"input-{i}")} if isinstance(word, Path) else word
            for i, word in enumerate(command.words)
        ]
        if resuming:
            _check_size(list(Path(command.output).rglob("*")))
            shutil.copytree(command.output, payload / "earlier")
        order = {"words": words, "uri": None if local else command.output}
        (payload / "order.json").write_text(json.dumps(order))
        metadata = {"output": str(local.resolve()) if local else command.output}
        return jobs.submit(f"{WORKER} run", code, payload, metadata, gpus)


def fetch(jobs: Jobs, job: str, folder: Path) -> bool:
    """Bring a job's output into `folder`, finished or not. Return whether there was any."""
    with _code() as code:
        arrived = code.parent / "arrived"
        if not jobs.fetch(job, f"{WORKER} send", code, arrived):
            return False
        with atomic_folder(folder, RUN_FILES) as draft:
            shutil.copytree(arrived, draft, dirs_exist_ok=True)
    return True


@contextmanager
def _code() -> Iterator[Path]:
    """A folder that holds our packages and nothing of the user's, which could hide them."""
    home = Path(graphopt.__file__).parent.parent
    with tempfile.TemporaryDirectory(prefix="graphopt-") as scratch:
        for package in ("graphopt", *PACKAGES):
            unwanted = shutil.ignore_patterns("__pycache__")
            shutil.copytree(home / package, Path(scratch, "code", package), ignore=unwanted)
        yield Path(scratch, "code")


def _stage(source: Path, payload: Path, slot: str) -> str:
    """Copy an input under its own name, and return where it lies in the payload."""
    if not source.exists():
        raise InputError(f"{source} does not exist. Check the path.")
    name = Path(slot, source.resolve().name)
    copies = {source: payload / name}
    if source.is_dir():
        (payload / name).mkdir(parents=True)
        files = (path for path in source.iterdir() if path.is_file())
        wanted = (p for p in files if any(map(Path(p.name.lower()).match, READ_FROM_FOLDERS)))
        copies = {path: payload / name / path.name for path in wanted}
    _check_size(list(copies))
    for path, copy in copies.items():
        copy.parent.mkdir(exist_ok=True)
        shutil.copyfile(path, copy)
    return name.as_posix()


def _check_size(paths: list[Path]) -> None:
    size = sum(path.stat().st_size for path in paths)
    if size > MOST_BYTES:
        raise InputError(
            f"{paths[0].parent} would send {size / 2**20:,.0f} MB, and a job can carry "
            f"{MOST_BYTES / 2**20:.0f}. Put the data on the cluster, and use `ray job submit`."
        )
