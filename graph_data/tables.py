"""Tables as people save them: any common separator, a title, blank rows, gzip, a workbook."""

import csv
import re
import zlib
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pandas as pd

from graph_data.errors import InputError
from graph_data.formats import GRAPH_FORMATS, TABLE_FORMATS, check_readable, format_of, opener
from graph_data.outputs import atomic_file
from graph_data.sheets import read_sheets, write_parquet, write_workbook

SEPARATORS = "\t,;| "
SAMPLE_LINES = 200
TITLE_ROWS = 20

Row = tuple[int, list[str]]


def column_key(name: object) -> str:
    """A column's name without its letter case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", str(name)).casefold()


@dataclass(frozen=True, eq=False)
class Table:
    """The cells of a file as text, each row with its line number."""

    path: Path
    header: list[str] | None
    cells: np.ndarray
    """Strings, shape (rows, columns). A short row is padded with empty cells."""
    lines: np.ndarray

    def find(self, *names: str) -> int | None:
        """The first of these columns that the header has, in any letter case."""
        keys = [column_key(name) for name in self.header or []]
        return next((keys.index(key) for key in map(column_key, names) if key in keys), None)

    def first_row_as_header(self) -> "Table":
        header = list(self.cells[0])
        return replace(self, header=header, cells=self.cells[1:], lines=self.lines[1:])

    def error(self, row: int, message: str) -> InputError:
        return InputError(f"{self.path}, line {self.lines[row]}: {message}")

    def filled(self, column: int, what: str) -> np.ndarray:
        """A column in which an empty cell is an error."""
        values = self.cells[:, column]
        empty = np.flatnonzero(values == "")
        if len(empty):
            raise self.error(empty[0], f"the {what} is missing. Fill it in, or delete the line.")
        return values


def read_table(
    path: Path, known: Collection[str] = (), rows: int | None = None, sheet: str | None = None
) -> Table:
    """Read a table, or its first `rows` rows.

    The header is the first row near the top with two of the `known` column names, or with one
    if that is all there is; whatever stands above it is a title. Without one, `header` is None.
    """
    check_readable(path)
    kind, keys = format_of(path), {column_key(name) for name in known}
    if kind in GRAPH_FORMATS:
        raise InputError(f"{path} is a graph file, and a table is needed here. Save it as CSV.")
    try:
        if kind in ("xlsx", "parquet"):
            with opener(path)(path, "rb") as file:
                found = _one_sheet(path, read_sheets(path, file, kind), keys, sheet)[:rows]
        else:
            with opener(path)(path, "rt", encoding="utf-8-sig", newline="") as file:
                sample = list(islice(file, SAMPLE_LINES))
                found = list(
                    islice(_rows(path, chain(sample, file), _separator(sample, keys)), rows)
                )
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as CSV or TSV in UTF-8.") from None
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"Cannot read {path}: {error}.") from None

    at = (
        0
        if kind == "parquet" and found
        else _header_row([cells for _, cells in found[:TITLE_ROWS]], keys)
    )
    header = None if at is None else found[at][1]
    found = found[_comment_rows(found) if at is None else at + 1 :]
    if not found:
        raise InputError(f"{path} has no rows of data.")
    while not (header and header[0]) and not any(cells[0] for _, cells in found):
        # The table begins in a later column of its sheet.
        header, found = header and header[1:], [(line, cells[1:]) for line, cells in found]
    width = len(header) if header else _usual_width(found)
    for line, cells in found:
        if len(cells) > width:
            raise InputError(
                f"{path}, line {line}: {len(cells)} cells, where the table has {width} columns. "
                "Put double quotes around a value that contains the separator."
            )
        cells.extend([""] * (width - len(cells)))
    lines = np.array([line for line, _ in found])
    return Table(path, header, np.array([cells for _, cells in found], dtype=object), lines)


def _trimmed(raw: list[str]) -> list[str]:
    """Cells without the spaces around them, and a row without its trailing empty cells."""
    cells = [cell.strip() for cell in raw]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _one_sheet(
    path: Path, sheets: dict[str, list[list[str]]], keys: set[str], name: str | None
) -> list[Row]:
    """The sheet of that name, or else the only one with data, or the only one with our header."""
    filled = {
        title: [(i, cells) for i, raw in enumerate(rows, 1) if (cells := _trimmed(raw))]
        for title, rows in sheets.items()
    }
    titles = [t for t in filled if (t.casefold() == name.casefold() if name else filled[t])]
    if len(titles) > 1:
        tops = {title: [cells for _, cells in filled[title][:TITLE_ROWS]] for title in titles}
        titles = [title for title in titles if _header_row(tops[title], keys) is not None]
    if len(titles) != 1 and any(filled.values()):
        raise InputError(
            f"{path} has the sheets {', '.join(map(repr, sheets))}. Name one with --sheet, "
            "or save it as a file of its own."
        )
    return filled[titles[0]] if titles else []


def _rows(path: Path, text: Iterable[str], separator: str) -> Iterator[Row]:
    """The rows that hold anything."""
    if separator == " ":
        text = (line.lstrip() for line in text)
    reader = csv.reader(text, delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for raw in reader:
            if raw and raw[-1].count("\n") > 1 and separator in raw[-1]:
                raise csv.Error("a quote is never closed")
            if cells := _trimmed(raw):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, line {line}: {error}. Check its double quotes.") from None


def _separator(sample: list[str], keys: set[str]) -> str:
    """The separator that reveals a known header, or else splits the most lines."""
    lines = [line.strip("\r\n")[:100_000] for line in sample if line.strip()]

    def evidence(separator: str) -> tuple[int, float]:
        rows = [next(csv.reader([line], delimiter=separator)) for line in lines]
        split = sum(len(row) > 1 for row in rows) / max(len(rows), 1)
        named = max((len(keys.intersection(map(column_key, row))) for row in rows[:3]), default=0)
        if separator == " ":  # Names hold spaces more often than they hold the others.
            return named > 1 and named == len(rows[0]), split / 2
        return named > 1 and split > 0.5, round(split, 1)

    tops = {column_key(line) for line in lines[:1]}
    return "\t" if tops & keys else max(SEPARATORS, key=evidence)


def _header_row(rows: list[list[str]], keys: set[str]) -> int | None:
    counts = [len(keys.intersection(map(column_key, cells))) for cells in rows]
    for row, count in enumerate(counts):
        if count >= 2 and not rows[row][0].startswith("# "):
            # A full row above it is data, so these are ids that look like column names.
            width = len(rows[row])
            if all(len(above) != width or above[0].startswith("#") for above in rows[:row]):
                return row
    widest = max(map(len, rows), default=0)
    first = next((row for row, cells in enumerate(rows) if len(cells) >= min(widest, 2)), None)
    if first is not None and counts[first] and len(keys) and rows[first][0][:1] != "#":
        repeats = any(set(rows[first]) & set(cells) for cells in rows[first + 1 :])
        return None if repeats else first
    return None


def _comment_rows(rows: list[Row]) -> int:
    """How many rows at the top are comments such as SNAP's. `#tag` is an id, `# text` is not."""
    comment = re.compile(r"[#%]+(\s|$)")
    return next((i for i, (_, cells) in enumerate(rows) if not comment.match(cells[0])), len(rows))


def _usual_width(rows: list[Row]) -> int:
    """The width of a table without a header: that of its first row, or of most if more."""
    usual = Counter(len(cells) for _, cells in rows).most_common(1)[0][0]
    return max(usual, len(rows[0][1]))


def write_table(frame: pd.DataFrame, path: Path) -> None:
    """Write a table with a header, in the format that the extension names, or else as TSV."""
    kind = format_of(path)
    if kind in GRAPH_FORMATS:
        raise InputError(f"{path}: a table is written as one of {', '.join(TABLE_FORMATS)}.")
    with atomic_file(path) as draft, opener(path)(draft, "wb") as file:
        if kind == "parquet":
            write_parquet(frame, file)
        elif kind == "xlsx":
            write_workbook(frame, file)
        else:
            frame.to_csv(file, sep={"csv": ",", "txt": " "}.get(kind, "\t"), index=False)
