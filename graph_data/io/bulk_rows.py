"""Split the regular rows of a long text table with Arrow, which is many times faster and leaner."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from graphopt.graph_data.io.text_rows import BLANKS

HEAD_BYTES = 2**19
"""A longer file's layout is learned from this much of it."""
SPECIAL_START = r"""^['"#%`|]"""
"""Matches a cell that may be an escaped formula, be quoted after a space, or begin a comment."""


def bulk_cells(content: bytes, start: int, last: list[str]) -> np.ndarray | None:
    """Return the cells of the lines from byte `start`, or None unless each is one plain row.

    `last` is how the line before them was read, which shows the separator and the columns.
    """
    begin = content.rfind(b"\n", 0, start - 1) + 1
    line = content[begin:start]
    for separator in "\t,;| ":
        if (cells := _split(line, separator, len(last))) is not None and [*cells[0]] == last:
            end = len(content) - (len(content[-4096:]) - len(content[-4096:].rstrip(b"\r\n")))
            cells = _split(memoryview(content)[begin:end], separator, len(last))
            is_whole = cells is not None and len(cells) == content.count(b"\n", begin, end) + 1
            return cells[1:] if cells is not None and is_whole else None
    return None


def _split(text: bytes | memoryview, separator: str, width: int) -> np.ndarray | None:
    names = [str(column) for column in range(width)]
    try:
        table = arrow_csv.read_csv(
            pa.BufferReader(text),
            arrow_csv.ReadOptions(column_names=names),
            arrow_csv.ParseOptions(delimiter=separator),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        )
    except pa.ArrowInvalid:
        return None
    cells, columns = np.empty((len(table), width), object, order="F"), table.columns
    del table
    for place in range(width):
        column = columns.pop(0).combine_chunks().dictionary_encode()
        texts = pc.utf8_trim(column.dictionary, BLANKS)
        if pc.any(pc.match_substring_regex(texts, SPECIAL_START)).as_py():
            return None
        cells[:, place] = texts.to_numpy(zero_copy_only=False)[column.indices.to_numpy()]
        pa.default_memory_pool().release_unused()
    return cells
