"""Find the header among a table's first rows, and choose a workbook's sheet."""

from itertools import islice
from pathlib import Path

from graphopt.common.errors import InputError
from graphopt.graph_data.io.text_rows import Row, column_key, trim_cells
from graphopt.graph_data.numbers import NUMBER

TITLE_ROWS = 20


def header_row(rows: list[Row], keys: set[str]) -> int | None:
    """Return the index of the header, recognised by the column names in `keys`, or None."""
    top = [row.cells for row in rows[:TITLE_ROWS]]
    names = [{c for c in cells if column_key(c) in keys and c[-1] != ":"} for cells in top]
    full = [at for at, cells in enumerate(top) if len(cells) >= min(max(map(len, top)), 2)]
    likely = [at for at, cells in enumerate(top) if len(names[at]) > 1 and cells[0][:2] != "# "]
    for at in likely + [at for at in full[:1] if names[at] and top[at][0][:1] not in ("#", "%")]:
        # A lone known name, or one below a full row, may be an id. Then it recurs in other rows.
        is_first = all(len(above) != len(top[at]) or above[0][:1] == "#" for above in top[:at])
        others = (row.cells for row in rows[at:] if row.cells != top[at])
        if (at in likely and is_first) or all(map(names[at].isdisjoint, others)):
            return at
    return None


def with_row_names(header: list[str] | None, rows: list[Row]) -> tuple[list[str] | None, list[Row]]:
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


def one_sheet(
    path: Path, book: dict[str, list[list[str]]], keys: set[str], name: str | None
) -> list[Row]:
    """Return the rows of the sheet `name`, or else of the only one with data or a known header."""
    filled = {
        title: [Row(i, cells) for i, raw in enumerate(rows, 1) if (cells := trim_cells(raw))]
        for title, rows in book.items()
    }
    titles = [t for t in filled if (t.casefold() == name.casefold() if name else filled[t])]
    if len(titles) > 1:
        titles = [title for title in titles if header_row(filled[title], keys) is not None]
    if len(titles) != 1 and any(filled.values()):
        raise InputError(
            f"{path} has the sheets {', '.join(map(repr, book))}. Name one with --sheet, "
            "or save it as a file of its own."
        )
    return filled[titles[0]] if titles else []
