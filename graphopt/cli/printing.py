"""What commands print. Results go to standard output, and remarks to standard error."""

import json
import math
import sys
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import Any


def note(message: str) -> None:
    print(message, file=sys.stderr)


def announce_dropped(dropped: Mapping[str, int]) -> None:
    if dropped:
        note("Dropped from the input: " + "; ".join(f"{k} ({v:,})" for k, v in dropped.items()))


def announce_twins(names: Iterable[Any], kind: str) -> None:
    """Name the first two that differ only in letter case, a full stop or how accents are stored."""
    spellings: dict[str, str] = {}
    for name in map(str, names):
        plain = unicodedata.normalize("NFKC", name).casefold().rstrip(".")
        if (other := spellings.setdefault(plain, name)) != name:
            note(f"{other!r} and {name!r} were read as two {kind}. If they are one, respell it.")
            return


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
    """Print aligned plain text: the first column to the left, the others to the right."""
    lines = [header, *rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for first, *rest in lines:
        others = (cell.rjust(width) for cell, width in zip(rest, widths[1:], strict=True))
        print("  ".join([first.ljust(widths[0]), *others]).rstrip())


def readable(value: Any) -> str:
    """A number to three figures, or whole; anything else as text."""
    if not isinstance(value, Real) or isinstance(value, bool):
        return "-" if value is None else str(value)
    number = float(value)
    if not math.isfinite(number):
        return "-"
    return f"{number:,.0f}" if abs(number) >= 100 or number.is_integer() else f"{number:.3g}"
