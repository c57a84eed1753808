"""Download inputs from URIs, such as s3://bucket/edges.csv, through pyarrow's filesystems."""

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
    """Return whether `file` is a sample whose node table is `other`, so both are read together."""
    sample = SAMPLE_NAME.fullmatch(file)
    return bool(sample and re.fullmatch(rf"nodes(-{sample[1]})?\..+", other, re.IGNORECASE))


def open_uri(uri: str) -> tuple[Any, PurePosixPath]:
    """Return the filesystem of `uri` and the path within it. Raise InputError if it is invalid."""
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
    """Return a temporary path called `name` that lasts until exit. Messages show it as `uri`."""
    path = Path(tempfile.mkdtemp(prefix="graphopt-"), name)
    atexit.register(shutil.rmtree, path.parent, ignore_errors=True)
    show_as(str(path), uri)
    show_as(str(path.parent), public(uri).rstrip("/").rpartition("/")[0])
    return path


def download(uri: str) -> Path:
    """Download the file or folder at `uri`, with a sample's node table, and return its path."""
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
        download_files(system, remote, found, local)
    except (ArrowException, OSError) as error:
        raise InputError(f"Cannot read {uri}: {error}") from None
    return local


def files_at(system: Any, path: PurePosixPath) -> dict[str, Any]:
    """Return pyarrow's FileInfo for each file at or under `path`, named relative to its parent."""
    from pyarrow import fs

    from graphopt.common.manifest import is_inside

    entries = []
    # Try listing first, since rights to `bucket/run/*` do not cover the key `bucket/run`.
    with suppress(OSError):
        entries = system.get_file_info(fs.FileSelector(str(path), recursive=True))
    if not entries and (entries := [system.get_file_info(str(path))])[0].type.name == "Directory":
        entries = system.get_file_info(fs.FileSelector(str(path), recursive=True))
    named = {str(PurePosixPath(one.path).relative_to(path.parent)): one for one in entries}
    return {name: entry for name, entry in named.items() if entry.is_file and is_inside(name)}


def download_files(system: Any, remote: PurePosixPath, names: dict[str, Any], local: Path) -> None:
    """Download `names`, as `files_at` lists them, to `local`, which is named like `remote`."""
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
