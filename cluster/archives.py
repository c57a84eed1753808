"""Zip a folder, and move the archive between the client, a Ray job and the head node."""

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
"""Ray limits an upload to 100 MiB."""
LINE, LINE_BYTES = "graphopt-archive:", 3 * 2**14
ON_HEAD = {"node:__internal_head__": 0.001}


def pack(folder: Path) -> bytes:
    """Return a zip archive of the folder."""
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for entry in folder.rglob("*"):
            with suppress(FileNotFoundError):  # A running job's temporary files may vanish.
                archive.write(entry, entry.relative_to(folder))
    return packed.getvalue()


def unpack(packed: bytes, folder: Path) -> None:
    """Extract a zip archive into the folder."""
    with zipfile.ZipFile(io.BytesIO(packed)) as archive:
        archive.extractall(folder)


def write_parts(packed: bytes, folder: Path, job: str) -> list[Path]:
    """Split an archive into Python packages that are small enough for Ray to upload."""
    packages = []
    for number, first in enumerate(range(0, len(packed), PART_BYTES)):
        (package := folder / PART.format(number)).mkdir()
        # Make each package unique. Ray would share identical ones, even between jobs.
        (package / "__init__.py").write_text(f"PART = {job, number}\n")
        (package / "part").write_bytes(packed[first : first + PART_BYTES])
        packages.append(package)
    return packages


def take_parts() -> bytes:
    """In the job, reassemble the archive from `write_parts` and delete its parts from disk."""
    parts = []
    for number in count():
        if (package := find_spec(PART.format(number))) is None:
            break
        part = Path(str(package.origin)).with_name("part")
        parts.append(part.read_bytes())
        part.unlink()
    return b"".join(parts)


def print_lines(packed: bytes) -> None:
    """Print an archive as base64. The Jobs API cannot return files, so the log carries them."""
    for first in range(0, len(packed), LINE_BYTES):
        print(LINE + base64.b64encode(packed[first : first + LINE_BYTES]).decode())


def read_lines(log: str) -> bytes:
    """Return the archive that `print_lines` wrote to a log."""
    lines = (line.removeprefix(LINE) for line in log.splitlines() if line.startswith(LINE))
    return b"".join(map(base64.b64decode, lines))


@contextmanager
def copied_to_head(folder: Path, archive_there: Callable[[], Path]) -> Iterator[None]:
    """Archive the folder to the head node at each checkpoint and at the end of the block.

    This is needed because a worker node may be scaled down at any time. Ray must be running.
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
