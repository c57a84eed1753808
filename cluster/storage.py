"""An output at a URI, such as s3://bucket/run, through pyarrow's filesystems."""

import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath

from pyarrow import ArrowException, fs

from graphopt.common.backups import at_each_checkpoint
from graphopt.common.commit import commit, finish_commits, make_folder
from graphopt.common.errors import GraphOptError, InputError
from graphopt.common.files import DRAFT, HIDDEN
from graphopt.common.outputs import LOCK
from graphopt.common.uri_names import with_uris
from graphopt.common.uris import copy_down, files_at, local_copy, open_uri

UPLOAD = f"{HIDDEN}-upload-"
Stamps = dict[str, tuple[int, int | None]]
"""The size and time of each file, by its name within the output's parent."""


@contextmanager
def mirrored(uri: str) -> Iterator[Path]:
    """Yield a local copy of what is at the URI, which is put back at each checkpoint, and when the
    block ends in any way. So an output that exists is refused or resumed just as a local one is.
    """
    system, remote = open_uri(uri)
    if isinstance(system, fs.LocalFileSystem):
        yield Path(remote)
        return
    try:
        mirror = _Mirror(uri, system, remote)
    except (ArrowException, OSError) as error:
        raise InputError(f"Cannot open the output {uri}: {error}") from None

    def try_upload() -> None:
        try:
            mirror.upload()
        except (ArrowException, OSError) as error:
            message = f"A checkpoint did not reach {uri}; training goes on. {error}"
            print(with_uris(message), file=sys.stderr)

    try:
        with at_each_checkpoint(try_upload):
            yield mirror.local
    finally:
        try:
            mirror.upload()
        except (ArrowException, OSError) as error:
            kept = mirror.local.rename(Path(tempfile.mkdtemp(prefix="graphopt-"), remote.name))
            raise GraphOptError(
                f"Cannot write to {uri}: {error}\nThe result is safe in {kept}."
            ) from None
        if not any(mirror.local.rglob("run.json")):  # A model goes on using the copy of its run.
            shutil.rmtree(mirror.local.parent)


class _Mirror:
    def __init__(self, uri: str, system: fs.FileSystem, remote: PurePosixPath) -> None:
        self.system, self.remote = system, remote
        try:
            there = files_at(system, remote)
        except OSError:
            # Under rights to `run/*` alone, a new `run` can be listed but not looked up.
            system.get_file_info(fs.FileSelector(str(remote), allow_not_found=True))
            there = {}
        if any("/" in name for name in there):
            finish_commits(system, str(remote))
        elif not remote.is_absolute() and _is_missing(system, remote.parts[0]):
            raise OSError(f"there is no bucket {remote.parts[0]}. Create it first.")
        there = _lasting_files(system, remote) if there else {}
        self.found = _stamps(there)
        self.local = local_copy(uri, remote.name)
        copy_down(system, remote, there, self.local)
        self.copied = self._local_stamps()
        self.half_swapped: set[str] = set()
        """What a swap that failed may or may not have changed."""

    def upload(self) -> None:
        """Stage what has changed beside the old files, and swap once all of it has arrived."""
        now, system = self._local_stamps(), self.system
        changed = {name for name in now | self.copied if now.get(name) != self.copied.get(name)}
        if not (changed := changed | self.half_swapped):
            return
        root = self.remote.parent if self.local.is_file() else self.remote
        if self.half_swapped:
            finish_commits(system, str(root))
        staging = root / f"{UPLOAD}{self.local.parent.name}"
        within = {name: str((self.remote.parent / name).relative_to(root)) for name in changed}
        new, gone = changed & now.keys(), changed - now.keys()
        make_folder(system, staging)
        for name in new:
            staged = staging / within[name]
            make_folder(system, staged.parent)
            fs.copy_files(str(self.local.parent / name), str(staged), destination_filesystem=system)
        # An object store has no locks, so a second writer is found out by what it has changed.
        there = _stamps(_lasting_files(system, self.remote))
        if any(there.get(name) != self.found.get(name) for name in changed - self.half_swapped):
            system.delete_dir(str(staging))
            raise OSError("another writer has changed it meanwhile.")
        self.half_swapped = changed
        commit(system, str(staging), map(within.__getitem__, new), map(within.__getitem__, gone))
        there = _stamps(_lasting_files(system, self.remote))
        untouched = {name: stamp for name, stamp in self.found.items() if name not in changed}
        self.found = untouched | {name: there[name] for name in new & there.keys()}
        self.copied, self.half_swapped = now, set()

    def _local_stamps(self) -> Stamps:
        return _stamps(_lasting_files(fs.LocalFileSystem(), PurePosixPath(self.local.as_posix())))


def _is_missing(system: fs.FileSystem, bucket: str) -> bool:
    """A user with rights to a prefix alone may not ask."""
    with suppress(OSError):
        return bool(system.get_file_info(bucket).type == fs.FileType.NotFound)
    return False


def _stamps(files: dict[str, fs.FileInfo]) -> Stamps:
    return {name: (entry.size, entry.mtime_ns) for name, entry in files.items()}


def _lasting_files(system: fs.FileSystem, path: PurePosixPath) -> dict[str, fs.FileInfo]:
    """What a writer has only for the moment is left out."""
    return {
        name: entry
        for name, entry in files_at(system, path).items()
        if not any(part.startswith((LOCK, DRAFT, UPLOAD)) for part in name.split("/"))
    }
