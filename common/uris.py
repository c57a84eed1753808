"""Inputs at a URI, such as s3://bucket/edges.csv, through pyarrow's filesystems."""

import atexit
import re
import shutil
import tempfile
from pathlib import Path, PurePosixPath
from typing import Any

from graphopt.common.errors import InputError

_COPIES: dict[str, str] = {}
"""The URI that each local copy stands for."""


def is_uri(text: str) -> bool:
    return re.match(r"\w[\w+.-]+://", text) is not None


def open_uri(uri: str) -> tuple[Any, PurePosixPath]:
    """The filesystem that a URI names, and the path within it."""
    from pyarrow import fs

    system, path = fs.FileSystem.from_uri(uri)
    return system, PurePosixPath(path)


def local_copy(uri: str, name: str) -> Path:
    """A free path of that name, in a new temporary folder. Messages will call it by the URI."""
    path = Path(tempfile.mkdtemp(prefix="graphopt-"), name)
    _COPIES[str(path)] = uri
    return path


def with_uris(message: str) -> str:
    """The message with each local copy's path put back to what the user typed."""
    for path, uri in _COPIES.items():
        message = message.replace(path, uri.rstrip("/"))
    return message


def download(uri: str) -> Path:
    """A copy of the file or folder at a URI, which lasts as long as this process."""
    from pyarrow import ArrowException, fs

    try:
        system, remote = open_uri(uri)
        if isinstance(system, fs.LocalFileSystem):
            return Path(remote)
        found = files_at(system, remote)
        if not found:
            raise InputError(f"{uri} does not exist. Check the URI.")
        local = local_copy(uri, remote.name)
        atexit.register(shutil.rmtree, local.parent, ignore_errors=True)
        size, room = sum(file.size for file in found.values()), shutil.disk_usage(local.parent).free
        if size > room:
            raise InputError(
                f"{uri} holds {size / 1e9:,.1f} GB, and the temporary folder has room for "
                f"{room / 1e9:,.1f}. Name the data alone, or set TMPDIR."
            )
        copy_down(system, remote, found, local)
    except (ArrowException, OSError) as error:
        raise InputError(f"Cannot read {uri}: {error}") from None
    return local


def files_at(system: Any, path: PurePosixPath) -> dict[str, Any]:
    """pyarrow's record of a file, or of each in a folder, by its name within the parent."""
    from pyarrow import fs

    from graphopt.common.manifest import is_inside

    entries = [system.get_file_info(str(path))]
    if entries[0].type == fs.FileType.Directory:
        entries = system.get_file_info(fs.FileSelector(str(path), recursive=True))
    named = {str(PurePosixPath(one.path).relative_to(path.parent)): one for one in entries}
    return {name: entry for name, entry in named.items() if entry.is_file and is_inside(name)}


def copy_down(system: Any, remote: PurePosixPath, names: dict[str, Any], local: Path) -> None:
    """Copy those of `files_at(system, remote)` to `local`, which has the same name as `remote`."""
    from pyarrow import fs

    for name in names:
        copy = local.parent / name
        copy.parent.mkdir(parents=True, exist_ok=True)
        fs.copy_files(str(remote.parent / name), str(copy), source_filesystem=system)
