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

from ...data.questions import question
from ...errors import InputError
from .cells import TEXT, Cells, as_mask
from .options import DECIMALS

# How R, pandas, Excel and databases write a missing value.
MISSING = ("", "NA", "N/A", "n/a", "na", "#N/A", "<NA>", "NaN", "nan", "NAN", "NULL", "null")
MISSING_CELLS = pa.array(MISSING, TEXT)
NOTHING = pa.scalar(None, TEXT)
THOUSANDS = {".": "[, '’]", ",": "[. '’]"}  # by decimal mark
NUMBER = {
    mark: rf"^[+-]?(?:(?:\d+|[1-9]\d{{0,2}}(?:{thousands}\d{{3}})+)(?:[{mark}]\d*)?|[{mark}]\d+)"
    r"(?:[eE][+-]?\d+| ?%)?$"
    for mark, thousands in THOUSANDS.items()
}
ANY_NUMBER = re.compile("|".join(NUMBER.values()))
# As spreadsheets respell one: 105.0, 1.05E+02, or in full-width digits.
WHOLE_NUMBER = re.compile(r"\d{1,15}\.0+|\d(\.\d+)?[eE]\+?0?\d|[０-９]{1,15}")
CELLS_AT_ONCE = 2**21  # bounds the copies of the text that parsing makes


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


def plain_numbers(texts: pa.Array) -> np.ndarray:
    """NaN for missing cells. Raises ArrowInvalid unless all others are as programs write them."""
    return _floats(_without_missing(texts))


@dataclass
class NumberReader:
    """Reads one file's numbers, and remembers its decimal mark once the numbers show it."""

    decimal: str | None = None
    counts: bool = False  # the header says so, which makes 1.234 doubtful in any file

    def read(self, cells: Cells, columns: Sequence[int], headers: Sequence[str]) -> np.ndarray:
        """Rows by `columns`, with NaN for missing cells. Text and infinities are refused."""
        values = np.empty((len(cells), len(columns)))
        step = max(1, CELLS_AT_ONCE // len(columns))
        for first in range(0, len(cells), step):
            rows = cells if len(cells) <= step else cells.rows(slice(first, first + step))
            texts = rows.block(columns)
            numbers = self._parsed(texts, rows, len(columns))
            if (bad := np.isinf(numbers)).any():
                row, column = divmod(int(bad.argmax()), len(columns))
                raise InputError(
                    f"{rows.place(row)} ('{rows.row(row, 1)[0][:40]}'), column "
                    f"'{headers[columns[column]]}', has '{texts[bad.argmax()].as_py()[:40]}' where "
                    "a number belongs. Replace it with a number or leave the cell empty."
                )
            values[first : first + step] = numbers.reshape(-1, len(columns))
        return values

    def _parsed(self, texts: pa.Array, cells: Cells, width: int) -> np.ndarray:
        """Infinite where a cell is no number."""
        texts = _without_missing(texts)
        # Semicolons come from countries where 1.234 may be a thousand and more.
        points_are_doubtful = (
            cells.separator == ";"
            or cells.numbers_as_text
            or (self.counts and cells.separator == "\t")
        )
        if self.decimal == "." or not (self.decimal or points_are_doubtful):
            with suppress(pa.ArrowInvalid):
                return _floats(texts)
        self.decimal = self.decimal or _decimal_mark(texts, cells, width, points_are_doubtful)
        mark = self.decimal or "."
        if mark == "." or not pc.match_substring(texts, ".").true_count:
            with suppress(pa.ArrowInvalid):
                return _floats(pc.replace_substring(texts, mark, "."))
        texts = _in_ascii(texts)
        valid = pc.match_substring_regex(texts, NUMBER[mark])
        digits = pc.replace_substring(
            pc.replace_substring_regex(texts, THOUSANDS[mark], ""), ",", "."
        )
        digits = pc.if_else(valid, digits, pa.scalar("inf", TEXT))
        numbers = _floats(pc.replace_substring(digits, "%", "e-2"))
        has_sign = as_mask(pc.ends_with(digits, "%").fill_null(False))
        # Beside 45%, 0.47 is a share. But 47 may have lost its sign.
        if has_sign.any() and (bare := ~has_sign & (numbers > 1) & np.isfinite(numbers)).any():
            raise InputError(
                f"{cells.place(int(has_sign.argmax()) // width)}, has a percent sign in "
                f"'{texts[has_sign.argmax()]}', but other cells have none, such as "
                f"'{texts[bare.argmax()]}'. Write all with the sign, or all without."
            )
        return numbers


def _without_missing(texts: pa.Array) -> pa.Array:
    missing = pc.is_in(texts, MISSING_CELLS)
    return pc.if_else(missing, NOTHING, texts) if missing.true_count else texts


def _floats(texts: pa.Array) -> np.ndarray:
    return texts.cast(pa.float64()).to_numpy(zero_copy_only=False)


def _in_ascii(texts: pa.Array) -> pa.Array:
    """Without full-width digits, no-break spaces and typeset minus signs."""
    return pc.replace_substring(pc.utf8_normalize(texts, "NFKC"), "−", "-")


def _decimal_mark(
    texts: pa.Array, cells: Cells, width: int, points_are_doubtful: bool
) -> str | None:
    """The mark under which more cells are numbers; None if no number has a mark."""
    has_mark = pc.or_(pc.match_substring(texts, "."), pc.match_substring(texts, ","))
    marked = np.flatnonzero(as_mask(has_mark.fill_null(False)))
    marked = marked[:: len(marked) // 5000 + 1]
    sample = _in_ascii(texts.take(marked))
    point, comma = (as_mask(pc.match_substring_regex(sample, NUMBER[mark])) for mark in DECIMALS)
    if not (point | comma).any():
        return None
    if point.sum() != comma.sum():
        return "." if point.sum() > comma.sum() else ","
    position = int(marked[(point | comma).argmax()])
    doubtful = texts[position].as_py()
    if cells.separator == "," or not (points_are_doubtful or "," in doubtful):
        return "."
    raise question(
        f"{cells.place(position // width)}, has '{doubtful}', and no other number shows whether "
        "that mark is for decimals or for thousands.",
        "decimal",
        DECIMALS,
    )
