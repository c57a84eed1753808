"""Read and write a table of any format."""

import csv
import io
import os
import re
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv as arrow_csv
from python_calamine import CalamineError

from graphopt.common.errors import InputError, notice
from graphopt.common.files import atomic_file
from graphopt.graph_data.io import formats, sheets
from graphopt.graph_data.io.bulk_rows import HEAD_BYTES, bulk_cells
from graphopt.graph_data.io.headers import TITLE_ROWS, header_row, one_sheet, with_row_names
from graphopt.graph_data.io.text_rows import (
    BLANKS,
    FORMULA,
    Row,
    column_key,
    read_rows,
    split_comments,
    usual_width,
)
from graphopt.graph_data.numbers import parse_numbers

ROW_NUMBERS = "columns of row numbers"
NEEDS_QUOTES = re.compile(r"^[#%`|]|[\x00-\x1f]|[,;]\s*[-+=@]")
WRITTEN_ROWS = 500_000
PLAIN_CELL = r"(-?[0-9.]+|[0-9A-Za-z][-0-9A-Za-z_.:+/@]*)?"
TOTAL = re.compile(r"(?i)(grand )?(total\w?|all|sum(a|me)?|gesamt\w*|average|mean)( ?[(:].*)?")


@dataclass(frozen=True, eq=False)
class Table:
    """The cells of a file (as text) or of a data frame (unchanged), with each row's line number."""

    path: Path | None
    """None for a data frame."""
    header: list[str] | None
    cells: np.ndarray
    """Shape (rows, columns). A short row is padded with empty cells."""
    lines: np.ndarray
    comments: tuple[str, ...] = ()
    dropped: dict[str, int] = field(default_factory=dict)
    """Counts of what was dropped from the file, by description."""
    chosen: tuple[int, ...] = ()
    """The columns that the user named as source and target, or as head, relation and tail."""
    index: pd.Index | None = None
    """The index of a data frame or Parquet file."""

    @classmethod
    def of_frame(cls, frame: pd.DataFrame) -> "Table":
        """Wrap a data frame. Its index becomes the first columns, unless it only counts rows."""
        return cls(None, *sheets.frame_cells(frame), frame.index.to_numpy(), index=frame.index)

    @property
    def width(self) -> int:
        """The number of columns."""
        return int(self.cells.shape[1])

    def find(self, *names: str) -> int | None:
        """Return the index of the first of `names` in the header, in any letter case, or None."""
        keys = [column_key(name) for name in self.header or []]
        return next((keys.index(key) for key in map(column_key, names) if key in keys), None)

    def rows(self, kept: slice | np.ndarray) -> "Table":
        """Return a table of the `kept` rows."""
        index = None if self.index is None else self.index[kept]
        return replace(self, cells=self.cells[kept], lines=self.lines[kept], index=index)

    def columns(self, kept: list[int]) -> "Table":
        """Return a table of the `kept` columns."""
        header = self.header and [self.header[column] for column in kept]
        return replace(self, header=header, cells=self.cells[:, kept])

    def with_dropped(self, dropped: dict[str, int]) -> "Table":
        """Return the same table, with these counts recorded in `dropped`."""
        return replace(self, dropped=self.dropped | dropped)

    def first_row_as_header(self) -> "Table":
        """Return the table with its first row as the header."""
        return replace(self.rows(slice(1, None)), header=list(self.cells[0]))

    def with_header_of(self, names: Collection[str]) -> "Table":
        """If there is no header, use the first row near the top that has any of `names`."""
        keys = set(map(column_key, names))
        for row, cells in enumerate(() if self.header else self.cells[:-1][:TITLE_ROWS]):
            if not keys.isdisjoint(map(column_key, cells)):
                return self.rows(slice(row, None)).first_row_as_header()
        return self

    def position(self, name: str) -> int | None:
        """Return the index of a column given by name, or by its number in the file from 1."""
        # Under the header `,0,1` of pandas, numbers still count from 1.
        found = None if name.isdecimal() and self.find("") == 0 else self.find(name)
        if found is not None or not name.isdecimal():
            return found
        place = int(name) - 1 - self.dropped.get(ROW_NUMBERS, 0)
        return place if 0 <= place < self.width else None

    def no_column(self, name: str, option: str) -> InputError:
        """Return the error for an `option` that names a missing column."""
        return InputError(
            f"{self.path or 'The table'} has no column {name!r} for --{option}. Its first row is: "
            f"{', '.join(map(str, self.header or self.cells[0]))}. Give a name from the header, or "
            "a column number, counting from 1."
        )

    def error(self, row: int, message: str) -> InputError:
        """Return an error that prefixes `message` with the file and the line of `row`."""
        if self.path is None:
            return InputError(f"Row {self.lines[row]} of the table: {message}")
        return InputError(f"{self.path}, line {self.lines[row]}: {message}")

    def filled(self, column: int, what: str) -> np.ndarray:
        """Return a column's cells. An empty one raises InputError, which calls it `what`."""
        values = self.cells[:, column]
        empty = np.flatnonzero(values == "")
        if len(empty):
            raise self.error(empty[0], f"the {what} is missing. Fill it in, or delete the line.")
        return values


def read_table(
    source: str | os.PathLike | pd.DataFrame,
    known: Collection[str] = (),
    sheet: str | None = None,
    is_headed: bool = False,
) -> Table:
    """Read a table, without its empty rows and the spaces around its cells.

    Args:
        source: A data frame, or the path of a text file, workbook or Parquet file.
        known: The column names to expect. In a text file or workbook, the header is the first row
            near the top with two of them, or failing that with one. Rows above it are titles.
        sheet: The sheet of a workbook, or None to detect it.
        is_headed: Whether a file surely has a header, which is then its first full row.

    Returns:
        The table. Its `header` is None if no header was recognised.

    Raises:
        InputError: The file is unreadable or empty, has too long a row, or ends in totals or a
            note.
    """
    keys = {column_key(name) for name in known}
    if isinstance(source, pd.DataFrame):
        table = _of_frame(source, None)
        first = {column_key(cell) for cell in table.cells[:1].flat}
        if source.columns.dtype.kind == "i" and len(first & keys) > 1:  # Read with header=None.
            table = table.first_row_as_header()
    else:
        table = _of_file(Path(source), keys, sheet)
        if is_headed and table.header is None:
            filled = (table.cells[:TITLE_ROWS] != "").sum(axis=1)
            table = table.rows(slice(filled.argmax(), None)).first_row_as_header()
            if not len(table.cells):
                return table
    if not table.cells.size:
        raise InputError(f"{table.path or 'The table'} has no rows of data.")
    if table.header and table.width > 1:
        is_header = (table.cells == np.array(table.header, object)).all(axis=1)
        if is_header.any() and not is_header.all():
            table = table.rows(~is_header).with_dropped({"repeated headers": int(is_header.sum())})
    _check_last_rows(table)
    return table


def _of_frame(frame: pd.DataFrame, path: Path | None) -> Table:
    """Wrap a data frame. Cells keep their types, unless they come from a file and become text."""
    table = Table.of_frame(frame)
    if path:
        table = replace(table, path=path, lines=np.arange(len(frame)) + 2)
    texts = object if path else (str, np.ndarray)
    tidy = np.frompyfunc(lambda c: str(c).strip(BLANKS) if isinstance(c, texts) else c, 1, 1)
    cells = tidy(table.cells)
    return replace(table, cells=cells).rows((cells != "").any(axis=1))


def _of_file(path: Path, keys: set[str], sheet: str | None) -> Table:
    content = io.BytesIO(formats.read_bytes(path))
    if formats.graph_format(path):
        raise InputError(f"{path} is a graph file, but a table is needed here. Save it as CSV.")
    kind = formats.extension_of(path)
    try:
        if kind == "parquet":
            return _of_frame(pd.read_parquet(content, dtype_backend="pyarrow"), path)
        if kind in sheets.WORKBOOKS:
            return _of_rows(path, one_sheet(path, sheets.read_sheets(content), keys, sheet), keys)
        return _of_text(path, content.getvalue(), keys)
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as CSV or TSV in UTF-8.") from None
    except (pa.ArrowException, CalamineError, OSError):
        raise InputError(f"{path} is not a valid {kind} file. Save it again.") from None


def _of_text(path: Path, content: bytes, keys: set[str]) -> Table:
    """Read a text table. The rest of a long one is read in bulk, if it continues as it began."""

    def line_by_line(text: bytes) -> Table:
        lines = io.TextIOWrapper(io.BytesIO(text), "utf-8-sig", newline="")
        return _of_rows(path, read_rows(path, lines, keys), keys)

    start = content.find(b"\n", HEAD_BYTES) + 1
    if start and not content.count(b'"', 0, start) % 2:
        head = line_by_line(content[:start])
        is_last = head.lines[-1] == content.count(b"\n", 0, start)
        if is_last and (cells := bulk_cells(content, start, [*head.cells[-1]])) is not None:
            lines = np.append(head.lines, head.lines[-1] + 1 + np.arange(len(cells)))
            table = replace(head, cells=np.vstack([head.cells, cells]), lines=lines)
            is_filled = (table.cells != "").any(axis=1)
            return table if is_filled.all() else table.rows(is_filled)
    return line_by_line(content)


def _of_rows(path: Path, rows: list[Row], keys: set[str]) -> Table:
    at = header_row(rows, keys)
    header, top = (None, []) if at is None else (rows[at].cells, rows[:at])
    rows, comments = split_comments(rows if at is None else rows[at + 1 :])
    if not rows:
        raise InputError(f"{path} has no rows of data.")
    while not (header and header[0]) and not any(row.cells[0] for row in rows):
        # The table begins in a later column of its sheet.
        header, rows = header and header[1:], [Row(row.line, row.cells[1:]) for row in rows]
    header, rows = with_row_names(header, rows)
    width = len(header) if header else max(usual_width(rows), len(rows[0].cells))
    for line, cells, _ in rows:
        if len(cells) > width:
            raise InputError(
                f"{path}, line {line}: {len(cells)} cells, but the table has {width} "
                "columns. Put double quotes around any value that contains the separator."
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


def _check_last_rows(table: Table) -> None:
    """Reject a final row of totals, such as `Total,,1192`, or a note below an empty line."""
    for row in range(len(table.cells))[3:][-3:]:
        cells = [*map(str, table.cells[row])]
        words = [cell for cell in cells if re.match(r"[^\W\d]", cell)] or [""]
        is_note = table.width > 1 and " " in cells[0] and not any(cells[1:])
        if is_note and table.path and table.lines[row] > table.lines[row - 1] + 1:
            raise table.error(row, f"{cells[0]!r} seems to be a note. Delete the line.")
        if not all(map(TOTAL.fullmatch, words)) or words[0] in table.cells[:row]:
            continue
        texts = (pd.Series(column).astype(str) for column in table.cells[: row + 1].T)
        columns = np.array([*map(parse_numbers, texts)])
        sums, last = np.nansum(columns[:, :-1], axis=1), columns[:, -1]
        has_gap = "" in cells and np.isfinite(last).any()
        if has_gap or row in last or np.isclose([sums, sums / row], last, 1e-3).any():
            remedy = "Delete the line, or if it is data, move it to the top."
            raise table.error(row, f"{words[0]!r} seems to begin a row of totals. {remedy}")


def write_table(frame: pd.DataFrame, path: Path) -> None:
    """Write `frame` with a header, in the format that the extension of `path` names, or as TSV."""
    if (kind := formats.format_of(path)) not in formats.TABLE_FORMATS:
        known = ", ".join(formats.TABLE_FORMATS)
        raise InputError(f"{path}: a table cannot be written in this format. Use one of {known}.")
    with atomic_file(path) as draft, formats.opener(path)(draft, "wb") as file:
        if kind in ("parquet", "xlsx"):
            _special_texts(frame)
            (sheets.write_parquet if kind == "parquet" else sheets.write_workbook)(frame, file)
        else:
            write_text_rows(frame, file, kind)


def _special_texts(frame: pd.DataFrame) -> tuple[set[str], bool]:
    """Return the header and the texts that need care, and whether any cell does."""
    columns = [_special_cells(cells) for _, cells in frame.select_dtypes(exclude="number").items()]
    texts = {cell for column in (frame, *columns) for cell in column if isinstance(cell, str)}
    if padded := min((text for text in texts if text != text.strip(BLANKS)), default=None):
        notice(
            f"{padded!r} begins or ends with a space, which is lost when graphopt reads this table "
            "back. GraphML keeps such spaces."
        )
    return texts, any(map(len, columns))


def _special_cells(cells: pd.Series) -> pd.Series:
    """Return the distinct cells that may need care in writing. Numbers, dates and words do not."""
    distinct = pd.Series(np.asarray(cells.unique(), object), dtype=object)
    return distinct[~distinct.astype(str).str.fullmatch(PLAIN_CELL)]


def write_text_rows(
    frame: pd.DataFrame, file: IO[bytes], kind: str, has_header: bool = True
) -> None:
    """Write `frame` to an open file, as `csv`, `tsv` or `txt`."""
    (texts, has_special), separator = (
        _special_texts(frame),
        {"csv": ",", "txt": " "}.get(kind, "\t"),
    )
    if safe := {text: f"'{text}" for text in texts if FORMULA.match(text)}:
        cells = np.frompyfunc(lambda cell: safe.get(cell, cell), 1, 1)(frame.to_numpy(object))
        frame = pd.DataFrame(cells, columns=frame.columns, dtype=object).rename(columns=safe)
    quoting = csv.QUOTE_NONNUMERIC if any(map(NEEDS_QUOTES.search, texts)) else csv.QUOTE_MINIMAL
    # Arrow is ten times as fast as pandas, but spells floats and quotes in its own way.
    is_plain = frame.shape[1] > 1 and not has_special and quoting == csv.QUOTE_MINIMAL
    is_plain = is_plain and not any(dtype.kind == "f" for dtype in frame.dtypes)
    rows = frame[:0] if is_plain else frame
    rows.to_csv(
        file, sep=separator, header=has_header, index=False, lineterminator="\n", quoting=quoting
    )
    options = arrow_csv.WriteOptions(
        include_header=False, delimiter=separator, quoting_style="none"
    )
    for first in range(0, len(frame) * is_plain, WRITTEN_ROWS):
        columns = [
            _for_arrow(cells.iloc[first : first + WRITTEN_ROWS]) for _, cells in frame.items()
        ]
        arrow_csv.write_csv(pa.table(columns, [*map(str, frame)]), file, options)


def _for_arrow(cells: pd.Series) -> pa.Array:
    return pa.array(cells if cells.dtype == np.int64 else cells.astype(str), from_pandas=True)
