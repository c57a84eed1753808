"""A folder as bytes, and the ways by which those reach a job, the head and the client."""

import base64
import io
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from itertools import count
from pathlib import Path

from graphopt.common.backups import at_each_checkpoint
from graphopt.common.files import atomic_file

PART = "graphopt_part_{}"
PART_BYTES = 2**26
"""Ray takes an upload of up to 100 MiB."""
LINE, LINE_BYTES = "graphopt-archive:", 3 * 2**14
ON_HEAD = {"node:__internal_head__": 0.001}


def pack(folder: Path) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for entry in folder.rglob("*"):
            with suppress(FileNotFoundError):  # A running job's drafts come and go.
                archive.write(entry, entry.relative_to(folder))
    return packed.getvalue()


def unpack(packed: bytes, folder: Path) -> None:
    with zipfile.ZipFile(io.BytesIO(packed)) as archive:
        archive.extractall(folder)


def write_parts(packed: bytes, folder: Path, job: str) -> list[Path]:
    """Cut an archive into Python packages that are small enough for Ray to carry."""
    packages = []
    for number, first in enumerate(range(0, len(packed), PART_BYTES)):
        (package := folder / PART.format(number)).mkdir()
        # Of packages with the same contents, Ray would deliver one, and to all jobs.
        (package / "__init__.py").write_text(f"PART = {job, number}\n")
        (package / "part").write_bytes(packed[first : first + PART_BYTES])
        packages.append(package)
    return packages


def take_parts() -> bytes:
    """In the job, the archive that `write_parts` cut. Ray would leave it on the node's disk."""
    parts = []
    for number in count():
        if (package := find_spec(PART.format(number))) is None:
            break
        part = Path(str(package.origin)).with_name("part")
        parts.append(part.read_bytes())
        part.unlink()
    return b"".join(parts)


def print_lines(packed: bytes) -> None:
    """The Jobs API has no files, so an archive goes back in a job's log."""
    for first in range(0, len(packed), LINE_BYTES):
        print(LINE + base64.b64encode(packed[first : first + LINE_BYTES]).decode())


def read_lines(log: str) -> bytes:
    lines = (line.removeprefix(LINE) for line in log.splitlines() if line.startswith(LINE))
    return b"".join(map(base64.b64decode, lines))


@contextmanager
def copied_to_head(folder: Path, archive_there: Callable[[], Path]) -> Iterator[None]:
    """Keep an archive of the folder on the head, as of the last checkpoint and then the end.

    A worker may be scaled away at any time. Ray must be running.
    """
    import ray

    here = ray.get_runtime_context().get_node_id()
    if any(n["NodeID"] == here and ON_HEAD.keys() <= n["Resources"].keys() for n in ray.nodes()):
        yield
        return

    @ray.remote(num_cpus=0, resources=ON_HEAD)
    def keep(packed: bytes) -> None:
        with atomic_file(archive_there()) as draft:
            draft.write_bytes(packed)

    def copy() -> None:
        if folder.is_dir():
            ray.get(keep.remote(pack(folder)))

    try:
        with at_each_checkpoint(copy):
            yield
    finally:
        copy()
