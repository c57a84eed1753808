"""Track which files in a folder graphopt wrote, in a hidden manifest with their checksums."""

import hashlib
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePath

from graphopt.common.errors import InputError, damaged_error
from graphopt.common.files import HIDDEN, read_json, write_json

INTERNAL = (".json", ".jsonl", ".safetensors", ".log")
"""A changed file with one of these suffixes is damaged. Any other was edited, and is protected."""

Checksums = dict[str, str | None]
"""Checksums by relative file name. None marks a file that is still being written."""


@dataclass(frozen=True)
class ResultKind:
    """A kind of result folder, such as a run. Results of different kinds may share a folder."""

    name: str
    last_file: str
    """The file that marks the result as finished. Empty if it can never be left unfinished."""
    recognise: Callable[[Path], Iterable[str]]
    """Lists the result's files in a folder that has no manifest."""
    parts: Mapping[str, "ResultKind"] = field(default_factory=dict)
    """The kinds of result in its subfolders, by subfolder name."""

    @property
    def manifest(self) -> str:
        """The name of the manifest file."""
        return f"{HIDDEN}-{self.name}.json"

    def staging(self, folder: Path) -> Path:
        """Return where a new result is written while `folder` holds an earlier one."""
        return folder / f"{HIDDEN}-{self.name}"

    def latest(self, folder: Path) -> Path:
        """Return where the last job wrote its files: `folder`, or its staging folder."""
        return self.staging(folder) if self.owned(self.staging(folder)) else folder

    def listed(self, folder: Path) -> Checksums:
        """Return the manifest's entries, or the recognised files if `folder` has no manifest."""
        if (folder / self.manifest).is_file():
            entries = read_json(folder / self.manifest)
            if not isinstance(entries, dict) or not all(map(is_inside, entries)):
                raise damaged_error(folder / self.manifest)
            return entries
        return dict.fromkeys(name for name in self.recognise(folder) if (folder / name).is_file())

    def owned(self, folder: Path) -> set[str]:
        """Return the files in `folder` that a new result of this kind may replace."""
        listed: Checksums = dict.fromkeys(self.recognise(folder))
        with suppress(InputError):
            listed = self.listed(folder)
        names = {name for name, before in listed.items() if _is_replaceable(folder / name, before)}
        for part, kind in self.parts.items() if names else ():
            names |= {f"{part}/{name}" for name in kind.owned(folder / part)}
            names |= {name for name in [f"{part}/{kind.manifest}"] if (folder / name).is_file()}
        return names

    def claim(self, folder: Path, names: Iterable[str]) -> None:
        """Add `names` to the manifest before they are written, so a crash leaves none unlisted."""
        write_json(folder / self.manifest, self.listed(folder) | dict.fromkeys(names), indent=2)

    def record_checksums(self, folder: Path) -> None:
        """Record the checksums of the claimed files that were written, and unlist the others."""
        listed = self.listed(folder).items()
        sums = {
            name: before or checksum(folder / name)
            for name, before in listed
            if before or (folder / name).is_file()
        }
        write_json(folder / self.manifest, sums, indent=2)


def checksum(path: Path) -> str:
    """Return the SHA-256 of the file at `path`, in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def is_inside(name: str) -> bool:
    """Return whether `name` stays inside its folder. A name from an untrusted run may not."""
    return not PurePath(name).is_absolute() and ".." not in PurePath(name).parts


def _is_replaceable(path: Path, before: str | None) -> bool:
    if path.is_symlink() or not path.is_file():
        return False
    return before is None or path.suffix in INTERNAL or checksum(path) == before
