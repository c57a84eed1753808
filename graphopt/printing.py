"""Printing for commands. Results go to standard output, and notes to standard error."""

import json
import math
import sys
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from numbers import Real
from pathlib import Path
from typing import Any

from graphopt.common.errors import GraphOptWarning
from graphopt.common.uri_names import with_uris


def note(message: str) -> None:
    """Print a message to standard error."""
    print(message, file=sys.stderr)


@contextmanager
def printed_notices() -> Iterator[None]:
    """Print each distinct `GraphOptWarning` once, as a plain note."""
    said, show = set[str](), warnings.showwarning

    def show_plainly(message: Warning | str, category: type[Warning], *place: Any) -> None:
        if category is not GraphOptWarning:
            show(message, category, *place)
        elif str(message) not in said:
            said.add(str(message))
            note(str(message))

    with warnings.catch_warnings(action="always", category=GraphOptWarning):
        warnings.showwarning = show_plainly  # type: ignore[assignment]
        yield


@contextmanager
def printed_uris() -> Iterator[None]:
    """Print the URI wherever a command would print the path of its local copy."""

    class Renaming:
        def __init__(self, stream: Any) -> None:
            self.stream = stream

        def write(self, text: str) -> int:
            return int(self.stream.write(with_uris(text)))

        def __getattr__(self, name: str) -> Any:
            return getattr(self.stream, name)

    out: Any = Renaming(sys.stdout)
    err: Any = Renaming(sys.stderr)
    with redirect_stdout(out), redirect_stderr(err):
        yield


def print_json(value: Any) -> None:
    """Print strict JSON, in which an undefined number is null."""

    def strict(item: Any) -> Any:
        if isinstance(item, Mapping):
            return {key: strict(inner) for key, inner in item.items()}
        if isinstance(item, list | tuple):
            return [strict(inner) for inner in item]
        return None if isinstance(item, float) and not math.isfinite(item) else item

    print(json.dumps(strict(value), indent=2, default=str))


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Print a text table with the first column aligned left and the others aligned right."""
    lines = [header, *rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for first, *rest in lines:
        others = (cell.rjust(width) for cell, width in zip(rest, widths[1:], strict=True))
        print("  ".join([first.ljust(widths[0]), *others]).rstrip())


def readable(value: Any) -> str:
    """Format a value for a table: three significant figures, or a whole number from 100 up."""
    if not isinstance(value, Real) or isinstance(value, bool):
        return "-" if value is None else str(value)
    number = float(value)
    if not math.isfinite(number):
        return "-"
    return f"{number:,.0f}" if abs(number) >= 100 or number.is_integer() else f"{number:.3g}"


def print_summary(summary: Mapping[str, Any], run: Path, as_json: bool) -> None:
    """Print a model's summary. Dropped input is left out, since a warning has named it."""
    if as_json:
        print_json({**summary, "run": run})
        return
    for name, value in summary.items():
        if isinstance(value, dict):
            value = ", ".join(f"{key} {readable(figure)}" for key, figure in value.items())
        value = ", ".join(map(str, value)) if isinstance(value, list) else value
        if value and name != "dropped":
            print(f"{name.replace('_', ' ')}: {value}")
    print(f"Wrote {run}")
