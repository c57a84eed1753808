"""Inputs at a URI, such as s3://bucket/edges.csv, through pyarrow's filesystems."""

import atexit
import re
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any

from graphopt.common.errors import InputError
from graphopt.common.uri_names import public, show_as

SAMPLE_NAME = re.compile(r"graph-(\d+)\..+")


def is_read_with(file: str, other: str) -> bool:
    """Whether reading `file` also reads `other` from its folder, as a sample does its nodes."""
    sample = SAMPLE_NAME.fullmatch(file)
    return bool(sample and re.fullmatch(rf"nodes(-{sample[1]})?\..+", other, re.IGNORECASE))


def open_uri(uri: str) -> tuple[Any, PurePosixPath]:
    """The filesystem that a URI names, and the path within it."""
    from pyarrow import fs

    if public(uri) != uri:
        show_as(uri, uri)
    try:
        system, path = fs.FileSystem.from_uri(uri)
    except (ValueError, TypeError, ImportError, NotImplementedError, OSError) as error:
        reason = str(error)
        if public(uri) != uri:  # The library may quote any part of what it could not parse.
            reason = "Check the scheme and the options, and write / in a secret as %2F."
        raise InputError(f"Cannot open {public(uri)}. {reason}") from None
    return system, PurePosixPath(path)


def local_copy(uri: str, name: str) -> Path:
    """A free path of that name, in a folder that lasts as long as this process.

    Messages will call it by the URI.
    """
    path = Path(tempfile.mkdtemp(prefix="graphopt-"), name)
    atexit.register(shutil.rmtree, path.parent, ignore_errors=True)
    show_as(str(path), uri)
    show_as(str(path.parent), public(uri).rstrip("/").rpartition("/")[0])
    return path


def download(uri: str) -> Path:
    """A local copy of the file or folder at a URI, with the files that are read with it."""
    from pyarrow import ArrowException, fs

    system, remote = open_uri(uri)
    if isinstance(system, fs.LocalFileSystem):
        return Path(remote)
    try:
        found = files_at(system, remote)
        if not found:
            raise InputError(f"{uri} does not exist. Check the URI.")
        if SAMPLE_NAME.fullmatch(remote.name):
            beside = system.get_file_info(fs.FileSelector(str(remote.parent)))
            files = {entry.base_name: entry for entry in beside if entry.is_file}
            found |= {name: files[name] for name in files if is_read_with(remote.name, name)}
        local = local_copy(uri, remote.name)
        copy_down(system, remote, found, local)
    except (ArrowException, OSError) as error:
        raise InputError(f"Cannot read {uri}: {error}") from None
    return local


def files_at(system: Any, path: PurePosixPath) -> dict[str, Any]:
    """pyarrow's record of a file, or of each in a folder, by its name within the parent."""
    from pyarrow import fs

    from graphopt.common.manifest import is_inside

    entries = []
    # The listing goes first, since rights to `bucket/run/*` do not cover the key `bucket/run`.
    with suppress(OSError):
        entries = system.get_file_info(fs.FileSelector(str(path), recursive=True))
    if not entries and (entries := [system.get_file_info(str(path))])[0].type.name == "Directory":
        entries = system.get_file_info(fs.FileSelector(str(path), recursive=True))
    named = {str(PurePosixPath(one.path).relative_to(path.parent)): one for one in entries}
    return {name: entry for name, entry in named.items() if entry.is_file and is_inside(name)}


def copy_down(system: Any, remote: PurePosixPath, names: dict[str, Any], local: Path) -> None:
    """Copy those of `files_at(system, remote)` to `local`, which has the same name as `remote`."""
    from pyarrow import fs

    size, room = sum(file.size for file in names.values()), shutil.disk_usage(local.parent).free
    if size > room:
        raise InputError(
            f"{local} holds {size / 1e9:,.1f} GB, but the temporary folder has only "
            f"{room / 1e9:,.1f} GB free. Name a smaller folder, or set TMPDIR to a larger disk."
        )
    for name in names:
        copy = local.parent / name
        copy.parent.mkdir(parents=True, exist_ok=True)
        fs.copy_files(str(remote.parent / name), str(copy), source_filesystem=system)
