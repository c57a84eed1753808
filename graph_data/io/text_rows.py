"""Split a text table into rows, detecting its separator, quotes and comments."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from graphopt.common.errors import InputError
from graphopt.graph_data.numbers import NUMBER

SEPARATORS = "\t,;| "
SAMPLE_LINES = 200
BLANKS = " \t\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}\N{IDEOGRAPHIC SPACE}"
COMMENT = re.compile(r"\s*([#%]+([\s,;|]|$)|```|\|[-:| ]+$)")
"""Matches a SNAP or KONECT comment, or a Markdown fence or rule. `#tag` is an id, not a comment."""
FORMULA = re.compile(rf"'*\s*(?!{NUMBER.pattern}\Z|@[\w.@]*\Z)[-+=@\uff0b\uff0d\uff1d\uff20][\s\S]")
"""Matches text that a spreadsheet would run. It is written with a leading apostrophe."""


class Row(NamedTuple):
    """One row of a text table, with its line number in the file."""

    line: int
    cells: list[str]
    may_be_comment: bool = False


def column_key(name: object) -> str:
    """Normalise the column `name` for matching: no letter case, spaces or punctuation."""
    return re.sub(r"[\W_]", "", str(name)).casefold()


def trim_cells(raw: list[str]) -> list[str]:
    """Strip the spaces around each cell, and drop the row's trailing empty cells."""
    cells = [cell.strip(BLANKS) for cell in raw]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def read_rows(path: Path, file: Iterable[str], keys: set[str]) -> list[Row]:
    """Return the non-empty rows. `keys` are the column names to expect."""
    sample = list(islice(file, SAMPLE_LINES))
    lines: Iterable[str] = chain(sample, file)
    if (
        sum(re.match(r"\d+::|\w+(::[\w.]+){2,}\s*$", line) is not None for line in sample)
        > len(sample) / 2
    ):
        separator, lines = "\t", (line.replace("::", "\t") for line in lines)  # As in MovieLens.
    else:
        separator = _separator(sample, keys)
    rows = list(_rows(path, lines, separator))
    return _split_at_spaces(rows, keys) if separator == "\t" else rows


def split_comments(rows: list[Row]) -> tuple[list[Row], list[Row]]:
    """Separate data from comments. A row such as `#,elm` is data if it looks like the others."""
    plain = [row for row in rows if not row.may_be_comment]
    if len(plain) == len(rows) or not plain:
        return plain, []
    width = usual_width(plain)
    doubtful = [row for row in rows if row.may_be_comment and len(row.cells) == width]
    data: set[int] = set()
    if doubtful and not all(NUMBER.fullmatch(row.cells[0]) for row in plain):
        names = {cell for row in plain for cell in row.cells}
        data = {row.line for row in doubtful if not names.isdisjoint(row.cells)}
    comments = [row for row in rows if row.may_be_comment and row.line not in data]
    return [row for row in rows if not row.may_be_comment or row.line in data], comments


def usual_width(rows: list[Row]) -> int:
    """Return the most common number of cells in a row."""
    return Counter(len(row.cells) for row in rows).most_common(1)[0][0]


def _rows(path: Path, text: Iterable[str], separator: str) -> Iterator[Row]:
    taken: list[str] = []

    def lines() -> Iterator[str]:
        for line in text:
            taken.append(line)
            if separator == " " and len(taken) == 1:
                line = line.lstrip(BLANKS) if '"' in line else line.replace("\t", " ").lstrip(" ")
            yield line

    number = 1
    try:
        for raw in csv.reader(lines(), delimiter=separator, skipinitialspace=True):
            if len(taken) > 1 or (raw and raw[-1].endswith("\n")):
                # A stray quote would swallow rows, so one that spans lines must close properly.
                list(csv.reader(taken, delimiter=separator, skipinitialspace=True, strict=True))
            if cells := trim_cells(raw):
                if "'" in "".join(taken):
                    cells = [c[1:] if c[:1] == "'" and FORMULA.match(c) else c for c in cells]
                yield Row(number, cells, COMMENT.match(taken[0]) is not None)
            number += len(taken)
            taken.clear()
    except csv.Error as error:
        raise InputError(
            f"{path}, line {number}: {error}. Check the line for an unmatched double quote."
        ) from None


def _separator(sample: list[str], keys: set[str]) -> str:
    """Return the separator that reveals a known header, or else splits the most lines."""
    lines = [line.strip("\r\n")[:100_000] for line in sample if line.strip()]
    # A comma between digits or before a space may be part of a value, if another separator fits.
    has_weak_commas = not any(re.search(r"(?<!\d),\S|,[^\d\s]", line) for line in lines[-20:])

    def evidence(separator: str) -> tuple[bool, bool, float, bool]:
        rows = [next(csv.reader([line], delimiter=separator)) for line in lines] or [[""]]
        split = sum(len(row) > 1 for row in rows) / len(rows)
        named = [len(keys.intersection(map(column_key, row))) for row in rows[:3]]
        if separator == " ":  # Names hold spaces more often than they hold the others.
            return False, 1 < max(named) == len(rows[0]), split / 2, False
        is_header = any(count and len(row) > 1 for count, row in zip(named, rows, strict=False))
        is_weak = separator == "," and has_weak_commas
        return 1 < named[0] == len(rows[0]), is_header and split > 0.5, round(split, 1), not is_weak

    tops = {column_key(line) for line in lines[:1]}
    return "\t" if tops & keys else max(SEPARATORS, key=evidence)


def _split_at_spaces(rows: list[Row], keys: set[str]) -> list[Row]:
    """Split at spaces too, if a table without a header uses them in place of some tabs."""
    plain = [row.cells for row in rows if not row.may_be_comment]
    spaced = [cells for cells in plain if " " in "".join(cells)]
    if not spaced or not keys.isdisjoint(map(column_key, plain[0])):
        return rows
    words = [" ".join(cells).split() for cells in spaced]
    widths = set(map(len, words)) | {len(cells) for cells in plain if " " not in "".join(cells)}
    are_numbers = all(NUMBER.fullmatch(word) for row in words for word in row)
    if len(widths) > 1 or not (are_numbers or all(len(cells) == 1 for cells in spaced)):
        return rows
    return [row._replace(cells=" ".join(row.cells).split()) for row in rows]
