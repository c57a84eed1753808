"""Find a named dataset in GRAPHOPT_DATA, or download it once and cache it as a data folder."""

import json
import os
import tempfile
from functools import cache
from pathlib import Path
from typing import Any

from graphopt.common.errors import GraphOptError
from graphopt.common.uri_names import is_uri
from graphopt.common.uris import download


@cache
def catalogue() -> dict[str, dict[str, Any]]:
    """Return each dataset's description, credit, URL and file checksums, by name."""
    return json.loads(Path(__file__).with_name("datasets.json").read_bytes())


def cache_folder() -> Path:
    """Return the download folder: GRAPHOPT_CACHE, or else the system's cache folder."""
    import pooch

    return Path(os.environ.get("GRAPHOPT_CACHE") or pooch.os_cache("graphopt"))


def stored(name: str) -> Path | None:
    """Return the local folder of the dataset `name`, or None if it is not on this machine."""
    folders = [os.environ.get("GRAPHOPT_DATA"), cache_folder()]
    return next((Path(home, name) for home in folders if home and Path(home, name).is_dir()), None)


def locate(data: Any) -> Any:
    """Return the local path of a URI or dataset name, downloading it if needed.

    Any other `data` is returned unchanged. A local file or folder takes precedence over a dataset.
    """
    if is_uri(data):
        return download(data)
    name = str(data).lower() if isinstance(data, str | os.PathLike) else None
    if name not in catalogue() or Path(data).exists():
        return data
    return stored(name) or _install(name)


def _install(name: str) -> Path:
    from graphopt.graph_data.datasets import converters

    entry, folder = catalogue()[name], cache_folder() / name
    try:
        files = {file: _download(name, file, entry) for file in entry.get("files", ())}
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            (draft := Path(scratch, name)).mkdir()
            getattr(converters, entry["converter"])(name, files, draft)
            if not folder.exists():  # Another process may have been quicker.
                draft.rename(folder)
    except OSError as error:
        raise GraphOptError(
            f"Cannot download {name}: {error}\nCheck the connection and try again. To work "
            f"offline, copy the folder {name} from another machine, and set GRAPHOPT_DATA to its "
            "parent."
        ) from None
    return folder


def _download(name: str, file: str, entry: dict[str, Any]) -> Path:
    import pooch

    mirror = os.environ.get("GRAPHOPT_MIRROR")
    url = f"{mirror.rstrip('/')}/{name}/{file}" if mirror else f"{entry['url']}/{file}"
    downloads, checksum = cache_folder() / "downloads" / name, f"sha256:{entry['files'][file]}"
    try:
        return Path(pooch.retrieve(url, checksum, file, downloads, progressbar=True))
    except ValueError:
        raise OSError(f"{url} is not the file that was expected: its checksum differs.") from None
