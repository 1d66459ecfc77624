"""Writing Excel workbooks."""

from __future__ import annotations

import io
import math
from datetime import datetime

import pandas as pd
import xlsxwriter

from ... import progress
from ...errors import InputError
from .delimited import header_of, index_levels

MOST_ROWS, MOST_COLUMNS = 1_048_576, 16_384  # Excel's own limits


def excel_bytes(frame: pd.DataFrame) -> bytes:
    """One worksheet with no formulas or links. A table too wide for Excel is turned on its side."""
    if not _fits(frame):
        if not _fits(frame.T):
            raise InputError(
                f"A table of {len(frame):,} rows and {frame.shape[1]:,} columns does not fit in "
                f"Excel, which has {MOST_COLUMNS:,} columns. Download it as CSV."
            )
        frame = frame.T.rename_axis(frame.columns.name or "feature")
    header, labels = header_of(frame), index_levels(frame)
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, {"in_memory": True}) as workbook:
        workbook.set_properties({"created": datetime(2000, 1, 1)})  # the same bytes every time
        sheet = workbook.add_worksheet()
        sheet.freeze_panes(1, len(labels))
        columns = labels + [values for _, values in frame.items()]
        for column, (name, values) in enumerate(zip(header, columns)):
            progress.tell(column / len(header), "Filling the worksheet")
            for row, value in enumerate([name, *values.tolist()]):
                if (
                    isinstance(value, int | float)
                    and not isinstance(value, bool)
                    and math.isfinite(value)
                ):
                    sheet.write_number(row, column, value)
                elif pd.isna(value) is not True and value != "":
                    sheet.write_string(row, column, str(value))
        progress.tell(1, "Packing the workbook")
    return buffer.getvalue()


def _fits(frame: pd.DataFrame) -> bool:
    return len(frame) < MOST_ROWS and frame.shape[1] + frame.index.nlevels <= MOST_COLUMNS
