"""Which files of a folder graphopt wrote: a hidden manifest lists them, with their checksums."""

import hashlib
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePath

from graphopt.common.errors import InputError, damaged
from graphopt.common.files import HIDDEN, read_json, write_json

INTERNAL = (".json", ".jsonl", ".safetensors", ".log")
"""Such a file is damaged if it has changed. Any other has been edited, and is now the user's."""

Checksums = dict[str, str | None]
"""By each file's name within the folder. None stands for a file that is still being written."""


@dataclass(frozen=True)
class ResultKind:
    """A kind of result that fills a folder. Results of different kinds may share one."""

    name: str
    last_file: str
    """The result is finished once this is there. Empty if it cannot be left unfinished."""
    recognise: Callable[[Path], Iterable[str]]
    """The names of such a result's files in a folder that has no manifest."""
    parts: Mapping[str, "ResultKind"] = field(default_factory=dict)
    """The results that it holds in subfolders."""

    @property
    def manifest(self) -> str:
        return f"{HIDDEN}-{self.name}.json"

    def staging(self, folder: Path) -> Path:
        """Where a new result grows while the folder holds an earlier one."""
        return folder / f"{HIDDEN}-{self.name}"

    def latest(self, folder: Path) -> Path:
        """Where the last job that wrote to the folder left its files."""
        return self.staging(folder) if self.owned(self.staging(folder)) else folder

    def listed(self, folder: Path) -> Checksums:
        if (folder / self.manifest).is_file():
            entries = read_json(folder / self.manifest)
            if not isinstance(entries, dict) or not all(map(is_inside, entries)):
                raise damaged(folder / self.manifest)
            return entries
        return dict.fromkeys(name for name in self.recognise(folder) if (folder / name).is_file())

    def owned(self, folder: Path) -> set[str]:
        """The files that a new result of this kind may replace."""
        listed: Checksums = dict.fromkeys(self.recognise(folder))
        with suppress(InputError):
            listed = self.listed(folder)
        names = {name for name, before in listed.items() if _is_ours(folder / name, before)}
        for part, kind in self.parts.items() if names else ():
            names |= {f"{part}/{name}" for name in kind.owned(folder / part)}
            names |= {name for name in [f"{part}/{kind.manifest}"] if (folder / name).is_file()}
        return names

    def claim(self, folder: Path, names: Iterable[str]) -> None:
        """List files before they are written, so that an interruption leaves none unaccounted."""
        write_json(folder / self.manifest, self.listed(folder) | dict.fromkeys(names), indent=2)

    def seal(self, folder: Path) -> None:
        """Record the checksums of the claimed files that were written, and forget the others."""
        listed = self.listed(folder).items()
        sums = {
            name: before or checksum(folder / name)
            for name, before in listed
            if before or (folder / name).is_file()
        }
        write_json(folder / self.manifest, sums, indent=2)


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def is_inside(name: str) -> bool:
    """Whether a name stays within its folder. One that came with a stranger's run may not."""
    return not PurePath(name).is_absolute() and ".." not in PurePath(name).parts


def _is_ours(path: Path, before: str | None) -> bool:
    if path.is_symlink() or not path.is_file():
        return False
    return before is None or path.suffix in INTERNAL or checksum(path) == before
