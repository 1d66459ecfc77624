"""From text cells to numbers, with a decimal point or a decimal comma."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..errors import InputError
from .grid import TEXT, Grid, as_mask
from .options import DECIMALS, Question

MISSING = ("", "NA", "N/A", "n/a", "na", "#N/A", "<NA>", "NaN", "nan", "NAN", "NULL", "null")
MISSING_CELLS = pa.array(MISSING, TEXT)
NOTHING = pa.scalar(None, TEXT)
THOUSANDS = {".": "[, '’]", ",": "[. '’]"}  # by decimal mark
NUMBER = {
    mark: rf"^[+-]?(?:(?:\d+|[1-9]\d{{0,2}}(?:{thousands}\d{{3}})+)(?:[{mark}]\d*)?|[{mark}]\d+)"
    r"(?:[eE][+-]?\d+)?$"
    for mark, thousands in THOUSANDS.items()
}
ANY_NUMBER = re.compile("|".join(NUMBER.values()))
CELLS_AT_ONCE = 2**21


def is_number(cell: str) -> bool:
    return ANY_NUMBER.match(" ".join(cell.split()).replace("−", "-")) is not None


def is_text(cell: str) -> bool:
    return cell not in MISSING and not is_number(cell)


@dataclass
class NumberReader:
    """Reads one file's numbers, and remembers its decimal mark once the numbers show it."""

    decimal: str | None = None

    def read(self, grid: Grid, columns: Sequence[int], headers: Sequence[str]) -> np.ndarray:
        """Rows by `columns`, with NaN for missing cells. Text and infinities are refused."""
        values = np.empty((len(grid), len(columns)))
        step = max(1, CELLS_AT_ONCE // len(columns))
        for first in range(0, len(grid), step):
            rows = grid if len(grid) <= step else grid.rows(slice(first, first + step))
            cells = rows.block(columns)
            numbers = self._parsed(cells, rows, len(columns))
            if (bad := np.isinf(numbers)).any():
                row, column = divmod(int(bad.argmax()), len(columns))
                raise InputError(
                    f"{rows.place(row)} ('{rows.row(row, 1)[0][:40]}'), column "
                    f"'{headers[columns[column]]}', has '{cells[bad.argmax()].as_py()[:40]}' where "
                    "a number belongs. Replace it with a number or leave the cell empty."
                )
            values[first : first + step] = numbers.reshape(-1, len(columns))
        return values

    def _parsed(self, cells: pa.Array, grid: Grid, width: int) -> np.ndarray:
        """Infinite where a cell is no number."""
        missing = pc.is_in(cells, MISSING_CELLS)
        if missing.true_count:
            cells = pc.if_else(missing, NOTHING, cells)
        # Semicolons come from countries where 1.234 may be a thousand and more.
        if (self.decimal or ("," if grid.separator == ";" else ".")) == ".":
            with suppress(pa.ArrowInvalid):
                return _floats(cells)
        self.decimal = self.decimal or _decimal_mark(cells, grid, width)
        mark = self.decimal or "."
        if mark == "." or not pc.match_substring(cells, ".").true_count:
            with suppress(pa.ArrowInvalid):
                return _floats(pc.replace_substring(cells, mark, "."))
        cells = _plain(cells)
        valid = pc.match_substring_regex(cells, NUMBER[mark])
        digits = pc.replace_substring(
            pc.replace_substring_regex(cells, THOUSANDS[mark], ""), ",", "."
        )
        return _floats(pc.if_else(valid, digits, pa.scalar("inf", TEXT)))


def _floats(cells: pa.Array) -> np.ndarray:
    return cells.cast(pa.float64()).to_numpy(zero_copy_only=False)


def _plain(cells: pa.Array) -> pa.Array:
    """Without full-width digits, no-break spaces and typeset minus signs."""
    return pc.replace_substring(pc.utf8_normalize(cells, "NFKC"), "−", "-")


def _decimal_mark(cells: pa.Array, grid: Grid, width: int) -> str | None:
    """The mark under which more cells are numbers; None if no number has a mark."""
    has_mark = pc.or_(pc.match_substring(cells, "."), pc.match_substring(cells, ","))
    marked = np.flatnonzero(as_mask(has_mark.fill_null(False)))
    marked = marked[:: len(marked) // 5000 + 1]
    sample = _plain(cells.take(marked))
    point, comma = (as_mask(pc.match_substring_regex(sample, NUMBER[mark])) for mark in DECIMALS)
    if not (point | comma).any():
        return None
    if point.sum() != comma.sum():
        return "." if point.sum() > comma.sum() else ","
    position = int(marked[(point | comma).argmax()])
    doubtful = cells[position].as_py()
    if grid.separator == "," or (grid.separator != ";" and "," not in doubtful):
        return "."
    raise Question(
        f"{grid.place(position // width)}, has '{doubtful}', and no other number shows whether "
        "that mark is for decimals or for thousands.",
        "decimal",
        DECIMALS,
    )
