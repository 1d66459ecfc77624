"""From text cells to numbers, with a decimal point or a decimal comma."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...errors import InputError
from .cells import TEXT, Cells, as_mask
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
WHOLE_NUMBER = re.compile(r"\d{1,15}\.0+|\d(\.\d+)?[eE]\+?0?\d|[０-９]{1,15}")
CELLS_AT_ONCE = 2**21


def is_number(cell: str) -> bool:
    return ANY_NUMBER.match(unicodedata.normalize("NFKC", cell).replace("−", "-")) is not None


def is_text(cell: str) -> bool:
    return cell not in MISSING and not is_number(cell)


def plain_name(name: str) -> str:
    """A length or a chromosome that a spreadsheet respelled, such as `1.05E+02`, as `105`."""
    return f"{float(name):.15g}" if WHOLE_NUMBER.fullmatch(name) else name


def plain_names(names: pa.Array) -> pa.Array:
    coded = names.dictionary_encode()
    distinct = [plain_name(name) for name in coded.dictionary.to_pylist()]
    return pa.array(distinct, TEXT).take(coded.indices)


def plain_numbers(cells: pa.Array) -> np.ndarray:
    """NaN for missing cells. Raises ArrowInvalid unless all others are as programs write them."""
    return _floats(_without_missing(cells))


@dataclass
class NumberReader:
    """Reads one file's numbers, and remembers its decimal mark once the numbers show it."""

    decimal: str | None = None
    counts: bool = False  # the header says so, which makes 1.234 doubtful in any file

    def read(self, grid: Cells, columns: Sequence[int], headers: Sequence[str]) -> np.ndarray:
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

    def _parsed(self, cells: pa.Array, grid: Cells, width: int) -> np.ndarray:
        """Infinite where a cell is no number."""
        cells = _without_missing(cells)
        # Semicolons come from countries where 1.234 may be a thousand and more.
        points_are_doubtful = (
            grid.separator == ";"
            or grid.numbers_as_text
            or (self.counts and grid.separator == "\t")
        )
        if self.decimal == "." or not (self.decimal or points_are_doubtful):
            with suppress(pa.ArrowInvalid):
                return _floats(cells)
        self.decimal = self.decimal or _decimal_mark(cells, grid, width, points_are_doubtful)
        mark = self.decimal or "."
        if mark == "." or not pc.match_substring(cells, ".").true_count:
            with suppress(pa.ArrowInvalid):
                return _floats(pc.replace_substring(cells, mark, "."))
        cells = _in_ascii(cells)
        valid = pc.match_substring_regex(cells, NUMBER[mark])
        digits = pc.replace_substring(
            pc.replace_substring_regex(cells, THOUSANDS[mark], ""), ",", "."
        )
        return _floats(pc.if_else(valid, digits, pa.scalar("inf", TEXT)))


def _without_missing(cells: pa.Array) -> pa.Array:
    missing = pc.is_in(cells, MISSING_CELLS)
    return pc.if_else(missing, NOTHING, cells) if missing.true_count else cells


def _floats(cells: pa.Array) -> np.ndarray:
    return cells.cast(pa.float64()).to_numpy(zero_copy_only=False)


def _in_ascii(cells: pa.Array) -> pa.Array:
    """Without full-width digits, no-break spaces and typeset minus signs."""
    return pc.replace_substring(pc.utf8_normalize(cells, "NFKC"), "−", "-")


def _decimal_mark(
    cells: pa.Array, grid: Cells, width: int, points_are_doubtful: bool
) -> str | None:
    """The mark under which more cells are numbers; None if no number has a mark."""
    has_mark = pc.or_(pc.match_substring(cells, "."), pc.match_substring(cells, ","))
    marked = np.flatnonzero(as_mask(has_mark.fill_null(False)))
    marked = marked[:: len(marked) // 5000 + 1]
    sample = _in_ascii(cells.take(marked))
    point, comma = (as_mask(pc.match_substring_regex(sample, NUMBER[mark])) for mark in DECIMALS)
    if not (point | comma).any():
        return None
    if point.sum() != comma.sum():
        return "." if point.sum() > comma.sum() else ","
    position = int(marked[(point | comma).argmax()])
    doubtful = cells[position].as_py()
    if grid.separator == "," or not (points_are_doubtful or "," in doubtful):
        return "."
    raise Question(
        f"{grid.place(position // width)}, has '{doubtful}', and no other number shows whether "
        "that mark is for decimals or for thousands.",
        "decimal",
        DECIMALS,
    )
