"""From a workbook to the cells of one worksheet."""

from __future__ import annotations

import io
import unicodedata
from dataclasses import replace

import numpy as np
import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetVisibleEnum

from ... import limits
from ...data.questions import question
from ...errors import InputError
from .files import ZIP
from .table import ROWS, Table
from .vocabulary import is_number

MOST_CELLS = limits.MAX_CELLS // 5  # each passes through Python objects
OLD_EXCEL = b"\xd0\xcf\x11\xe0"  # how an .xls file starts


def is_workbook(data: bytes) -> bool:
    return data.startswith((*ZIP, OLD_EXCEL))


def worksheet_cells(file: str, data: bytes, worksheet: str | None) -> Table:
    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheet = workbook.get_sheet_by_name(
            _chosen(file, workbook, worksheet), load_merged_cells=False
        )
    except CalamineError as error:
        raise InputError(
            f"'{file}' is not a workbook that can be opened: it may be damaged, locked by a "
            "password, another kind of document, or a zip within a zip. Save the table as CSV."
        ) from error
    if sheet.height * sheet.width > MOST_CELLS:
        raise InputError(
            f"'{file}' spans {sheet.height:,} rows and {sheet.width:,} columns; the limit for a "
            f"worksheet is {MOST_CELLS:,} cells. Clear any stray cells, or save it as CSV."
        )
    values = sheet.to_python(preserve_errors=True)
    rows = pa.array([[_text(cell) for cell in row] for row in values], ROWS)
    first_row = sheet.start[0] + 1 if sheet.start else 1
    as_text = any(
        isinstance(cell, str) and is_number(cell) for row in values[-3:] for cell in row[1:]
    )
    cells = Table.of(file, None, rows, first_row + np.arange(len(rows)))
    return replace(cells, numbers_as_text=as_text)


def _chosen(file: str, workbook: CalamineWorkbook, worksheet: str | None) -> str:
    names = workbook.sheet_names
    if worksheet in names:
        return worksheet
    if len(names) == 1:
        return names[0]
    if worksheet is not None:
        raise question(f"'{file}' has no worksheet '{worksheet}'.", "worksheet", names)
    visible = [s.name for s in workbook.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
    sheets = (workbook.get_sheet_by_name(name, load_merged_cells=False) for name in visible)
    tables = [sheet.name for sheet in sheets if min(sheet.height, sheet.width) > 1]
    if len(tables) != 1:
        raise question(f"'{file}' has several worksheets.", "worksheet", tables or names)
    return tables[0]


def _text(cell: object) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")  # the id 7 and the length 100 are stored as floats
    return unicodedata.normalize("NFC", cell.value if isinstance(cell, CellError) else str(cell))
