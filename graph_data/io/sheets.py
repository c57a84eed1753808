"""Read and write tables that are not text: workbooks, Parquet files and data frames."""

import io
from typing import IO, Any

import numpy as np
import pandas as pd
from python_calamine import CalamineWorkbook

from graphopt.common.errors import InputError
from graphopt.graph_data.io.xml_text import escape_xml

EXCEL_ROWS = 1_048_576
WORKBOOKS = ("xlsx", "xlsm", "xlsb", "xls", "ods")


def read_sheets(file: IO[bytes]) -> dict[str, list[list[str]]]:
    """Return each sheet's rows as text. Workbooks store integers as floats, so `.0` is removed."""
    book = CalamineWorkbook.from_filelike(file)
    return {
        name: [
            [str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell) for cell in row]
            for row in book.get_sheet_by_name(name).to_python(skip_empty_area=False)
        ]
        for name in book.sheet_names
    }


def frame_cells(frame: pd.DataFrame) -> tuple[list[str], np.ndarray]:
    """Return the header and cells, restoring integers that a missing value turned into floats."""
    header = [str(name).strip() for name in frame.columns]
    if frame.index.name is not None or not isinstance(frame.index, pd.RangeIndex):
        header = ["" if name is None else str(name) for name in frame.index.names] + header
        frame = frame.reset_index(allow_duplicates=True)
    cells = np.empty(frame.shape, object)
    for place, (_, column) in enumerate(frame.items()):
        if column.dtype.kind == "f" and column.hasnans and (column.dropna().abs() < 2**53).all():
            column = column.astype(float).convert_dtypes()
        cells[:, place] = column.astype(object).where(column.notna(), "")
    return header, cells


def write_parquet(frame: pd.DataFrame, file: IO[bytes]) -> None:
    """Write a Parquet file, with object columns as text."""
    mixed = [name for name, dtype in frame.dtypes.items() if pd.api.types.is_object_dtype(dtype)]
    frame.astype(dict.fromkeys(mixed, str)).to_parquet(file, index=False)


def write_workbook(frame: pd.DataFrame, file: IO[bytes]) -> None:
    """Write an xlsx file. Strings stay text, so `=1+1` is not run and 007 keeps its zeros."""
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    if len(frame) >= EXCEL_ROWS:
        raise InputError(f"{len(frame):,} rows do not fit in an Excel sheet. Write TSV or Parquet.")
    rows = [tuple(frame.columns), *frame.astype(object).itertuples(index=False)]
    book = Workbook(write_only=True)
    sheet = book.create_sheet("graphopt")

    def cell(value: Any) -> Any:
        if isinstance(value, float) or (isinstance(value, int) and abs(value) < 10**15):
            return value
        text = WriteOnlyCell(sheet, escape_xml(str(value)).replace("\n", "_x000A_"))
        text.data_type = "s"
        return text

    for row in rows:
        sheet.append([cell(value) for value in row])
    book.save(content := io.BytesIO())
    file.write(content.getvalue())
