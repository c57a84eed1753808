"""Tables as people save them: any common separator, a title, blank rows, gzip, a workbook."""

import csv
import re
import zlib
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv as arrow_csv

from graphopt.common.errors import InputError, notice
from graphopt.common.files import atomic_file
from graphopt.graph_data.io.formats import (
    TABLE_FORMATS,
    check_readable,
    format_of,
    graph_format,
    opener,
)
from graphopt.graph_data.io.sheets import frame_cells, read_sheets, write_parquet, write_workbook
from graphopt.graph_data.io.text_rows import (
    BLANKS,
    Row,
    column_key,
    read_rows,
    split_comments,
    trimmed,
    usual_width,
)
from graphopt.graph_data.numbers import NUMBER

TITLE_ROWS = 20
NEEDS_QUOTES = re.compile(r"^[#%]|[\x00-\x1f]")
FORMULA_STARTS = ("=", "+", "-", "@")


@dataclass(frozen=True, eq=False)
class Table:
    """The cells of a file as text, or of a data frame as they are, each row with its place."""

    path: Path | None
    """None for a data frame."""
    header: list[str] | None
    cells: np.ndarray
    """Shape (rows, columns). A short row is padded with empty cells."""
    lines: np.ndarray
    comments: tuple[str, ...] = ()
    dropped: dict[str, int] = field(default_factory=dict)
    """What the file held besides these cells, and how many of each."""

    @classmethod
    def of_frame(cls, frame: pd.DataFrame) -> "Table":
        """With the index as its first columns, as pandas saves it, unless it counts the rows."""
        return cls(None, *frame_cells(frame), frame.index.to_numpy())

    @property
    def width(self) -> int:
        return int(self.cells.shape[1])

    def find(self, *names: str) -> int | None:
        """The first of these columns that the header has, in any letter case."""
        keys = [column_key(name) for name in self.header or []]
        return next((keys.index(key) for key in map(column_key, names) if key in keys), None)

    def rows(self, kept: slice | np.ndarray) -> "Table":
        return replace(self, cells=self.cells[kept], lines=self.lines[kept])

    def columns(self, kept: list[int]) -> "Table":
        header = self.header and [self.header[column] for column in kept]
        return replace(self, header=header, cells=self.cells[:, kept])

    def noting(self, dropped: dict[str, int]) -> "Table":
        return replace(self, dropped=self.dropped | dropped)

    def first_row_as_header(self) -> "Table":
        return replace(self.rows(slice(1, None)), header=list(self.cells[0]))

    def error(self, row: int, message: str) -> InputError:
        if self.path is None:
            return InputError(f"Row {self.lines[row]} of the table: {message}")
        return InputError(f"{self.path}, line {self.lines[row]}: {message}")

    def filled(self, column: int, what: str) -> np.ndarray:
        """A column in which an empty cell is an error."""
        values = self.cells[:, column]
        empty = np.flatnonzero(values == "")
        if len(empty):
            raise self.error(empty[0], f"the {what} is missing. Fill it in, or delete the line.")
        return values


def read_table(path: Path, known: Collection[str] = (), sheet: str | None = None) -> Table:
    """Read a table.

    The header is the first row near the top with two of the `known` column names, or with one
    if that is all there is; whatever stands above it is a title. Without one, `header` is None.
    """
    keys = {column_key(name) for name in known}
    rows = _read_rows(path, keys, sheet)
    at = 0 if format_of(path) == "parquet" and rows else _header_row(rows, keys)
    header, top = (None, []) if at is None else (rows[at].cells, rows[:at])
    rows, comments = split_comments(rows if at is None else rows[at + 1 :])
    if not rows:
        raise InputError(f"{path} has no rows of data.")
    while not (header and header[0]) and not any(row.cells[0] for row in rows):
        # The table begins in a later column of its sheet.
        header, rows = header and header[1:], [Row(row.line, row.cells[1:]) for row in rows]
    header, rows = _with_row_names(header, rows)
    width = len(header) if header else max(usual_width(rows), len(rows[0].cells))
    for line, cells, _ in rows:
        if len(cells) > width:
            raise InputError(
                f"{path}, line {line}: {len(cells)} cells, where the table has {width} columns. "
                "Put double quotes around a value that contains the separator."
            )
        cells.extend([""] * (width - len(cells)))
    return Table(
        path,
        header,
        np.array([row.cells for row in rows], dtype=object),
        np.array([row.line for row in rows]),
        tuple(" ".join(row.cells) for row in top + comments),
        {"comment lines among the rows": sum(row.line > rows[0].line for row in comments)},
    )


def _read_rows(path: Path, keys: set[str], sheet: str | None) -> list[Row]:
    check_readable(path)
    if graph_format(path):
        raise InputError(f"{path} is a graph file, and a table is needed here. Save it as CSV.")
    try:
        if (kind := format_of(path)) in ("xlsx", "parquet"):
            with opener(path)(path, "rb") as file:
                return _one_sheet(path, read_sheets(path, file, kind), keys, sheet)
        with opener(path)(path, "rt", encoding="utf-8-sig", newline="") as file:
            return read_rows(path, file, keys)
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as CSV or TSV in UTF-8.") from None
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"Cannot read {path}: {error}.") from None


def _one_sheet(
    path: Path, sheets: dict[str, list[list[str]]], keys: set[str], name: str | None
) -> list[Row]:
    """The sheet of that name, or else the only one with data, or the only one with our header."""
    filled = {
        title: [Row(i, cells) for i, raw in enumerate(rows, 1) if (cells := trimmed(raw))]
        for title, rows in sheets.items()
    }
    titles = [t for t in filled if (t.casefold() == name.casefold() if name else filled[t])]
    if len(titles) > 1:
        titles = [title for title in titles if _header_row(filled[title], keys) is not None]
    if len(titles) != 1 and any(filled.values()):
        raise InputError(
            f"{path} has the sheets {', '.join(map(repr, sheets))}. Name one with --sheet, "
            "or save it as a file of its own."
        )
    return filled[titles[0]] if titles else []


def _header_row(rows: list[Row], keys: set[str]) -> int | None:
    top = [row.cells for row in rows[:TITLE_ROWS]]
    counts = [len(keys.intersection(map(column_key, cells))) for cells in top]
    for at, count in enumerate(counts):
        # A full row above it is data, so these are ids that look like column names.
        is_first = all(len(above) != len(top[at]) or above[0][:1] == "#" for above in top[:at])
        if count >= 2 and is_first and not top[at][0].startswith("# "):
            return at
    widest = max(map(len, top), default=0)
    first = next((at for at, cells in enumerate(top) if len(cells) >= min(widest, 2)), None)
    if first is None or not counts[first] or top[first][0][:1] in ("#", "%"):
        return None
    names = {name for name in top[first] if column_key(name) in keys}
    return first if all(names.isdisjoint(row.cells) for row in rows[first + 1 :]) else None


def _with_row_names(
    header: list[str] | None, rows: list[Row]
) -> tuple[list[str] | None, list[Row]]:
    """Find a header that has no name for the first column, as pandas and R write theirs."""
    at = next((i for i, row in enumerate(rows[:TITLE_ROWS]) if len(row.cells) > 1), 0)
    names, body = (header, rows) if header else (rows[at].cells, rows[at + 1 :])
    if not body or not all(row.cells[0] for row in body):
        return header, rows
    if not names[0]:
        return (names, body) if header or (len(names) > 2 and all(names[1:])) else (None, rows)
    # R's write.table leaves the cell out altogether.
    if len(names) > 1 and all(len(row.cells) == len(names) + 1 for row in islice(body, 1000)):
        firsts = [row.cells[0] for row in body]
        are_numbered = all(map(str.isdecimal, firsts)) and len(set(firsts)) == len(firsts) > 2
        if set(firsts) == set(names) or (are_numbered and not any(map(NUMBER.fullmatch, names))):
            return ["", *names], body
    return header, rows


def write_table(frame: pd.DataFrame, path: Path) -> None:
    """Write a table with a header, in the format that the extension names, or else as TSV."""
    kind = format_of(path)
    if kind not in TABLE_FORMATS:
        raise InputError(f"{path}: a table is written as one of {', '.join(TABLE_FORMATS)}.")
    columns = [frame[name].unique() for name in frame.select_dtypes(exclude="number")]
    texts = [cell for column in (frame, *columns) for cell in column if isinstance(cell, str)]
    _warn_of_misreading(texts, kind)
    with atomic_file(path) as draft, opener(path)(draft, "wb") as file:
        if kind == "parquet":
            write_parquet(frame, file)
        elif kind == "xlsx":
            write_workbook(frame, file)
        else:
            separator = {"csv": ",", "txt": " "}.get(kind, "\t")
            is_awkward = any(map(NEEDS_QUOTES.search, texts))
            quoting = csv.QUOTE_NONNUMERIC if is_awkward else csv.QUOTE_MINIMAL
            plain = {"sep": separator, "index": False, "lineterminator": "\n"}
            frame[:0].to_csv(file, **plain)
            if all(dtype == np.int64 for dtype in frame.dtypes):  # Ten times as fast as pandas.
                options = arrow_csv.WriteOptions(include_header=False, delimiter=separator)
                arrow_csv.write_csv(
                    pa.Table.from_pandas(frame, preserve_index=False), file, options
                )
                return
            frame.to_csv(file, header=False, quoting=quoting, **plain)


def _warn_of_misreading(texts: list[str], kind: str) -> None:
    formulas = (t for t in texts if t.startswith(FORMULA_STARTS) and not NUMBER.fullmatch(t))
    if kind not in ("xlsx", "parquet") and (formula := min(formulas, default=None)):
        notice(
            f"A spreadsheet would take {formula!r} for a formula in a {kind} file. "
            "To open the result in one, write it as xlsx, or import its columns as text."
        )
    if padded := min((text for text in texts if text != text.strip(BLANKS)), default=None):
        notice(
            f"graphopt reads {padded!r} in a table without its outer spaces. GraphML keeps them."
        )
