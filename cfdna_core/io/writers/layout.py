"""Writing profiles the way that they came in."""

from __future__ import annotations

import pandas as pd

from ...data.features import Features
from ...data.profiles import Layout
from .delimited import csv_bytes
from .excel import excel_bytes

EXTENSIONS = {",": "csv", ";": "csv", "\t": "tsv"}  # by separator


def extension_of(layout: Layout) -> str:
    return "xlsx" if layout.excel else EXTENSIONS.get(layout.separator, "txt")


def layout_bytes(
    table: pd.DataFrame,
    layout: Layout,
    labels: pd.DataFrame | None = None,
    *,
    header: bool = True,
) -> bytes:
    """A table of samples by features in this layout, with `labels` between ids and features."""
    parts = [table] if labels is None else [labels, table]
    if layout.features_in_rows:
        parts = [part.T.rename_axis(layout.corner) for part in parts]
        if layout.coordinate_columns and labels is None:
            parts = [_by_coordinates(parts[0], layout.coordinate_columns)]
    else:
        parts = [pd.concat(parts, axis=1).rename_axis(layout.corner)]
    if layout.excel:
        return excel_bytes(pd.concat(parts))
    # Rows of labels are written apart, or the columns would be text and lose their decimal mark.
    return b"".join(
        csv_bytes(
            part,
            header=header and part is parts[0],
            separator=layout.separator,
            decimal=layout.decimal,
        )
        for part in parts
    )


def _by_coordinates(frame: pd.DataFrame, headers: tuple[str, ...]) -> pd.DataFrame:
    if (bins := Features(frame.index).written_bins) is None:
        return frame
    return frame.set_axis(pd.MultiIndex.from_frame(bins.iloc[:, : len(headers)], names=headers))
