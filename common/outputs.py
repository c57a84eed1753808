"""Write a result folder safely: one writer at a time, and the old result survives a failure."""

import os
import shutil
import tempfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout
from pyarrow.fs import LocalFileSystem

from graphopt.common.commit import PLAN, commit, finish_commits, interrupted_commits
from graphopt.common.errors import GraphOptError, InputError
from graphopt.common.files import DRAFT, HIDDEN
from graphopt.common.manifest import ResultKind
from graphopt.common.uri_names import with_uris

LOCK = f"{HIDDEN}.lock"
COMMIT_SECONDS = 30
"""How long a reader waits for a writer that is moving its result into place."""


def check_place(path: Path, inputs: Iterable[Path]) -> None:
    """Raise InputError if `path` cannot be written, or is or contains one of the `inputs`."""
    target = path.resolve()
    for source in inputs:
        if _resolve_uri(source).is_relative_to(_resolve_uri(path)) or (
            source.exists() and target.exists() and source.samefile(target)
        ):
            raise InputError(
                f"Writing {path} would replace the input {source}. Choose another output."
            )
    if Path.cwd().is_relative_to(target):
        raise InputError(
            f"The output {path} is or contains the working directory. Name a new folder."
        )
    parent = next(folder for folder in target.parents if folder.exists())
    if not parent.is_dir() or not os.access(target if target.is_dir() else parent, os.W_OK):
        raise InputError(f"Cannot write {path}: its folder is not writable. Choose another output.")


def _resolve_uri(path: Path) -> Path:
    """Resolve a path, so that two local copies of one URI compare equal."""
    return Path(with_uris(str(path))).resolve()


def check_folder(folder: Path, overwrite: bool, inputs: Iterable[Path] = ()) -> None:
    """Raise InputError if `folder` fails `check_place`, or has files and `overwrite` is off."""
    check_place(folder, inputs)
    if folder.exists() and not folder.is_dir():
        raise InputError(
            f"{folder} is a file, but this command writes a folder. Choose another name."
        )
    if not overwrite and any(not path.name.startswith(HIDDEN) for path in folder.glob("*")):
        raise InputError(f"{folder} exists. Choose another output, or add --overwrite.")


@contextmanager
def writing(
    folder: Path,
    kind: ResultKind,
    names: Collection[str],
    *,
    overwrite: bool,
    inputs: Collection[Path] = (),
    resumable: bool = False,
    resume: bool = False,
) -> Iterator[Path]:
    """Lock `folder` and write a result. An earlier result is replaced only if the block succeeds.

    Args:
        folder: Where the finished result goes.
        kind: The kind of result.
        names: The files that the block may write, relative to the folder.
        overwrite: Whether the folder may already hold files.
        inputs: Paths that must not be replaced.
        resumable: Keep the files after a failure, and write in `folder` if it has no result yet.
        resume: Continue in the folder that an interrupted job left.

    Yields:
        The folder to write in: `folder`, or a staging folder inside it.

    Raises:
        InputError: The folder is locked, or writing would replace an input or a file of the user's.
    """
    check_folder(folder, True, inputs)
    with locked(folder):
        if not (resume or overwrite) and resumable and _is_unfinished(kind.latest(folder), kind):
            raise InputError(
                f"{folder} holds an unfinished run. Add --resume to continue it, or --overwrite to "
                "start again."
            )
        check_folder(folder, overwrite or resume)
        earlier, staging = kind.owned(folder), kind.staging(folder)
        if taken := _first_conflict(folder, names, earlier):
            raise _conflict_error(taken)
        if resume:
            work = kind.latest(folder)
        else:
            shutil.rmtree(staging, ignore_errors=True)
            work = folder if resumable and not earlier else staging
        try:
            kind.claim(work, names)
            yield work
            if (work / kind.last_file).exists():
                kind.record_checksums(work)
                if work == staging:
                    _swap_in(folder, kind)
        except BaseException as error:
            is_kept = resume or (resumable and not isinstance(error, InputError))
            if not (is_kept and kind.owned(work)) and not (work / PLAN).exists():
                _discard(work, kind)
            raise


@contextmanager
def adding(folder: Path, kind: ResultKind, names: Collection[str]) -> Iterator[None]:
    """Lock `folder` while the block adds the files `names` to its existing result."""
    with locked(folder):
        if taken := _first_conflict(folder, names, kind.owned(folder)):
            raise _conflict_error(taken)
        is_finished = (folder / kind.last_file).exists()
        kind.claim(folder, names)
        yield
        if is_finished:
            kind.record_checksums(folder)


@contextmanager
def locked(folder: Path, seconds: float = 0) -> Iterator[None]:
    """Lock `folder`, waiting up to `seconds`. Folders created for this are removed if empty."""
    made = [path for path in (folder, *folder.parents) if not path.exists()]
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / LOCK).acquire(seconds)
    except Timeout:
        raise InputError(
            f"Another graphopt is writing to {folder}. Wait for it to finish, or choose another "
            "output."
        ) from None
    with lock:
        try:
            finish_commits(LocalFileSystem(), folder.resolve().as_posix())
            yield
        finally:
            with suppress(OSError):
                (folder / LOCK).unlink()
            _prune(made)


def finish_interrupted_write(folder: Path) -> None:
    """Finish any commit in `folder` that a crash interrupted. Call this before reading it."""
    if folder.is_dir() and interrupted_commits(LocalFileSystem(), folder.resolve().as_posix()):
        with locked(folder, COMMIT_SECONDS):
            pass


def _is_unfinished(folder: Path, kind: ResultKind) -> bool:
    return bool(kind.owned(folder)) and not (folder / kind.last_file).exists()


def _first_conflict(folder: Path, names: Iterable[str], owned: set[str]) -> Path | None:
    """Return the first path of the user's that writing these files would replace or go through."""
    for name in names:
        if name not in owned and os.path.lexists(folder / name):
            return folder / name
        for part in Path(name).parents[:-1]:
            if (folder / part).is_symlink() or (folder / part).is_file():
                return folder / part
    return None


def _conflict_error(path: Path) -> InputError:
    return InputError(
        f"{path} is not from this command, or was edited since, so it will not be replaced. "
        "Move it away, or choose another output."
    )


def _swap_in(folder: Path, kind: ResultKind) -> None:
    staging, earlier = kind.staging(folder), kind.owned(folder)
    files = (path for path in staging.rglob("*") if path.is_file())
    names = [p.relative_to(staging).as_posix() for p in files if not p.name.startswith(DRAFT)]
    if taken := _first_conflict(folder, names, earlier | {kind.manifest}):
        aside = staging.rename(Path(tempfile.mkdtemp(prefix="new-", dir=folder), kind.name))
        raise GraphOptError(
            f"{taken} was created while this command ran, so it was not replaced. The result is in "
            f"{aside}."
        )
    for name in earlier.intersection(names):
        shutil.copymode(folder / name, staging / name)
    commit(LocalFileSystem(), staging.resolve().as_posix(), names, earlier)
    _prune(folder / part for name in earlier for part in Path(name).parents[:-1])


def _discard(work: Path, kind: ResultKind) -> None:
    """Delete what a failed job wrote."""
    if work == kind.staging(work.parent):
        shutil.rmtree(work, ignore_errors=True)
        return
    names = kind.owned(work)
    for name in (*names, kind.manifest):
        (work / name).unlink(missing_ok=True)
    _prune(work / part for name in names for part in Path(name).parents[:-1])


def _prune(folders: Iterable[Path]) -> None:
    """Remove the folders that are empty."""
    for folder in sorted(set(folders), reverse=True):
        with suppress(OSError):
            folder.rmdir()
