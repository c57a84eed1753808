"""Recognise file formats by extension or content, and open files."""

import gzip
import re
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import psutil

from graphopt.common.errors import InputError

TABLE_FORMATS = ("tsv", "csv", "txt", "parquet", "xlsx")
GRAPH_FORMATS = ("graphml", "gml", "gexf", "mtx", "npz")
FORMATS = TABLE_FORMATS + GRAPH_FORMATS
RDF_SYNTAXES = {
    "nt": "nt",
    "ttl": "turtle",
    "n3": "n3",
    "rdf": "xml",
    "nq": "nquads",
    "trig": "trig",
}
"""rdflib's name for each extension."""
READ_ONLY_FORMATS = RDF_SYNTAXES | {"g6": "g6", "graph6": "g6", "jsonld": "JSON-LD"}
XML_START = rb"(<\?.*?\?>\s*|<!--.*?-->\s*|<!DOCTYPE[^\[>]*(\[.*?\]\s*)?>\s*)*+"
STARTS = {
    "pajek": rb"(\s*%[^\n]*\n)*+\s*\*(vertices|network)\s",
    "graphml": XML_START + rb"<graphml\b",
    "gexf": XML_START + rb"<gexf\b",
    "xml": XML_START + rb"<rdf:RDF\b",
    "turtle": rb"(\s*#[^\n]*\n)*+\s*@(prefix|base)\s",
    "json": rb'(\[\s*)*\{\s*"[^"]*"\s*:',
    "this kind of XML": rb"<\?xml\s",
    "DOT": rb"(strict\s+)?(di)?graph\b[^\n,;]*\s*\{",
    "GDF": rb"nodedef>",
}
"""How a file of each format begins, which identifies it whatever its extension."""
MEMORY_PER_BYTE = 20
"""Roughly the memory needed per byte of file. A compressed file needs four times as much."""


def is_gzipped(path: Path) -> bool:
    """Return whether `path` ends in `.gz`."""
    return path.suffix.lower() == ".gz"


def extension_of(path: Path) -> str:
    """Return the lower-case extension of `path`, without the dot and ignoring `.gz`."""
    return (path.with_suffix("") if is_gzipped(path) else path).suffix.lower()[1:]


def format_of(path: Path) -> str:
    """Return the output format that the extension of `path` names, or `tsv` if it is unknown."""
    return extension if (extension := extension_of(path)) in FORMATS else "tsv"


def graph_format(path: Path) -> str | None:
    """Return the format of a graph file, by extension or first bytes, or None for a table."""
    extension = extension_of(path)
    if extension in GRAPH_FORMATS:
        return extension
    if not path.is_file():
        return None
    start = b""
    with suppress(OSError, EOFError, zlib.error), opener(path)(path, "rb") as file:
        start = file.read(4096).lstrip(b"\xef\xbb\xbf \t\r\n")
    if extension == "json" and start[:1] in (b"{", b"["):
        return "json"
    found = (kind for kind, pattern in STARTS.items() if re.match(pattern, start, re.I | re.S))
    return READ_ONLY_FORMATS.get(extension) or next(found, None)


def check_format(name: str, known: tuple[str, ...] = FORMATS) -> str:
    """Return the `--format` value `name` as an extension. Raise InputError if it is not `known`."""
    extension = name.lower().lstrip(".")
    if extension.removesuffix(".gz") not in known:
        raise InputError(f"Unknown format {name!r}. Choose from: {', '.join(known)}.")
    return extension


def opener(path: Path) -> Callable[..., IO[Any]]:
    """Return `gzip.open` or `open`, whichever `path` needs."""
    return gzip.open if is_gzipped(path) else open  # type: ignore[return-value]


def read_bytes(path: Path) -> bytes:
    """Return a file's decompressed contents. Raise InputError if it is unreadable or too large."""
    if not path.is_file():
        cause = "is a folder; name a file" if path.is_dir() else "does not exist. Check the path"
        raise InputError(f"{path} {cause}.")
    packed = is_gzipped(path) or format_of(path) in ("parquet", "xlsx")
    needed = path.stat().st_size * MEMORY_PER_BYTE * (4 if packed else 1)
    if needed > (memory := psutil.virtual_memory().total):
        raise InputError(
            f"Reading {path} would need about {needed / 1e9:.0f} GB of memory, and this machine "
            f"has {memory / 1e9:.0f} GB. Use part of the file, or a larger machine."
        )
    try:
        with opener(path)(path, "rb") as file:
            return bytes(file.read())
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"Cannot read {path}: {error}.") from None
