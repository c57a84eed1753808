"""Outputs that appear whole or not at all, and replace nothing unasked."""

import os
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from graph_data.errors import InputError


def check_output(path: Path, overwrite: bool, inputs: Iterable[object] = ()) -> None:
    """Refuse, before any work, an output that exists, cannot be written or holds an input."""
    target = path.resolve()
    for source in inputs:
        if isinstance(source, str | os.PathLike) and Path(source).resolve().is_relative_to(target):
            raise InputError(f"Writing {path} would replace the input {source}. Choose another.")
    if Path.cwd().is_relative_to(target):
        raise InputError(f"The output {path} holds the current folder. Name a new one.")
    if path.exists() and not overwrite and (path.is_file() or any(path.iterdir())):
        raise InputError(f"{path} exists. Choose another output, or add --overwrite.")
    parent = next(folder for folder in target.parents if folder.exists())
    if not parent.is_dir() or not os.access(parent, os.W_OK):
        raise InputError(f"Cannot write {path}: {parent} is not a folder that you may write to.")


def _beside(path: Path) -> Path:
    """A hidden name in the same folder, with the same extensions."""
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.with_name(f".{uuid.uuid4().hex[:8]}-{path.name}")


@contextmanager
def atomic_file(path: Path) -> Iterator[Path]:
    """Yield a path to write, which takes the place of `path` if the block succeeds."""
    draft = _beside(path)
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def atomic_folder(path: Path, own: Iterable[str] = ()) -> Iterator[Path]:
    """Yield a folder to fill, whose contents move into `path` if the block succeeds.

    In an existing folder they replace entries of the same name and those that match a pattern
    in `own`, the leftovers of an earlier output. The user's other files stay.
    """
    if path.is_file():
        raise InputError(f"{path} is a file, but the output is a folder. Choose another name.")
    draft = _beside(path)
    draft.mkdir()
    try:
        yield draft
        if not path.exists():
            draft.rename(path)
            return
        fresh = list(draft.iterdir())
        stale = {old for pattern in own for old in path.glob(pattern)}
        replaced = draft / ".replaced"
        replaced.mkdir()
        for old in stale | {path / new.name for new in fresh}:
            if old.exists():
                old.rename(replaced / old.name)
        for new in fresh:
            new.rename(path / new.name)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
