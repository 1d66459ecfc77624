"""From a workbook to the grid of one worksheet."""

from __future__ import annotations

import io
import unicodedata

import numpy as np
import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetVisibleEnum

from ..dataset import require_within_limits
from ..errors import InputError
from .files import ZIP
from .grid import ROWS, Grid
from .options import Question

OLD_EXCEL = b"\xd0\xcf\x11\xe0"


def is_workbook(data: bytes) -> bool:
    return data.startswith((*ZIP, OLD_EXCEL))


def worksheet_grid(file: str, data: bytes, worksheet: str | None) -> Grid:
    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheet = workbook.get_sheet_by_name(_chosen(file, workbook, worksheet))
    except CalamineError as error:
        raise InputError(
            f"'{file}' is not a workbook that can be opened: it may be damaged, locked by a "
            "password, another kind of document, or a zip within a zip. Save the table as CSV."
        ) from error
    require_within_limits(1, sheet.width, f"'{file}'")
    rows = [[_text(cell) for cell in row] for row in sheet.to_python(preserve_errors=True)]
    first_row = sheet.start[0] + 1 if sheet.start else 1
    return Grid.of(file, None, pa.array(rows, ROWS), first_row + np.arange(len(rows)))


def _chosen(file: str, workbook: CalamineWorkbook, worksheet: str | None) -> str:
    names = workbook.sheet_names
    if worksheet in names or len(names) == 1:
        return worksheet if worksheet in names else names[0]
    if worksheet is not None:
        raise Question(f"'{file}' has no worksheet '{worksheet}'.", "worksheet", names)
    visible = [s.name for s in workbook.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
    sheets = map(workbook.get_sheet_by_name, visible)
    tables = [sheet.name for sheet in sheets if min(sheet.height, sheet.width) > 1]
    if len(tables) != 1:
        raise Question(f"'{file}' has several worksheets.", "worksheet", tables or names)
    return tables[0]


def _text(cell: object) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")  # the id 7 and the length 100 are stored as floats
    return unicodedata.normalize("NFC", cell.value if isinstance(cell, CellError) else str(cell))
