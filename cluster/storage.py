"""An output at a URI, such as s3://bucket/run, through pyarrow's filesystems."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from pyarrow import ArrowException, fs

from graphopt.common.commit import commit, finish_commits
from graphopt.common.errors import GraphOptError, InputError
from graphopt.common.files import HIDDEN

Stamps = dict[str, tuple[int, int | None]]
"""The size and time of each file, by its name within the output's parent."""


@contextmanager
def mirrored(uri: str) -> Iterator[Path]:
    """Yield a local copy of what is at the URI, and put it back when the block ends in any way.

    So an output that exists is refused or resumed just as a local one is.
    """
    try:
        system, path = fs.FileSystem.from_uri(uri)
        remote = PurePosixPath(path)
        mirror = None if isinstance(system, fs.LocalFileSystem) else _Mirror(system, remote)
    except (ArrowException, OSError) as error:
        raise InputError(f"Cannot open the output {uri}: {error}") from None
    if mirror is None:
        yield Path(path)
        return
    try:
        yield mirror.local
    finally:
        try:
            mirror.upload()
        except (ArrowException, OSError) as error:
            raise GraphOptError(
                f"Cannot write to {uri}: {error}\nThe result is safe in {mirror.local}."
            ) from None
        shutil.rmtree(mirror.local.parent)


class _Mirror:
    def __init__(self, system: fs.FileSystem, remote: PurePosixPath) -> None:
        self.system, self.remote = system, remote
        if system.get_file_info(str(remote)).type == fs.FileType.Directory:
            finish_commits(system, str(remote))
        else:
            system.create_dir(str(remote.parent))
        self.found = _stamps(system, remote)
        self.local = Path(tempfile.mkdtemp(prefix="graphopt-"), remote.name)
        for name in self.found:
            copy = self.local.parent / name
            copy.parent.mkdir(parents=True, exist_ok=True)
            fs.copy_files(str(remote.parent / name), str(copy), source_filesystem=system)
        self.copied = self._local_stamps()

    def upload(self) -> None:
        """Stage what has changed beside the old files, and swap once all of it has arrived."""
        now, system = self._local_stamps(), self.system
        new = [name for name in now if now[name] != self.copied.get(name)]
        gone = list(self.copied.keys() - now.keys())
        if not new + gone:
            return
        root = self.remote.parent if self.local.is_file() else self.remote
        staging = root / f"{HIDDEN}-upload-{self.local.parent.name}"
        within = {name: str((self.remote.parent / name).relative_to(root)) for name in new + gone}
        system.create_dir(str(staging))
        for name in new:
            staged = staging / within[name]
            system.create_dir(str(staged.parent))
            fs.copy_files(str(self.local.parent / name), str(staged), destination_filesystem=system)
        # An object store has no locks, so a second writer is found out by what it has changed.
        there = _stamps(system, self.remote)
        if any(there.get(name) != self.found.get(name) for name in within):
            system.delete_dir(str(staging))
            raise OSError("another writer has changed it meanwhile.")
        commit(system, str(staging), map(within.__getitem__, new), map(within.__getitem__, gone))

    def _local_stamps(self) -> Stamps:
        return _stamps(fs.LocalFileSystem(), PurePosixPath(self.local.as_posix()))


def _stamps(system: fs.FileSystem, path: PurePosixPath) -> Stamps:
    entries = [system.get_file_info(str(path))]
    if entries[0].type == fs.FileType.Directory:
        entries = system.get_file_info(fs.FileSelector(str(path), recursive=True))
    return {
        str(PurePosixPath(entry.path).relative_to(path.parent)): (entry.size, entry.mtime_ns)
        for entry in entries
        if entry.is_file
    }
