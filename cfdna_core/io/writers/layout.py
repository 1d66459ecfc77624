"""Writing profiles the way that they came in."""

from __future__ import annotations

import pandas as pd

from ...data.features import BIN
from ...data.profiles import Layout
from .delimited import csv_bytes
from .excel import excel_bytes

EXTENSIONS = {",": "csv", ";": "csv", "\t": "tsv"}  # by separator


def layout_bytes(table: pd.DataFrame, layout: Layout) -> tuple[bytes, str]:
    """A table of samples by features in this layout, and the file's extension, with no dot."""
    frame = (table.T if layout.features_in_rows else table).rename_axis(layout.corner)
    if layout.features_in_rows and layout.coordinate_columns:
        matches = [BIN.fullmatch(str(name).strip()) for name in frame.index]
        bins = [(match[1], int(match[2]), int(match[3])) for match in matches if match]
        if len(bins) == len(frame):
            frame = frame.set_axis(pd.MultiIndex.from_tuples(bins, names=layout.coordinate_columns))
    if layout.excel:
        return excel_bytes(frame), "xlsx"
    data = csv_bytes(frame, separator=layout.separator, decimal=layout.decimal)
    return data, EXTENSIONS.get(layout.separator, "txt")
