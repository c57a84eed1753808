"""An output folder at a URI, such as s3://bucket/run, through pyarrow's filesystems."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pyarrow import ArrowException, fs

from graph_data.errors import InputError


@contextmanager
def mirrored(uri: str) -> Iterator[Path]:
    """Yield a local copy of what is at the URI, and put it back when the block ends in any way.

    So an output that exists is refused or resumed just as a local one is.
    """
    try:
        system, remote = fs.FileSystem.from_uri(uri)
        remote = remote.rstrip("/")
        found = system.get_file_info(remote).type
        system.create_dir(remote if found == fs.FileType.Directory else remote.rpartition("/")[0])
    except (ArrowException, OSError) as error:
        raise InputError(f"Cannot open the output {uri}: {error}") from None
    with tempfile.TemporaryDirectory(prefix="graphopt-") as scratch:
        local, before = Path(scratch, Path(remote).name), {}
        if found != fs.FileType.NotFound:
            inside = fs.FileSelector(remote, recursive=True)
            listed = system.get_file_info([remote] if found == fs.FileType.File else inside)
            for name in (entry.path.removeprefix(remote) for entry in listed if entry.is_file):
                copy = Path(f"{local}{name}")
                copy.parent.mkdir(parents=True, exist_ok=True)
                fs.copy_files(remote + name, str(copy), source_filesystem=system)
                before[name] = copy.stat().st_mtime_ns
        try:
            yield local
        finally:
            _upload(local, system, remote, before)


def _upload(local: Path, system: fs.FileSystem, remote: str, before: dict[str, int]) -> None:
    files = [path for path in (local, *local.rglob("*")) if path.is_file()]
    now = {path.as_posix().removeprefix(local.as_posix()): path for path in files}
    # run.json says that a run is whole, so it goes last.
    for name in sorted(now, key=lambda name: name.endswith("run.json")):
        if before.get(name) != now[name].stat().st_mtime_ns:
            system.create_dir((remote + name).rpartition("/")[0])
            fs.copy_files(str(now[name]), remote + name, destination_filesystem=system)
    for name in before.keys() - now.keys():
        system.delete_file(remote + name)
