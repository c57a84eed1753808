"""Write an output to a URI, such as s3://bucket/run, through pyarrow's filesystems."""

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
from graphopt.common.uris import download_files, files_at, local_copy, open_uri

UPLOAD = f"{HIDDEN}-upload-"
Stamps = dict[str, tuple[int, int | None]]
"""The size and modification time of each file, by its path within the output's parent."""


@contextmanager
def mirrored(uri: str) -> Iterator[Path]:
    """Yield a local copy of the URI, and upload it at each checkpoint and when the block exits.

    An existing output is therefore refused or resumed exactly as a local one is.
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
            message = f"Could not upload a checkpoint to {uri}. Training continues. {error}"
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
                f"Cannot write to {uri}: {error}\nThe result was saved locally in {kept}."
            ) from None
        if not any(mirror.local.rglob("run.json")):  # A fitted model still uses its local copy.
            shutil.rmtree(mirror.local.parent)


class _Mirror:
    def __init__(self, uri: str, system: fs.FileSystem, remote: PurePosixPath) -> None:
        self.system, self.remote = system, remote
        try:
            remote_files = files_at(system, remote)
        except OSError:
            # With permissions on `run/*` only, a new `run` can be listed but not looked up.
            system.get_file_info(fs.FileSelector(str(remote), allow_not_found=True))
            remote_files = {}
        if any("/" in name for name in remote_files):
            finish_commits(system, str(remote))
        elif not remote.is_absolute() and _is_missing(system, remote.parts[0]):
            raise OSError(f"there is no bucket {remote.parts[0]}. Create it first.")
        remote_files = _permanent_files(system, remote) if remote_files else {}
        self.found = _stamps(remote_files)
        self.local = local_copy(uri, remote.name)
        download_files(system, remote, remote_files, self.local)
        self.copied = self._local_stamps()
        self.half_swapped: set[str] = set()
        """The files whose remote state is unknown, because a swap failed."""

    def upload(self) -> None:
        """Upload the changed files to a staging folder, and swap them in once all have arrived."""
        now, system = self._local_stamps(), self.system
        changed = {name for name in now | self.copied if now.get(name) != self.copied.get(name)}
        if not (changed := changed | self.half_swapped):
            return
        root = self.remote.parent if self.local.is_file() else self.remote
        if self.half_swapped:
            finish_commits(system, str(root))
        staging = root / f"{UPLOAD}{self.local.parent.name}"
        within = {name: str((self.remote.parent / name).relative_to(root)) for name in changed}
        new, deleted = changed & now.keys(), changed - now.keys()
        make_folder(system, staging)
        for name in new:
            staged = staging / within[name]
            make_folder(system, staged.parent)
            fs.copy_files(str(self.local.parent / name), str(staged), destination_filesystem=system)
        # An object store has no locks, so another writer is detected by its changes.
        remote_files = _stamps(_permanent_files(system, self.remote))
        if any(
            remote_files.get(name) != self.found.get(name) for name in changed - self.half_swapped
        ):
            system.delete_dir(str(staging))
            raise OSError("another writer changed it while this command was running.")
        self.half_swapped = changed
        commit(system, str(staging), map(within.__getitem__, new), map(within.__getitem__, deleted))
        remote_files = _stamps(_permanent_files(system, self.remote))
        untouched = {name: stamp for name, stamp in self.found.items() if name not in changed}
        self.found = untouched | {name: remote_files[name] for name in new & remote_files.keys()}
        self.copied, self.half_swapped = now, set()

    def _local_stamps(self) -> Stamps:
        return _stamps(_permanent_files(fs.LocalFileSystem(), PurePosixPath(self.local.as_posix())))


def _is_missing(system: fs.FileSystem, bucket: str) -> bool:
    """Return whether the bucket is known to be missing. The user may lack permission to check."""
    with suppress(OSError):
        return bool(system.get_file_info(bucket).type == fs.FileType.NotFound)
    return False


def _stamps(files: dict[str, fs.FileInfo]) -> Stamps:
    return {name: (entry.size, entry.mtime_ns) for name, entry in files.items()}


def _permanent_files(system: fs.FileSystem, path: PurePosixPath) -> dict[str, fs.FileInfo]:
    """List the files at `path`, except locks, drafts and staged uploads."""
    return {
        name: entry
        for name, entry in files_at(system, path).items()
        if not any(part.startswith((LOCK, DRAFT, UPLOAD)) for part in name.split("/"))
    }
