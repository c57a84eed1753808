"""Write a result into a folder: one writer at a time, and nothing lost if it fails."""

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
"""How long a reader waits for a writer that is swapping its result in."""


def check_place(path: Path, inputs: Iterable[Path]) -> None:
    """Refuse an output that cannot be written, or that is or holds an input."""
    target = path.resolve()
    for source in inputs:
        if _original(source).is_relative_to(_original(path)) or (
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


def _original(path: Path) -> Path:
    """Two local copies are the same place if they stand for the same URI."""
    return Path(with_uris(str(path))).resolve()


def check_folder(folder: Path, overwrite: bool, inputs: Iterable[Path] = ()) -> None:
    """Refuse a folder that cannot take any result."""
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
    """Yield a folder to write files of these `names` in. They become the result in `folder`.

    An earlier result of this kind stays until the block succeeds. A `resumable` job writes in
    `folder` itself if there is none, and keeps its files if it fails, for `resume` to yield again.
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
        if taken := _foreign(folder, names, earlier):
            raise _not_ours(taken)
        if resume:
            work = kind.latest(folder)
        else:
            shutil.rmtree(staging, ignore_errors=True)
            work = folder if resumable and not earlier else staging
        try:
            kind.claim(work, names)
            yield work
            if (work / kind.last_file).exists():
                kind.seal(work)
                if work == staging:
                    _swap_in(folder, kind)
        except BaseException as error:
            is_kept = resume or (resumable and not isinstance(error, InputError))
            if not (is_kept and kind.owned(work)) and not (work / PLAN).exists():
                _discard(work, kind)
            raise


@contextmanager
def adding(folder: Path, kind: ResultKind, names: Collection[str]) -> Iterator[None]:
    """Let the block write files of these `names` as a further part of the folder's result."""
    with locked(folder):
        if taken := _foreign(folder, names, kind.owned(folder)):
            raise _not_ours(taken)
        is_finished = (folder / kind.last_file).exists()
        kind.claim(folder, names)
        yield
        if is_finished:
            kind.seal(folder)


@contextmanager
def locked(folder: Path, seconds: float = 0) -> Iterator[None]:
    """Be the folder's one writer. Folders that are made for this go again if they stay empty."""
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


def settle(folder: Path) -> None:
    """Before a folder is read, complete any swap that its writer did not live to finish."""
    if folder.is_dir() and interrupted_commits(LocalFileSystem(), folder.resolve().as_posix()):
        with locked(folder, COMMIT_SECONDS):
            pass


def _is_unfinished(folder: Path, kind: ResultKind) -> bool:
    return bool(kind.owned(folder)) and not (folder / kind.last_file).exists()


def _foreign(folder: Path, names: Iterable[str], owned: set[str]) -> Path | None:
    """The first thing of the user's that is in the way of these files."""
    for name in names:
        if name not in owned and os.path.lexists(folder / name):
            return folder / name
        for part in Path(name).parents[:-1]:
            if (folder / part).is_symlink() or (folder / part).is_file():
                return folder / part
    return None


def _not_ours(path: Path) -> InputError:
    return InputError(
        f"{path} is not from this command, or was edited since, so it will not be replaced. "
        "Move it away, or choose another output."
    )


def _swap_in(folder: Path, kind: ResultKind) -> None:
    staging, earlier = kind.staging(folder), kind.owned(folder)
    files = (path for path in staging.rglob("*") if path.is_file())
    names = [p.relative_to(staging).as_posix() for p in files if not p.name.startswith(DRAFT)]
    if taken := _foreign(folder, names, earlier | {kind.manifest}):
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
    """Take back what a job wrote."""
    if work == kind.staging(work.parent):
        shutil.rmtree(work, ignore_errors=True)
        return
    names = kind.owned(work)
    for name in (*names, kind.manifest):
        (work / name).unlink(missing_ok=True)
    _prune(work / part for name in names for part in Path(name).parents[:-1])


def _prune(folders: Iterable[Path]) -> None:
    """Remove those of these folders that are empty."""
    for folder in sorted(set(folders), reverse=True):
        with suppress(OSError):
            folder.rmdir()
