"""From text cells to numbers, with a decimal point or a decimal comma."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...data.questions import question
from ...errors import InputError
from .options import DECIMALS
from .table import TEXT, Table
from .vocabulary import MISSING, NUMBER, THOUSANDS

MISSING_CELLS, NOTHING = pa.array(MISSING, TEXT), pa.scalar(None, TEXT)


def plain_numbers(texts: pa.Array) -> np.ndarray:
    """NaN for missing cells. Raises ArrowInvalid unless all others are as programs write them."""
    return _floats(_without_missing(texts))


@dataclass
class NumberReader:
    """Reads one file's numbers, and remembers its decimal mark once the numbers show it."""

    decimal: str | None = None
    counts: bool = False  # the header says so, which makes 1.234 doubtful in any file

    def read(self, table: Table, columns: Sequence[int]) -> np.ndarray:
        """Rows by `columns`, with NaN for missing cells. Text and infinities are refused."""
        texts = table.block(columns)
        numbers = self._parsed(_without_missing(texts), table, len(columns))
        if (bad := np.isinf(numbers)).any():
            row, column = divmod(int(bad.argmax()), len(columns))
            raise InputError(
                f"{table.place(row)} ('{table.first_cell(row)[:40]}'), column "
                f"'{table.header[columns[column]]}', has '{texts[bad.argmax()].as_py()[:40]}' "
                "where a number belongs. Replace it with a number or leave the cell empty."
            )
        return numbers.reshape(-1, len(columns))

    def probe(self, table: Table, columns: Sequence[int]) -> np.ndarray:
        """All missing if some are no numbers. Reading the table will say so, with the place."""
        try:
            return self.read(table, columns)
        except InputError:
            return np.full((len(table), len(columns)), np.nan)

    def whole(self, table: Table, columns: Sequence[int], what: str) -> np.ndarray:
        """Positions or lengths, by column."""
        values = self.read(table, columns)
        is_valid = ((values >= 0) & (values < 1e15) & (values % 1 == 0)).all(axis=1)
        if not is_valid.all():
            raise table.refusal(
                is_valid.argmin(),
                f"has no valid {what}: it must be a whole number, 0 or more. Correct or remove the "
                "line.",
            )
        return values.T.astype(np.int64)

    def _parsed(self, texts: pa.Array, table: Table, width: int) -> np.ndarray:
        """Infinite where a cell is no number."""
        # Semicolons come from countries where 1.234 may be a thousand and more.
        points_are_doubtful = (
            table.separator == ";"
            or table.numbers_as_text
            or (self.counts and table.separator == "\t")
        )
        if self.decimal == "." or not (self.decimal or points_are_doubtful):
            with suppress(pa.ArrowInvalid):
                return _floats(texts)
        self.decimal = self.decimal or _decimal_mark(texts, table, width, points_are_doubtful)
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
        has_sign = np.array(pc.ends_with(digits, "%").fill_null(False))
        # Beside 45%, 0.47 is a share. But 47 may have lost its sign.
        if has_sign.any() and (bare := ~has_sign & (numbers > 1) & np.isfinite(numbers)).any():
            raise InputError(
                f"{table.place(int(has_sign.argmax()) // width)}, has a percent sign in "
                f"'{texts[has_sign.argmax()]}', but other cells have none, such as "
                f"'{texts[bare.argmax()]}'. Write all with the sign, or all without."
            )
        return numbers


def _without_missing(texts: pa.Array) -> pa.Array:
    return pc.if_else(pc.is_in(texts, MISSING_CELLS), NOTHING, texts)


def _floats(texts: pa.Array) -> np.ndarray:
    return texts.cast(pa.float64()).to_numpy(zero_copy_only=False)


def _in_ascii(texts: pa.Array) -> pa.Array:
    """Without full-width digits, no-break spaces and typeset minus signs."""
    return pc.replace_substring(pc.utf8_normalize(texts, "NFKC"), "−", "-")


def _decimal_mark(
    texts: pa.Array, table: Table, width: int, points_are_doubtful: bool
) -> str | None:
    """The mark under which more cells are numbers; None if no number has a mark."""
    has_mark = pc.or_(pc.match_substring(texts, "."), pc.match_substring(texts, ","))
    marked = np.flatnonzero(has_mark.fill_null(False))
    marked = marked[:: len(marked) // 5000 + 1]
    sample = _in_ascii(texts.take(marked))
    point, comma = (np.array(pc.match_substring_regex(sample, NUMBER[mark])) for mark in DECIMALS)
    if not (point | comma).any():
        return None
    if point.sum() != comma.sum():
        return "." if point.sum() > comma.sum() else ","
    position = int(marked[(point | comma).argmax()])
    doubtful = texts[position].as_py()
    if table.separator == "," or not (points_are_doubtful or "," in doubtful):
        return "."
    raise question(
        f"{table.place(position // width)}, has '{doubtful}', and no other number shows whether "
        "that mark is for decimals or for thousands.",
        "decimal",
        DECIMALS,
    )
