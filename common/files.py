"""Atomic writes of single files."""

import json
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from graphopt.common.errors import damaged_error

HIDDEN = ".graphopt"
"""The prefix of every temporary file, lock, manifest and staging folder."""
DRAFT = f"{HIDDEN}-draft-"


@contextmanager
def atomic_file(path: Path) -> Iterator[Path]:
    """Yield a temporary path to write. On success it replaces `path`, keeping its permissions."""
    target = path.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f"{DRAFT}{uuid.uuid4().hex[:8]}{path.suffix}")
    try:
        yield draft
        with draft.open("r+b") as file:
            os.fsync(file)
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from None
    finally:
        draft.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    """Write `text` to `path` atomically, in UTF-8."""
    with atomic_file(path) as draft:
        draft.write_text(text, "utf-8")


def write_json(path: Path, value: Any, indent: int | None = None) -> None:
    """Write `value` to `path` atomically, as JSON."""
    write_text(path, json.dumps(value, indent=indent, ensure_ascii=False) + "\n")


def read_json(path: Path) -> Any:
    """Load a run's JSON file at `path`. Raise InputError if it is missing or damaged."""
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError):
        raise damaged_error(path) from None
