"""Writing CSV and its kin. Arrow formats the numbers.

About 10 times as fast as `DataFrame.to_csv`, on 500 samples of 2,700 bins.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from itertools import groupby

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ... import parallel
from ..readers.delimited import FORMULA
from ..readers.table import TEXT

CELLS_AT_ONCE = 2**18  # bounds the memory that numbers take as text, and lets the cores share
# A negative number starts like a formula, but is none.
RUNS_AS_FORMULA = re.compile(rf"(?!-[0-9]+\.?[0-9]*(e[+-]?[0-9]+)?\Z){FORMULA}")
# Whatever the separator, a spreadsheet may split at any of these and so uncover a formula.
NEEDS_QUOTES = re.compile(r'[",;\t\r\n|]')


def csv_bytes(
    frame: pd.DataFrame,
    *,
    index: bool = True,
    header: bool = True,
    separator: str = ",",
    decimal: str = ".",
) -> bytes:
    """UTF-8 text in which numbers read back exactly and no text runs as a formula."""
    labels = index_levels(frame) if index else []
    step, runs = max(1, CELLS_AT_ONCE // max(1, frame.shape[1])), _runs(frame)

    def lines_from(first: int) -> bytes:
        rows = slice(first, first + step)
        pieces = [pa.array(_fields(values[rows], separator), TEXT) for values in labels]
        for are_floats, columns in runs:
            block = frame.iloc[rows, columns]
            if are_floats:
                values = block.to_numpy(float, na_value=np.nan)
                pieces.append(_number_lines(values, separator, decimal))
            else:
                pieces += [pa.array(_fields(c, separator), TEXT) for _, c in block.items()]
        lines = pc.binary_join_element_wise(*pieces, pa.scalar(separator, TEXT))
        return ("\n".join(lines.to_pylist()) + "\n").encode()

    top = separator.join(_fields(header_of(frame, index), separator)) + "\n" if header else ""
    firsts = range(0, len(frame) if labels or runs else 0, step)
    return b"".join([top.encode(), *parallel.each(lines_from, firsts, "Writing the table")])


def index_levels(frame: pd.DataFrame) -> list[pd.Index]:
    return [frame.index.get_level_values(level) for level in range(frame.index.nlevels)]


def header_of(frame: pd.DataFrame, index: bool = True) -> list[str]:
    """The names of the levels of the index, and then of the columns."""
    levels = ["" if name is None else str(name) for name in frame.index.names if index]
    return levels + [" ".join(map(str, c)) if isinstance(c, tuple) else str(c) for c in frame]


def number_texts(values: np.ndarray, missing: str = "") -> pa.Array:
    """The shortest text that reads back as each number."""
    return pa.array(values, from_pandas=True).cast(TEXT).fill_null(missing)


def _runs(frame: pd.DataFrame) -> list[tuple[bool, slice]]:
    """Stretches of columns that are all floats, or all something else."""
    runs, start = [], 0
    for are_floats, run in groupby(dtype.kind == "f" for dtype in frame.dtypes):
        end = start + len(list(run))
        runs.append((are_floats, slice(start, end)))
        start = end
    return runs


def _number_lines(values: np.ndarray, separator: str, decimal: str) -> pa.Array:
    texts = number_texts(values.ravel(), missing="NA" if separator == " " else "")
    if decimal != ".":
        texts = pc.replace_substring(texts, ".", decimal)
    if decimal == separator:
        texts = pc.replace_substring_regex(texts, "^(.+)$", r'"\1"')
    rows = pa.LargeListArray.from_arrays(np.arange(len(values) + 1) * values.shape[1], texts)
    return pc.binary_join(rows, pa.scalar(separator, TEXT))


def _fields(values: Iterable[object], separator: str) -> list[str]:
    fields = []
    for value in values:
        text = "" if pd.isna(value) is True else str(value)
        if RUNS_AS_FORMULA.match(text):
            text = f"'{text}"
        if NEEDS_QUOTES.search(text) or separator == " ":
            text = '"' + text.replace('"', '""') + '"'
        fields.append(text)
    return fields
