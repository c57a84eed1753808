"""What commands print. Results go to standard output, and remarks to standard error."""

import json
import math
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any


def note(message: str) -> None:
    print(message, file=sys.stderr)


def announce_dropped(dropped: Mapping[str, int]) -> None:
    if dropped:
        note("Dropped from the input: " + "; ".join(f"{k} ({v:,})" for k, v in dropped.items()))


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
